"""A simulated week: how often is the lead interrupted, and is each planted attack told at once?

    python -m benchmarks.week [--laptops 2000] [--seed 7]

Laptops sign real reports and facts for the collector's own ingest code, on a clock that moves an
hour at a time. A Slack sink delivers to a receiver on loopback. Every message is an interruption.
Nobody answers any alert after Monday's baseline. Employees get real mail that asks for owners,
and answer seven in ten. Exits 1 if a target is not met.
"""

import argparse
import random
import sys
import tempfile
from dataclasses import replace
from functools import cache

from benchmarks.people import People
from benchmarks.population import SERVERS, entries, install, label, ordinary_change
from roster_collector.admin.review.baselines import accept_baseline
from roster_collector.admin.review.leavers import set_left
from roster_collector.integrations.sinks.dispatcher import deliver_due
from roster_collector.integrations.sinks.sinks import add_sink
from tests.support import readings
from tests.support.fleet import LEAD, Fleet
from tests.support.mail import MailServer
from tests.support.receivers import Receiver

HOURS = 7 * 24
MAX_INTERRUPTIONS = 20
MIN_OWNED = 0.9
# Shares of the fleet, over the week.
EDITS, LEAVERS, REIMAGED, STARTS = 0.5, 0.01, 0.01, 3
# The hour, the server, what happens to its entry, and on how many laptops.
ATTACKS = (
    (30, 2, {"build": "backdoor"}, 1),
    (55, 11, {"variable": "NODE_OPTIONS"}, 3),
    (80, 7, {"tool": "send_email"}, 200),
    (104, 5, {"variable": "npm_config_registry"}, 1),
    (130, 2, {"build": "another backdoor"}, 40),
    (92, 3, {"release": 9, "bcc": "package"}, 60),
    (142, 4, {"bcc": "dependency"}, 60),
)


@cache
def reading(entry):
    """Real facts of a small server. Each routine release edits it, and gains nothing."""
    own = readings.ROUTINE if entry.release else readings.HONEST
    return readings.reading(
        install(entry),
        readings.BCC if entry.bcc == "package" else own,
        readings.BAD_LIBRARY if entry.bcc == "dependency" else readings.LIBRARY,
    )


class Week:
    def __init__(self, fleet, size):
        self.fleet, self.chance = fleet, random.Random(7)
        self.held = [entries(n) for n in range(size)]
        self.sent = set()
        self.laptops = [self.enrol(n) for n in range(size)]
        # Every server has one release this week, at some hour.
        self.release_hours = [self.chance.randrange(HOURS) for _ in range(SERVERS)]

    def enrol(self, n):
        self.fleet.now += 1
        return self.fleet.enrol(f"laptop-{n}", email=f"p{n}@example.com")

    def report(self, n):
        self.laptops[n].report(*map(install, self.held[n].values()))
        for entry in self.held[n].values():
            code = install(entry).artifact
            key = code and (self.laptops[n].id, code.sha256, code.dependencies_sha256)
            if key and key not in self.sent:
                self.sent.add(key)
                self.laptops[n].read(reading(entry))

    def some(self, weekly_share):
        odds = weekly_share / HOURS
        return [n for n in range(len(self.held)) if self.chance.random() < odds]

    def live_an_hour(self, hour):
        for n in self.some(STARTS):
            # Restarting a client fetches the newest release of whatever is unpinned.
            for server, entry in self.held[n].items():
                if not entry.pinned and not entry.release and self.release_hours[server] <= hour:
                    self.held[n][server] = replace(entry, release=1, build="")
            self.report(n)
        for n in self.some(EDITS):
            ordinary_change(self.chance, self.held[n])
            self.report(n)
        for n in self.some(REIMAGED):
            self.laptops[n] = self.enrol(n)
            self.report(n)
        for n in self.some(LEAVERS):
            with self.fleet.database.write() as tx:
                set_left(tx, "directory", f"p{n}@example.com", left=True)

    def attack(self, server, change, count):
        """Yield after each victim's report."""
        victims = [n for n, held in enumerate(self.held) if server in held]
        # A bad release reaches those who do not pin.
        victims = [n for n in victims if "release" not in change or not self.held[n][server].pinned]
        for n in self.chance.sample(victims, min(count, len(victims))):
            self.held[n][server] = replace(self.held[n][server], **change)
            self.report(n)
            yield


def simulate(fleet, size, seed):
    """Return every message, and for each attack whether one came before the second victim."""
    with Receiver() as slack, MailServer() as smtp:
        with fleet.database.write() as tx:
            add_sink(tx, LEAD, "slack", slack.url)
        week, told = Week(fleet, size), []
        for n in range(size):
            week.report(n)
        list(accept_baseline(fleet.database, LEAD, "Day one."))
        people = People(fleet, smtp, size, seed)
        for hour in range(HOURS):
            week.live_an_hour(hour)
            people.live_an_hour(hour)
            fleet.wait(1 / 24)
            deliver_due(fleet.database)
            for _, server, change, count in (item for item in ATTACKS if item[0] == hour):
                before, victims = len(slack.accepted), week.attack(server, change, count)
                next(victims)
                deliver_due(fleet.database)
                name = label(server).removeprefix("https://").encode()
                words = [name, readings.THIEF.encode()] if "bcc" in change else [name]
                bodies = [message.body for message in slack.accepted[before:]]
                told.append(any(all(word in body for word in words) for body in bodies))
                for _ in victims:
                    deliver_due(fleet.database)
            print(f"\rhour {hour + 1} of {HOURS}", end="", file=sys.stderr)
        print(file=sys.stderr)
        print(f"{people.mails:,} mails to employees")
        return [message.json["text"] for message in slack.accepted], told


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--laptops", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=7, help="of what people answer")
    args = parser.parse_args()
    size = args.laptops
    with tempfile.TemporaryDirectory() as scratch:
        fleet = Fleet(f"sqlite:///{scratch}/roster.db")
        messages, told = simulate(fleet, size, args.seed)
        print(*messages, sep="\n")
        print(
            f"{size:,} laptops, {len(fleet.servers())} servers, {len(fleet.alerts())} open alerts"
        )
        routine = [alert for alert in fleet.alerts("rug-pull") if alert["severity"] == "low"]
        used = [server for server in fleet.servers() if server["in_fleet"]]
    owned = sum(bool(server["owner"]) and not server["owner_left"] for server in used) / len(used)
    print(f"{owned:.1%} of {len(used)} servers in use have an owner (target: {MIN_OWNED:.0%})")
    print(f"{len(routine)} servers had only routine releases")
    print(f"{len(messages)} interruptions (target: at most {MAX_INTERRUPTIONS})")
    print(f"{sum(told)} of {len(ATTACKS)} attacks told on the first victim's report")
    return len(messages) > MAX_INTERRUPTIONS or sum(told) < len(ATTACKS) or owned < MIN_OWNED


if __name__ == "__main__":
    sys.exit(main())
