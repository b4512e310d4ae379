"""Checks that need more than one install: its neighbours, the approved packages, the team's rules.

They run in the background, so that a report never waits for them.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import sqlalchemy as sa

from roster_audit.access import Access, access_of
from roster_audit.checks import sessions
from roster_audit.entries.capabilities import risk
from roster_audit.entries.look_alikes import imitated, spelt_for
from roster_audit.rules import NO_RULES, Rules
from roster_audit.tools.client import across
from roster_collector.fleet.alerts.reconciler import Reconciler, Subject, held_by_install
from roster_collector.fleet.inventory.installs import Offer, offers, present_installs
from roster_collector.fleet.inventory.judging import PER_ASSESSMENT, PER_REPORT, CachingJudge
from roster_collector.fleet.inventory.reassess import reassess_device
from roster_collector.fleet.inventory.risk_queue import REASONS, mark_due
from roster_collector.fleet.jobs.team_rules import current_rules
from roster_collector.rules.model import UNJUDGED, Evidence
from roster_collector.rules.risk import ALERTING, evidence_of, worst
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.core import devices, installs, servers
from roster_collector.store.tables.devices import unassessed
from roster_collector.store.tables.servers import look_alikes
from roster_inventory.identity import package_name
from roster_inventory.records.install import Install

# Devices in one transaction, during which reports wait.
_BATCH = 20
_SEQUENCES = sa.select(devices.c.id, devices.c.sequence)
_WAITING = sa.select(unassessed.c.device_id)
# Given a join, SQLite would walk every device.
_DUE = _SEQUENCES.where(devices.c.id.in_(_WAITING.limit(_BATCH)))


def assess(database: Database, progress: Callable[[str, int], None] = lambda *_: None) -> None:
    """Assess the devices that are due."""
    _find_look_alikes(database)
    with database.read() as tx:
        due = tx.execute(sa.select(sa.func.count()).select_from(unassessed)).scalar_one()
    for done in range(0, due, _BATCH):
        progress("Devices assessed", done)
        with database.read() as tx:
            batch = {row.id: row.sequence for row in tx.execute(_DUE)}
            rules = current_rules(tx)
        if not batch:
            return
        for device_id in batch:
            _judge_ahead(database, device_id, rules)
        with database.write() as tx:
            # A device that has reported since stays due. Another replica may have done the rest.
            still = _WAITING.where(unassessed.c.device_id.in_(batch))
            query = _SEQUENCES.where(devices.c.id.in_(still))
            _assess(tx, [row.id for row in tx.execute(query) if row.sequence == batch[row.id]])


def _judge_ahead(database: Database, device_id: str, rules: Rules) -> None:
    """The slow part, with no lock held. Its results are remembered."""
    lists = defaultdict(list)
    with database.read() as tx:
        for offer in offers(tx, device_id):
            lists[offer.user].append(offer.tool_lists)
    # Whoever has most goes first, so as not to push the others' results out of memory.
    for theirs in sorted(lists.values(), key=len, reverse=True):
        for applied in dict.fromkeys((NO_RULES, rules)):
            judge = CachingJudge(PER_ASSESSMENT).share(len(lists))
            for one in theirs:
                judge.audit(one, applied)


def _find_look_alikes(database: Database) -> None:
    columns = (servers.c.id, servers.c.ecosystem, servers.c.package, servers.c.status)
    with database.read() as tx:
        rows = tx.execute(sa.select(*columns).where(servers.c.package.is_not(None))).all()
        known = {row.server_id: row.resembles for row in tx.execute(sa.select(look_alikes))}
        listed = current_rules(tx).approved_packages
    names = {row.id: package_name(row.ecosystem, row.package) for row in rows}
    approved = listed | {names[row.id] for row in rows if row.status in ("approved", "changed")}
    on_pypi = spelt_for("pypi", listed)
    twins = imitated(frozenset(names.values()), approved)
    own = {row.id for row in rows if row.ecosystem == "pypi" and names[row.id] in on_pypi}
    for server_id, name in names.items():
        if (twin := None if server_id in own else twins.get(name)) != known.get(server_id):
            with database.write() as tx:
                tx.execute(look_alikes.delete().where(look_alikes.c.server_id == server_id))
                if twin:
                    tx.execute(look_alikes.insert(), {"server_id": server_id, "resembles": twin})
                having = sa.select(installs.c.device_id).where(installs.c.server_id == server_id)
                mark_due(tx, *tx.execute(having.distinct()).scalars())


def _assess(tx: Transaction, device_ids: list[str]) -> None:
    rules, reconciler, judge = current_rules(tx), Reconciler(tx), CachingJudge(PER_REPORT)
    theirs = installs.c.device_id.in_(device_ids)
    query = (
        sa.select(installs.c.id, installs.c.server_id, installs.c.device_id)
        .add_columns(servers.c.label, look_alikes.c.resembles)
        .join(servers, servers.c.id == installs.c.server_id)
        .outerjoin(look_alikes, look_alikes.c.server_id == installs.c.server_id)
        .where(theirs, installs.c.present == sa.true())
    )
    by_device = defaultdict(list)
    for row in tx.execute(query):
        by_device[row.device_id].append(row)
    # Only the team's rules read an install's whole record.
    pages = present_installs(tx, theirs, dependencies=False) if rules.rules else ()
    loaded = {row.id: tracked.install for page in pages for row, tracked in page}
    deferred = []
    for device_id, rows in by_device.items():
        labels = {row.id: row.label for row in rows}
        wanted = _across_servers(offers(tx, device_id), labels, judge)
        held = held_by_install(tx, [row.id for row in rows])
        if any(item.reason == UNJUDGED for items in held.values() for item in items):
            deferred.append(device_id)
        for row in rows:
            items = [
                *wanted[row.id],
                *_look_alike(row),
                *_team(row, loaded.get(row.id), rules, judge),
            ]
            ours = [item for item in held[row.id] if item.reason in REASONS]
            reconciler.settle(Subject(row.server_id, row.device_id, row.id), ours, items)
    reconciler.flush()
    for device_id in deferred:
        reassess_device(tx, device_id, judge)
    tx.execute(unassessed.delete().where(unassessed.c.device_id.in_(device_ids)))


def _across_servers(
    device: list[Offer], labels: dict[int, str], judge: CachingJudge
) -> dict[int, list[Evidence]]:
    outlines = {offer.id: judge.audit(offer.tool_lists).outline for offer in device}
    found: dict[int, list[Evidence]] = defaultdict(list)
    for group in sessions(device):
        named: dict[Any, int] = {labels[offer.id]: offer.id for offer in group}
        findings = across(
            group[0].client, {label: outlines[named[label]] for label in sorted(named)}
        )
        for finding in worst(item for item in findings if item.severity in ALERTING):
            its = named[finding.server]
            found[its].append(
                evidence_of(finding, labels[its], "tool-risk", "across-servers", "medium")
            )
    return found


def _look_alike(row: sa.Row[Any]) -> Iterator[Evidence]:
    if row.resembles:
        yield Evidence(
            kind="risky-access",
            reason="look-alike",
            severity="medium",
            summary=risk(Access("look-alike", row.resembles), row.label).summary,
            cause=f"look-alike {row.resembles}",
        )


def _team(
    row: sa.Row[Any], install: Install | None, rules: Rules, judge: CachingJudge
) -> Iterator[Evidence]:
    if install and install.enabled and rules.rules:
        on_tools = judge.audit(install.tool_lists, rules).report.findings
        on_access = [
            item for line in access_of(install) for item in rules.on_access(line, row.label)
        ]
        for kind, findings in (("tool-risk", on_tools), ("risky-access", on_access)):
            for finding in worst(item for item in findings if item.check.startswith("team:")):
                yield evidence_of(finding, row.label, kind, "team-rule", finding.severity)
