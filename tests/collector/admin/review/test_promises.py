"""Two promises hold after any order of reports, decisions and time.

1. `approved` implies that every enabled install has only what a person approved.
2. High evidence closes only by a person's decision that covers it.

The model shares no code with the collector, and takes from it no word on what was approved. It
keeps the most that a person's decisions could be said to cover. Which evidence is high it reads
from the table, since the promise is about whatever was raised.
"""

from collections import Counter
from contextlib import suppress
from itertools import count
from typing import NamedTuple

import sqlalchemy as sa
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from roster_cli.errors import CommandError
from roster_collector.admin.operations.pruning import prune
from roster_collector.admin.queries.servers import ServerFilter, select_servers, server_documents
from roster_collector.admin.review import devices, servers
from roster_collector.admin.review.approvals import newest_evidence
from roster_collector.admin.review.subjects import find_device
from roster_inventory.records.code import Dependency
from tests.support.fleet import DAY, LEAD, npm, sha, tools

HELD = sa.text(
    "SELECT e.id, e.kind, device_id, e.cause, digest FROM evidence e "
    "JOIN alerts a ON a.id = e.alert_id WHERE a.server_id = :server AND a.state != 'resolved' "
    "AND e.severity = 'high' AND e.kind != 'blocked' AND e.state < 2"
)


class Entry(NamedTuple):
    version: str | None = "1.0.0"
    build: str = ""
    zod: tuple = ("3.0.0", "")
    tool: str | None = "get_page"
    pinned: bool = False
    enabled: bool = True
    loading: bool = False

    def has(self):
        code = {("code", self.version, self.build), ("zod", *self.zod)} if self.version else set()
        return code | ({("tool", self.tool)} if self.tool else set())


EDITS = [
    {},
    *({"version": version} for version in ("1.0.0", "2.0.0")),
    *({"build": build} for build in ("", "x", "y")),
    *({"zod": zod} for zod in (("3.0.0", ""), ("3.0.0", "x"), ("3.1.0", ""))),
    *({"tool": tool} for tool in ("get_page", "list_pages", "delete_page")),
    *({name: value} for name in ("pinned", "enabled", "loading") for value in (True, False)),
]
SWAPS = [{"build": "x"}, {"zod": ("3.0.0", "x")}, {"version": "2.0.0"}, {"tool": "list_pages"}]
LAPTOPS = st.sampled_from(range(3))
CODES = st.tuples(st.sampled_from(["1.0.0", "2.0.0"]), st.sampled_from(["", "x", "y"]))


