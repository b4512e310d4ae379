"""Give changes of code their verdict: as they are reported, and again as more is read."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from roster_collector.fleet.alerts.reconciler import (
    MAX_SUMMARY,
    Reconciler,
    Row,
    Subject,
    ask_alerts,
    held_by_install,
    unresolved_alerts,
)
from roster_collector.fleet.inventory import installs as stored
from roster_collector.fleet.inventory.readings import (
    as_approved,
    ask_held,
    held,
    known_of,
    own_reading,
    tools_of,
)
from roster_collector.fleet.inventory.reassess import settle_install
from roster_collector.fleet.inventory.risk_queue import mark_due
from roster_collector.fleet.inventory.servers import load_servers
from roster_collector.rules.alert_kinds import URGENT, State, rank
from roster_collector.rules.code_change import awaiting, code_change, explained_change, weighed
from roster_collector.rules.context import Context, Judge
from roster_collector.rules.matching import Remembered
from roster_collector.rules.model import Code, Detail, Evidence, Server, Tracked
from roster_collector.store.database import Transaction
from roster_collector.store.prepared import Prepared
from roster_collector.store.tables.core import builds, evidence, installs
from roster_collector.values import brief
from roster_inventory.codec import parse
from roster_inventory.records.reading import FROM_CODE

_OF_CODE = ("silent-upgrade", "same-version", "dependencies")
_ON_DEVICE = installs.c.device_id == sa.bindparam("device")
_SERVERS_WITH = Prepared(
    sa.select(builds.c.server_id)
    .where(builds.c.server_id.in_(sa.select(installs.c.server_id).where(_ON_DEVICE)))
    .where(builds.c.sha256 == sa.bindparam("digest"))
    .distinct()
)
_CITING = sa.select(evidence).where(
    evidence.c.kind == "rug-pull", evidence.c.detail.like(sa.bindparam("pattern"))
)
_OF_INSTALLS = Prepared(
    _CITING.where(evidence.c.install_id.in_(sa.bindparam("ids", expanding=True)))
)
_OF_ALERT = Prepared(
    _CITING.where(evidence.c.alert_id == sa.bindparam("alert"), evidence.c.state != State.RESOLVED)
)


def with_verdicts(
    tx: Transaction,
    device_id: str,
    before: Tracked | None,
    after: Tracked,
    events: list[Evidence],
    context: Context,
) -> tuple[Tracked, list[Evidence]]:
    """Add to the result of `tracking.advance` what has been read of the install's code."""
    old, new = before.install.artifact if before else None, after.artifact
    after = replace(after, last_read=before.last_read if before else None)
    weighable = [e for e in events if e.kind == "rug-pull" and e.reason in _OF_CODE]
    if new is None or (old and Code.of(old) == Code.of(new) and not weighable):
        return replace(after, upgrade=before.upgrade if before else None), events
    after = _with_tools(tx, device_id, replace(after, upgrade=None))
    whole = old and (old.dependencies_sha256 or not new.dependencies_sha256)
    if old and whole and own_reading(held(tx, old.sha256, device_id), Code.of(old)):
        after = replace(after, last_read=Code.of(old))
    change = code_change(before, after, context)
    if change is None or context.is_developer_of(after.install):
        return after, events
    if (approval := context.approval) and change.approved:
        if not weighable and approval.covers(new) and approval.covers_dependencies(new):
            return after, events
        if not change.approved.dependencies:
            approved = as_approved(tx, change.approved, approval.dependency_sets, device_id)
            change = replace(change, approved=approved)
    known = known_of(tx, change, device_id)
    if weighable:
        return after, [weighed(awaiting(e, change), known) if e in weighable else e for e in events]
    after = replace(after, upgrade=change)
    return after, [*events, *filter(None, [explained_change(after, context.server.label, known)])]


def servers_with(tx: Transaction, device_id: str, sha256: str) -> list[str]:
    """Those of a device's servers that have had these own files, on any laptop."""
    return [row.server_id for row in tx.run(_SERVERS_WITH, device=device_id, digest=sha256)]


