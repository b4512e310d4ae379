"""After any order of reports, resends and decisions, the alerts equal those worked out afresh.

The model below shares no code with the collector: it is the table of kinds, spelled out.
"""

from collections import defaultdict
from contextlib import suppress
from itertools import count

import sqlalchemy as sa
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from roster_collector.admin.operations.pruning import prune
from roster_collector.admin.review import devices, servers
from roster_collector.admin.review.leavers import set_left
from roster_collector.admin.review.subjects import find_device
from roster_collector.ingest.refusals import RefusedError
from roster_collector.ingest.reports import receive
from roster_collector.rules.alert_kinds import State
from roster_collector.store.tables import core
from roster_inventory.records.install import Gap
from tests.support.fleet import DAY, LEAD, npm

LAPTOPS = st.sampled_from(range(3))
PACKAGES = st.sampled_from(["a", "b"])
# Version, pinned, enabled.
ENTRIES = st.tuples(st.sampled_from(["1.0.0", "2.0.0"]), st.booleans(), st.booleans())
INVENTORIES = st.dictionaries(PACKAGES, ENTRIES)
BROKEN = (Gap(path="/home/dev/.cursor/mcp.json", reason="not JSON"),)


class Model(RuleBasedStateMachine):
    def __init__(self, fleet, run):
        super().__init__()
        self.fleet, self.run = fleet, run
        self.people = [f"person{n}@run{run}.example.com" for n in range(3)]
        self.laptops = [fleet.enrol(f"{run}-{n}", email=self.people[n]) for n in range(3)]
        self.sent, self.left, self.blind, self.blocked = [], set(), set(), set()
        self.last_seen = dict.fromkeys(range(3), fleet.now)
        # By (laptop, package): the entry now, as last seen, and as last acknowledged.
        self.present, self.last, self.settled = {}, {}, {}
        self.owners, self.approved, self.expiry = {}, defaultdict(set), {}
        # Installs whose version nobody chose, and those with an unanswered rug pull.
        self.unchosen, self.pulled = set(), set()

    def name(self, package):
        return f"{package}-{self.run}"

    def known(self, package):
        return any(key[1] == package for key in self.last)

    @staticmethod
    def spec(entry):
        return entry[0] if entry[1] else None

    @initialize(past=st.lists(st.tuples(LAPTOPS, INVENTORIES), min_size=4, max_size=6))
    def begin_with_a_past(self, past):
        """Otherwise most runs end before there is anything to resend or decide on."""
        for n, entries in past:
            self.report(n, entries)

    @rule(n=LAPTOPS, entries=INVENTORIES)
    def report(self, n, entries):
        installs = (
            npm(self.name(p), v, pinned=pin, enabled=on) for p, (v, pin, on) in entries.items()
        )
        self.sent.append(self.laptops[n].report(*installs))
        self.last_seen[n] = self.fleet.now
        self.blind.discard(n)
        self.present = {key: entry for key, entry in self.present.items() if key[0] != n}
        for package, entry in entries.items():
            key, (version, pinned, _) = (n, package), entry
            before = self.last.get(key)
            unapproved = version not in self.approved[package]
            if before is None or before[0] != version:
                unexplained = (
                    self.spec(before) == self.spec(entry)
                    if before
                    else bool(self.approved[package]) and not pinned
                )
                self.unchosen.discard(key)
                if unexplained and unapproved:
                    self.pulled.add(key)
                    self.unchosen.add(key)
            # Pinning what was approved, or what it ran, is what `unpinned` asks for.
            floated = before and not before[1] and self.settled[key] is None
            if floated and package not in self.blocked and (before[0] == version or not unapproved):
                self.settled[key] = self.spec(entry)
            self.present[key] = self.last[key] = entry
            self.settled.setdefault(key, self.spec(entry))

    @rule(n=LAPTOPS)
    def report_a_broken_config(self, n):
        self.sent.append(self.laptops[n].report(problems=BROKEN))
        self.last_seen[n] = self.fleet.now
        self.blind.add(n)

    @rule(order=st.randoms(use_true_random=True))
    def resend(self, order):
        for body in order.sample(self.sent, min(len(self.sent), 5)):
            with suppress(RefusedError):
                receive(self.fleet.database, body)

    @rule()
    def prune(self):
        prune(self.fleet.database)

    @rule(package=PACKAGES, n=LAPTOPS)
    def own(self, package, n):
        if self.known(package):
            self.fleet.own(self.name(package), self.people[n])
            self.owners[package] = n

    @rule(package=PACKAGES, days=st.sampled_from([5, 500]))
    def approve(self, package, days):
        versions = {entry[0] for key, entry in self.present.items() if key[1] == package}
        if versions and package not in self.blocked:
            self.fleet.approve(self.name(package), days=days)
            self.approved[package] |= versions
            self.expiry[package] = self.fleet.now + days * DAY
            self.pulled = {key for key in self.pulled if key[1] != package}

    @rule(package=PACKAGES)
    def block_or_unblock(self, package):
        if package in self.blocked:
            with self.fleet.deciding_on(self.name(package)) as decision:
                servers.unblock(*decision)
            self.blocked.remove(package)
        elif self.known(package):
            self.fleet.block(self.name(package))
            self.blocked.add(package)

    @rule(package=PACKAGES)
    def acknowledge_events(self, package):
        for alert in self.alerts():
            if alert["kind"] in ("rug-pull", "config-drift") and alert["package"] == package:
                self.fleet.acknowledge(alert)
        self.pulled = {key for key in self.pulled if key[1] != package}
        self.settled |= {key: self.spec(e) for key, e in self.last.items() if key[1] == package}

    @rule(n=LAPTOPS)
    def leave_or_return(self, n):
        self.left ^= {n}
        with self.fleet.database.write() as tx:
            set_left(tx, LEAD, self.people[n], left=n in self.left)

    @rule(n=LAPTOPS)
    def retire(self, n):
        with self.fleet.database.write() as tx:
            devices.retire(tx, LEAD, find_device(tx, self.laptops[n].id))
        self.stop_counting(n)

    @rule(days=st.sampled_from([6, 20]))
    def wait(self, days):
        self.fleet.wait(days)
        for n, seen in list(self.last_seen.items()):
            if seen <= self.fleet.now - 30 * DAY:
                self.stop_counting(n)

    def stop_counting(self, n):
        self.last_seen.pop(n, None)
        self.blind.discard(n)
        self.present = {key: entry for key, entry in self.present.items() if key[0] != n}
        self.settled |= {key: self.spec(entry) for key, entry in self.last.items() if key[0] == n}

    def kinds_of(self, key, entry):
        (n, package), (version, pinned, enabled) = key, entry
        blocked, approved = package in self.blocked, self.approved[package]
        expired = approved and self.expiry[package] <= self.fleet.now
        chosen_anew = version not in approved and key not in self.unchosen
        owner = self.owners.get(package)
        return {
            "blocked": blocked and enabled,
            "new": not blocked and not expired and (not approved or chosen_anew),
            "approval-expired": not blocked and expired,
            "unpinned": enabled and not pinned,
            "ownerless": owner is None or bool({owner, n} & self.left),
        }

    def expected(self):
        rows = {
            (kind, key[1], key[0])
            for key, entry in self.present.items()
            for kind, holds in self.kinds_of(key, entry).items()
            if holds
        }
        rows |= {("rug-pull", package, n) for n, package in self.pulled}
        drifted = (key for key, entry in self.last.items() if self.spec(entry) != self.settled[key])
        rows |= {("config-drift", package, n) for n, package in drifted}
        rows |= {("coverage-gap", None, n) for n in self.blind}
        quiet = (n for n, seen in self.last_seen.items() if seen <= self.fleet.now - 7 * DAY)
        return rows | {("device-silent", None, n) for n in quiet}

    def alerts(self):
        labels = {row.id: row.label[0] for row in self.fleet.rows(core.servers)}
        return [alert | {"package": labels.get(alert["server"])} for alert in self.fleet.alerts()]

    @invariant()
    def alerts_match(self):
        numbers = {laptop.id: n for n, laptop in enumerate(self.laptops)}
        alerts = self.alerts()
        rows = {(a["kind"], a["package"], numbers[d]) for a in alerts for d in a["devices"]}
        assert rows == self.expected()
        assert len(alerts) == len({row[:2] for row in rows})

    def teardown(self):
        """Check the counters, then leave the fleet quiet for the next run."""
        installs, evidence = core.installs.c, core.evidence.c
        having = sa.select(sa.func.count(installs.device_id.distinct())).where(installs.present)
        held = sa.select(sa.func.count()).where(evidence.state != State.RESOLVED)
        counters = (
            (core.servers.c.devices, having.where(installs.server_id == core.servers.c.id)),
            (core.builds.c.devices, having.where(installs.build_id == core.builds.c.id)),
            (core.alerts.c.held, held.where(evidence.alert_id == core.alerts.c.id)),
        )
        with self.fleet.database.read() as tx:
            for stored, counted in counters:
                wrong = sa.select(stored).where(stored != counted.scalar_subquery())
                assert tx.execute(wrong).all() == []
        for n in range(3):
            self.retire(n)
        for alert in self.fleet.alerts():
            self.fleet.acknowledge(alert)


def test_alerts_equal_those_worked_out_from_scratch(fleet):
    runs = count()
    run_state_machine_as_test(
        lambda: Model(fleet, next(runs)),
        settings=settings(max_examples=15, stateful_step_count=30, phases=[Phase.generate]),
    )