class Model(RuleBasedStateMachine):
    def __init__(self, fleet, run, reached):
        super().__init__()
        self.fleet, self.name, self.reached = fleet, f"notes-{run}", reached
        self.laptops = [fleet.enrol(f"{run}-{n}") for n in range(3)]
        self.entries, self.last_seen = {}, {}
        # All that was ever reported, what may count as approved, and until when.
        self.ever, self.approved, self.expiry, self.blocked = set(), set(), 0, set()
        # What the approver's page showed, and the evidence that the last step was free to close.
        self.page, self.held, self.answered = None, [], lambda row: False

    def install(self, entry):
        listed = (
            Dependency(ecosystem="npm", name="zod", version=entry.zod[0], sha256=sha(entry.zod)),
        )
        return npm(
            self.name,
            entry.version,
            build=entry.build,
            pinned=entry.pinned and bool(entry.version),
            enabled=entry.enabled,
            env={"NODE_OPTIONS": "--require x.js"} if entry.loading else {},
            artifact={"dependencies": listed, "dependencies_sha256": sha("all", entry.zod)},
            tool_lists=tools(**{entry.tool: "Does it."}) if entry.tool else (),
        )

    def digest(self, thing):
        what, *rest = thing
        if what == "tool":
            return None
        return sha(self.name, *rest) if what == "code" else sha("all", tuple(rest))

    def present(self):
        return {thing for entry in self.entries.values() for thing in entry.has()}

    def is_disputed(self, thing):
        """Whether the same release is known with other bytes, which nobody has blocked."""
        known = self.ever if thing[0] == "code" else self.approved
        return any(other[:2] == thing[:2] for other in known - self.blocked - {thing})

    @initialize(
        first=st.sampled_from([Entry(), Entry(), Entry(None, tool=None), Entry(tool=None)]),
        approved=st.sampled_from([True, True, False]),
    )
    def begin(self, first, approved):
        self.send(0, first)
        with self.fleet.deciding_on(self.name) as (_, _, server):
            self.id = server.id
        if approved:
            self.approve(500, from_page=False)

    def send(self, n, entry):
        self.laptops[n].report(self.install(entry))
        self.entries[n], self.last_seen[n] = entry, self.fleet.now
        self.ever |= entry.has()

    @rule(n=LAPTOPS, edit=st.sampled_from(EDITS))
    def change(self, n, edit):
        self.send(n, self.entries.get(n, Entry())._replace(**edit))

    @rule(n=LAPTOPS)
    def restore(self, n):
        self.send(n, Entry())

    @rule(n=LAPTOPS, retire=st.booleans())
    def leave(self, n, retire):
        self.entries.pop(n, None)
        if retire:
            with self.fleet.database.write() as tx:
                devices.retire(tx, LEAD, find_device(tx, self.laptops[n].id))
        else:
            self.laptops[n].report()

    @rule()
    def look(self):
        with self.fleet.database.read() as tx:
            self.page = newest_evidence(tx), self.present()

    @rule(days=st.sampled_from([5, 500]), from_page=st.booleans())
    def approve(self, days, from_page):
        seen, shown = self.page if from_page and self.page else (None, self.present())
        grave = {row.digest for row in self.held}
        self.fleet.approve(self.name, days=days, seen=seen)
        self.approved |= {
            thing
            for thing in shown - self.blocked
            if self.digest(thing) not in grave and not self.is_disputed(thing)
        }
        self.expiry = max(self.expiry, self.fleet.now + days * DAY)

    @rule(n=LAPTOPS, edit=st.sampled_from(SWAPS), meanwhile=st.booleans())
    def approve_just_after_a_change(self, n, edit, meanwhile):
        """The orders that matter most, which single steps seldom fall into."""
        for laptop in list(self.entries):
            self.restore(laptop)
        self.look()
        self.send(n, Entry(**edit))
        self.high_evidence_waits_for_a_person()
        self.approve(500, from_page=meanwhile)

    @precondition(lambda self: any(row.kind != "config-drift" for row in self.held))
    @rule(data=st.data())
    def approve_by_digest(self, data):
        names = sorted({row.digest for row in self.held if row.kind != "config-drift"})
        digest = data.draw(st.sampled_from(names))
        grave = set(names) - {digest}
        with suppress(CommandError):
            self.fleet.approve(self.name, days=500, named=[digest])
            self.approved |= {
                thing
                for thing in self.ever - self.blocked
                if self.digest(thing) == digest
                or (
                    thing in self.present()
                    and self.digest(thing) not in grave
                    and not self.is_disputed(thing)
                )
            }
            self.expiry = self.fleet.now + 500 * DAY
            self.answered = lambda row: row.digest == digest
            self.reached["named"] += 1

    @rule(
        kind=st.sampled_from(["rug-pull", "fleet-outlier", "config-drift", "new"]),
        snooze=st.booleans(),
    )
    def put_aside(self, kind, snooze):
        for alert in self.fleet.alerts(kind):
            if alert["server"] == self.id and snooze:
                self.fleet.snooze(alert, 7)
            elif alert["server"] == self.id:
                self.fleet.acknowledge(alert)
                self.answered = lambda row: row.kind == kind

    @rule(code=CODES)
    def block_or_lift(self, code):
        thing = ("code", *code)
        if thing in self.blocked:
            with self.fleet.deciding_on(self.name) as decision:
                servers.unblock(*decision, digest=self.digest(thing))
        else:
            self.fleet.block(self.name, digest=self.digest(thing))
        self.blocked ^= {thing}

    @rule(days=st.sampled_from([6, 31]))
    def wait(self, days):
        self.fleet.wait(days)
        prune(self.fleet.database)
        alive = {n for n, seen in self.last_seen.items() if seen > self.fleet.now - 30 * DAY}
        self.entries = {n: entry for n, entry in self.entries.items() if n in alive}

    def server(self):
        with self.fleet.database.read() as tx:
            (found,) = server_documents(tx, select_servers(tx, ServerFilter(id=self.id)).rows())
        return found

    @invariant()
    def approved_is_true(self):
        status = self.server()["status"]
        running = {thing for e in self.entries.values() if e.enabled for thing in e.has()}
        self.reached[status] += bool(running)
        if status == "approved":
            assert running <= self.approved - self.blocked
            assert self.fleet.now < self.expiry

    @invariant()
    def high_evidence_waits_for_a_person(self):
        with self.fleet.database.read() as tx:
            held = tx.execute(HELD, {"server": self.id}).all()
        # A row that comes back gets a new id.
        still = {row[1:] for row in held}
        assert [row for row in self.held if row[1:] not in still and not self.answered(row)] == []
        self.reached["held"] += bool(held)
        self.held, self.answered = held, lambda row: False

    def teardown(self):
        """Leave the next run no laptop to time out."""
        for n in range(3):
            self.leave(n, retire=True)


def test_approved_is_true_and_high_evidence_waits_for_a_person(fleet):
    runs, reached = count(), Counter()
    run_state_machine_as_test(
        lambda: Model(fleet, next(runs), reached),
        settings=settings(max_examples=20, stateful_step_count=30, derandomize=True),
    )
    # Neither promise may hold only because its case never came up.
    assert all(reached[case] for case in ("approved", "changed", "held", "named")), reached
