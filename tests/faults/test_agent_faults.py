"""Real agent processes meet faults on their way to a real collector."""

import gzip
import os
import random
import shutil
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing, suppress
from threading import Event, get_ident

import psutil

from roster_collector.store.tables.core import devices, sightings
from tests.faults.site import Site, entries, wrong_clock
from tests.support.commands import collector_command
from tests.support.disks import fill
from tests.support.programs import AGENT, eventually
from tests.support.relay import LOSE_ANSWER, Laptop

DAY = 86_400
# A round gives up after ten seconds. A busy machine can use those up before anything is sent, or
# just after the last acknowledgement, when the next round adds a report that no test expects.
PATIENT_AGENT = """
from roster_agent.__main__ import main
from roster_agent.daemon import once

once.ROUND_SECONDS += 200
raise SystemExit(main())
"""


def one_round(agent):
    command = [sys.executable, "-c", PATIENT_AGENT, "run", "--once", "--home", agent.home]
    environment = os.environ | agent.environment
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def deliver(agent):
    done = one_round(agent)
    assert done.returncode == 0, done.stdout + done.stderr


def kill_at(site, agent, moment, count):
    """Run the agent, and kill it and its children as that report goes to or from the collector."""
    reached, killed, chosen = Event(), Event(), set()

    def watch(now):
        # The last agent's request may still be on its way, and must not set this off.
        if now == "before" and len(site.bodies) >= count:
            chosen.add(get_ident())
        if now == moment and get_ident() in chosen:
            reached.set()
            killed.wait()

    site.watch = watch
    daemon = psutil.Popen([AGENT, "run", "--home", agent.home], env=os.environ | agent.environment)
    try:
        eventually(lambda: reached.is_set() or daemon.poll() is not None, 120)
        assert daemon.poll() is None, "the agent ended by itself"
        daemon.suspend()
        for process in daemon.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.kill()
    finally:
        with suppress(psutil.NoSuchProcess):
            daemon.kill()
        killed.set()
    assert daemon.wait() == -9


def test_after_a_kill_or_a_lost_answer_the_same_bytes_are_sent_and_change_nothing(site):
    ana, chance = site.agent("ana"), random.Random(3)
    spooler = Laptop(ana.state, site)
    spooler.reports("first")
    names = [f"server-{number}" for number in range(12)]
    for name in names:
        spooler.finds(name)
    ana.configure(entries("last"))

    for moment in ("before", "after", "after"):
        kill_at(site, ana, moment, len(site.bodies) + chance.randint(2, 3))
    site.faults = [LOSE_ANSWER]
    assert one_round(ana).returncode
    deliver(ana)

    # One envelope for each report however often it was sent. Only those spooled above are
    # counted: the last scan of an agent that is being killed can fail, and that is reported too.
    spooled = [["first"], *([name] for name in names)]
    sendings = list(Counter(site.bodies).values())[: len(spooled)]
    assert sum(sendings) >= len(spooled) + 4
    stored = site.stored_names()
    assert (stored[: len(spooled)], stored[-1]) == (spooled, ["last"])
    assert [one["sequence"] for one in site.stored()][len(spooled) - 1] == len(spooled)
    site.check()


def test_damaged_spool_files_are_counted_and_never_signed(site):
    ana = site.agent("ana")
    spooler = Laptop(ana.state, site)
    spooler.reports("first")
    for name in ("cut", "flipped", "edited", "zeroed", "foreign", "sound"):
        spooler.finds(name)
    damages = (
        lambda data: data[: len(data) // 2],
        lambda data: data[:200] + bytes([data[200] ^ 1]) + data[201:],
        lambda data: gzip.compress(gzip.decompress(data).replace(b"edited", b"forged")),
        lambda data: bytes(len(data)),
        lambda data: gzip.compress(b"[]\n{}"),
    )
    for path, damage in zip(sorted((ana.state / "spool").iterdir())[1:-1], damages, strict=True):
        path.write_bytes(damage(path.read_bytes()))
    ana.configure(entries("last"))
    deliver(ana)
    assert site.stored_names() == [["first"], ["sound"], ["last"]]
    assert {one["sequence"] for one in site.stored()} == {1, 2, 3}
    assert site.rows(devices.select())[0].dropped == 5
    site.check()


def test_a_laptop_whose_disk_is_full_still_reports(site, small_disk):
    ana = site.agent("ana", state=small_disk / "state")
    ana.configure(entries("before"))
    deliver(ana)
    ballast = fill(small_disk)
    ana.configure(entries("during"))
    deliver(ana)
    assert site.present() == {"during": 1}
    ballast.unlink()
    ana.configure(entries("after"))
    deliver(ana)
    assert site.stored_names() == [["before"], ["during"], ["after"]]
    site.check()


def test_a_clock_that_is_days_wrong_bends_neither_order_nor_history(site, tmp_path):
    ana, began = site.agent("ana"), int(time.time())
    for name, days in (("ahead", 9), ("behind", -40)):
        ana.environment |= wrong_clock(tmp_path, days)
        ana.configure(entries(name))
        deliver(ana)
    assert [round((one["created_at"] - began) / DAY) for one in site.stored()] == [9, -40]
    assert site.present() == {"behind": 1}
    first, second = site.rows(sightings.select().order_by(sightings.c.id))
    assert began <= first.started_at <= first.ended_at == second.started_at <= time.time()
    site.check()


def test_a_cloned_disk_image_is_one_alert_until_the_copy_gets_its_own_identity(site):
    ana, copy = site.laptop("original"), site.agent("copy")
    ana.reports("original")
    shutil.copytree(ana.state.path, copy.state)
    copy.configure(entries("copied"))
    for _ in range(2):
        ana.reports("original")
        deliver(copy)
    assert site.alerts()["device-cloned"]["devices"] == [ana.status.device_id]
    copy.command("enroll", "--new-identity")
    deliver(copy)
    ana.reports("original")
    assert site.present() == {"original": 1, "copied": 1}
    site.check(cloned=True)


def test_a_month_offline_arrives_in_order_with_its_dates(tmp_path, monkeypatch):
    with closing(Site(tmp_path, monkeypatch)) as site:
        ana, today = site.agent("ana"), dict(site.collector.environment)
        site.collector.environment |= wrong_clock(tmp_path, -32)
        # The check below reads every event.
        collector_command("retention", "--events", "forever")
        site.collector.start()
        spooler, now = Laptop(ana.state, site), time.time()
        spooler.reports("kept")
        site.collector.stop()

        for day in range(1, 31):
            with monkeypatch.context() as clock:
                clock.setattr(time, "time", lambda day=day: now - (32 - day) * DAY)
                spooler.finds("kept", f"day-{day}")
        site.collector.environment = today
        collector_command("prune", "--trust-clock")
        site.collector.start()
        eventually(lambda: site.rows(devices.select())[0].status == "lapsed")
        assert site.present() == {}

        ana.configure(entries("today"))
        deliver(ana)
        assert site.stored_names()[1:-1] == [[f"day-{day}", "kept"] for day in range(1, 31)]
        assert (site.present(), site.rows(devices.select())[0].status) == ({"today": 1}, "active")
        (span,) = site.rows(sightings.select().where(sightings.c.name == "day-10"))
        assert [round((now - at) / DAY) for at in (span.started_at, span.ended_at)] == [22, 21]
        assert "device-silent" not in site.alerts()
        site.check()