def apply_reading(
    reconciler: Reconciler,
    device: sa.Row[Any],
    rows: Sequence[Remembered],
    sha256: str,
    judge: Judge,
) -> None:
    """Bring these of a laptop's installs, and their evidence, up to date with its reading."""
    tx, server_of = reconciler.tx, {row.id: row.server_id for row in rows}
    ids, server_ids = list(server_of), set(server_of.values())
    tx.ask(_OF_INSTALLS, ids=tuple(ids), pattern=f"%{sha256}%")
    stored.ask_tracked(tx, ids)
    ask_alerts(tx, server_ids, ids)
    ask_held(tx, sha256, device.id)
    servers = load_servers(tx, server_ids)
    # Also what a person has answered: they did not know what the code had gained.
    citing = tx.run_over(_OF_INSTALLS, "ids", ids, pattern=f"%{sha256}%")
    _weigh_again(reconciler, citing, server_of)
    reconciler.flush()
    tracked, holding = stored.load_tracked(tx, ids), held_by_install(tx, ids)
    retooled = {}
    for row in rows:
        before, subject = tracked[row.id], Subject(row.server_id, device.id, row.id)
        if item := _explained(tx, device.id, servers[row.server_id], before, sha256):
            reconciler.record(subject, holding[row.id], [item])
        if row.present and (after := _with_tools(tx, device.id, before)) != before:
            stored.set_tools(tx, row.id, after.install.tool_lists)
            retooled[subject] = after
    reconciler.flush()
    if not retooled:
        return
    # Tools that were read from code are approved with it, so no approval covers more or less.
    holding = held_by_install(tx, ids)
    for subject, after in retooled.items():
        context = Context(
            server=servers[subject.server_id],
            person=device.person,
            person_left=device.person_left,
            now=tx.now,
            judge=judge,
        )
        settle_install(reconciler, subject, holding[subject.install_id], after, context)
    reconciler.flush()
    mark_due(tx, device.id)


def rejudge(reconciler: Reconciler, server_ids: Collection[str], sha256: str = "") -> None:
    """Weigh again the unanswered changes of these servers, or those that involve one digest."""
    tx = reconciler.tx
    for alert in unresolved_alerts(tx, server_ids):
        if alert.kind == "rug-pull":
            rows = tx.run(_OF_ALERT, alert=alert.id, pattern=f"%{sha256}%")
            _weigh_again(reconciler, rows, {row.install_id: alert.server_id for row in rows})
    reconciler.flush()


def _weigh_again(reconciler: Reconciler, rows: Sequence[Row], server_of: dict[int, str]) -> None:
    # An answered row that was raised since has a successor, which speaks for it.
    rows = sorted(rows, key=lambda row: row.id)
    for row in {(row.install_id, row.cause): row for row in rows}.values():
        detail = parse(Detail, row.detail)
        if detail.code is None:
            continue
        fields = ("kind", "reason", "severity", "summary", "cause", "sticky", "digest", "version")
        was = Evidence(**{name: getattr(row, name) for name in fields}, detail=detail)
        item = weighed(was, known_of(reconciler.tx, detail.code, row.device_id))
        if (item.severity, brief(item.summary, MAX_SUMMARY)) == (row.severity, row.summary):
            continue
        if row.severity in URGENT and detail.gains and not item.news:
            continue
        worse = rank(item.severity, item.reason) < row.rank or not detail.gains
        reopens = bool(item.news) and worse
        if row.state != State.RESOLVED:
            reconciler.drop(server_of[row.install_id], row)
        elif not reopens:
            continue
        subject = Subject(server_of[row.install_id], row.device_id, row.install_id)
        reconciler.add(subject, item, like=None if reopens else row)


def _explained(
    tx: Transaction, device_id: str, server: Server, tracked: Tracked, sha256: str
) -> Evidence | None:
    change = tracked.upgrade
    if change and sha256 in [c.sha256 for c in (change.new, change.approved, change.old) if c]:
        return explained_change(tracked, server.label, known_of(tx, change, device_id))
    return None


def _with_tools(tx: Transaction, device_id: str, tracked: Tracked) -> Tracked:
    """Only this laptop's reading gives its tools. Until that comes, the last one stands."""
    artifact = tracked.artifact
    mine = artifact and own_reading(held(tx, artifact.sha256, device_id), Code.of(artifact))
    if not mine:
        return tracked
    lists = [each for each in tracked.install.tool_lists if each.source != FROM_CODE]
    if tools := tools_of(tx, mine.id):
        lists.append(replace(tools, source=FROM_CODE))
    return replace(tracked, install=replace(tracked.install, tool_lists=tuple(lists)))
