"""Laptops report through a bad proxy, while both sides are killed, restored and misled in time.

The collector is a real process. The agents' delivery runs in this one, and is cut short at a seeded
write to its state. `FAULT_SEED` picks another story.
"""

import os
import random
import time
from collections import Counter
from contextlib import closing, suppress
from itertools import cycle
from unittest import mock

import pytest
import sqlalchemy as sa

from roster_agent.delivery.outcome import DeliveryError
from roster_agent.delivery.recorder import Recorder
from roster_collector.admin.operations.pruning import prune
from roster_collector.fleet.jobs.timers import run_timers
from roster_collector.store.tables.calls import calls
from roster_collector.store.tables.core import devices, events, evidence, installs
from roster_inventory.identity import server_id
from tests.faults.site import Site
from tests.support.fleet import DAY, npm
from tests.support.relay import LOSE_ANSWER, MANGLES, MISLABELS, PASS, refusal

LAPTOPS, SERVERS = 3, 5
CLOCK = """import pathlib, time
time.time = lambda real=time.time: real() + int(pathlib.Path({!r}).read_text())
"""


class Killed(BaseException):
    pass


class Story:
    def __init__(self, site, chance, offset_file):
        self.site, self.chance, self.offset_file = site, chance, offset_file
        self.laptops = [site.laptop(f"laptop-{n}") for n in range(LAPTOPS)]
        self.has = {
            laptop: {name: npm(name) for name in (f"s{n}-{m}" for m in range(SERVERS))}
            for n, laptop in enumerate(self.laptops)
        }
        self.planted, self.logged, self.backups = {}, Counter(), [site.backup()]
        self.offset, self.struck = 0, Counter()
        site.database.clock = lambda: time.time() + self.offset
        self.faults = (
            MISLABELS
            | MANGLES
            | {
                "drop": lambda *_: (502, {}, b"Bad Gateway"),
                "lose": lambda *_: LOSE_ANSWER,
                "repeat": self._repeat,
                "413": lambda *_: (413, {}, b"<html>Too large</html>"),
                "imitate": lambda *_: refusal(400, "malformed"),
                "portal": lambda *_: (200, {}, b"<html>Welcome</html>"),
            }
        )
        self.turns = cycle(chance.sample(sorted(self.faults), len(self.faults)))
        site.outage = self._proxy
        for laptop in self.laptops:
            self.scan(laptop)

    def _proxy(self, *request):
        if self.chance.random() > 0.25:
            return PASS
        name = next(self.turns)
        self.struck[name] += 1
        return self.faults[name](*request)

    def _repeat(self, path, headers, body):
        self.site.forward("POST", path, headers, body)

    def scan(self, laptop):
        laptop.finds(*self.has[laptop].values())

    def swap_and_put_back(self, laptop):
        if not (names := sorted(self.has[laptop].keys() - self.planted.keys())):
            return
        name = self.chance.choice(names)
        self.planted[name] = npm(name, build="swapped")
        for install in (self.planted[name], npm(name)):
            self.has[laptop][name] = install
            self.scan(laptop)
            laptop.ships()

    def call(self, laptop):
        first = self.logged[laptop] + 1
        self.logged[laptop] += self.chance.randint(1, 6)
        laptop.logs(*range(first, self.logged[laptop] + 1))
        laptop.ships()

    def rotate(self, laptop):
        with suppress(DeliveryError):
            laptop.rotates()

    def kill_agent(self, laptop):
        writes, replace = iter(range(self.chance.randint(1, 6))), os.replace

        def dying(*paths):
            if next(writes, None) is None:
                raise Killed
            replace(*paths)

        with mock.patch("os.replace", dying), suppress(Killed):
            laptop.ships()
        laptop.recorder = Recorder(laptop.state)

    def kill_collector(self, laptop):
        process, moment = self.site.collector.process, self.chance.choice(["before", "after"])
        self.site.watch = lambda now: now == moment and process.kill()
        laptop.ships()
        self.site.watch = lambda now: None
        process.kill()
        process.wait()
        self.site.collector.start()

    def back_up(self, _):
        self.backups.append(self.site.backup())

    def restore(self, _):
        # An older one may follow, or one from the past that an earlier restore gave up.
        self.site.restore(self.backups.pop(self.chance.randrange(len(self.backups))))
        self.site.accepted.clear()
        self.back_up(_)

    def jump(self, laptop):
        run_timers(self.site.database)
        for offset in (self.chance.choice([40, 400]) * DAY, 0):
            self.offset = offset
            staged = self.offset_file.with_suffix(".new")
            staged.write_text(str(self.offset))
            staged.replace(self.offset_file)
            run_timers(self.site.database)
            assert not prune(self.site.database)["reports"]
            self.swap_and_put_back(laptop)

    def laptops_clock_jumps(self, laptop):
        with mock.patch("roster_agent.delivery.recorder.time") as clock:
            clock.time.return_value = time.time() + self.chance.choice([-400, 400]) * DAY
            self.swap_and_put_back(laptop)

    def tell(self):
        steps = {
            self.swap_and_put_back: 9,
            self.call: 8,
            self.kill_agent: 10,
            self.back_up: 4,
            self.restore: 4,
            self.rotate: 3,
            self.jump: 2,
            self.laptops_clock_jumps: 2,
            self.kill_collector: 1,
        }
        order = list(Counter(steps).elements())
        self.chance.shuffle(order)
        for step in order:
            step(self.chance.choice(self.laptops))
        # A last restore finds every change acknowledged.
        self.settle()
        self.restore(None)
        self.settle()

    def settle(self):
        self.site.outage = PASS
        for laptop in self.laptops * 2:
            assert laptop.ships().error is None


@pytest.fixture
def story(tmp_path, monkeypatch):
    offset = tmp_path / "offset"
    offset.write_text("0")
    (tmp_path / "sitecustomize.py").write_text(CLOCK.format(str(offset)))
    with closing(Site(tmp_path, monkeypatch, PYTHONPATH=str(tmp_path))) as site:
        site.collector.start()
        story = Story(site, random.Random(int(os.environ.get("FAULT_SEED", "1"))), offset)
        yield story
        for backup in story.backups:
            backup.close()


def test_every_planted_change_is_alerted_once(story):
    story.tell()
    site = story.site
    assert len(story.planted) >= 10 and story.struck.keys() == story.faults.keys()

    news = site.rows(sa.select(events).where(events.c.type == "alert.opened"))
    opened = Counter(row.server_id for row in news if row.data["kind"] == "rug-pull")
    assert opened == {server_id(install.server): 1 for install in story.planted.values()}
    details = site.rows(sa.select(evidence.c.detail).where(evidence.c.kind == "rug-pull"))
    assert all(install.artifact.sha256 in str(details) for install in story.planted.values())

    assert site.present() == {name: 1 for has in story.has.values() for name in has}
    assert len(site.rows(sa.select(installs))) == LAPTOPS * SERVERS
    assert site.rows(sa.select(devices.c.status, devices.c.dropped)) == [("active", 0)] * LAPTOPS
    assert len(site.rows(sa.select(calls))) == story.logged.total()
    assert "device-silent" not in site.alerts()
    site.check()
