"""Accepting routine releases: changes in which nothing new was found.

It widens the approval to exactly the code that was listed, and leaves its expiry alone.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.admin.queries.routine import ROUTINE_REASONS, routine_server_ids
from roster_collector.admin.review.compliance import require_terms_met
from roster_collector.admin.review.doubts import doubts_of
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.fleet.alerts.reconciler import Reconciler, Row, unresolved_alerts
from roster_collector.fleet.inventory.approving import widen
from roster_collector.fleet.inventory.installs import load_tracked
from roster_collector.fleet.inventory.releases import is_published, releases_of, standings_of
from roster_collector.fleet.inventory.servers import load_servers
from roster_collector.fleet.jobs.clock import read_clock
from roster_collector.rules.alert_kinds import URGENT, State
from roster_collector.rules.coverage import blocking
from roster_collector.rules.dependencies import published
from roster_collector.rules.model import Code, CodeChange, Detail, Server, Tracked
from roster_collector.store import settings
from roster_collector.store.database import MAX_IN, Database, Transaction
from roster_collector.store.tables.core import evidence
from roster_collector.store.tables.registries import routine_rule
from roster_collector.values import Document, checked_reason
from roster_inventory.codec import parse
from roster_inventory.records.code import Dependency

RULE = "routine-release rule"
DEFAULT_REASON = "Routine release: nothing new found."
MAX_WAIT_HOURS = 24 * 90

Waiting = tuple[Row, CodeChange, Tracked]


def waiting_changes(
    tx: Transaction, server: Server, severities: Collection[str]
) -> Iterator[Waiting]:
    """Each open change of code, with its install as that is now."""
    query = sa.select(evidence).where(
        evidence.c.alert_id.in_([alert.id for alert in unresolved_alerts(tx, [server.id])]),
        evidence.c.state == State.OPEN,
        evidence.c.reason.in_(ROUTINE_REASONS),
        evidence.c.severity.in_(severities),
    )
    rows = tx.execute(query.order_by(evidence.c.id)).all()
    for start in range(0, len(rows), MAX_IN):
        page = rows[start : start + MAX_IN]
        tracked = load_tracked(tx, {row.install_id for row in page})
        for row in page:
            change = parse(Detail, row.detail or "{}").code
            if change and row.install_id in tracked:
                yield row, change, tracked[row.install_id]


def new_dependencies(server: Server, tracked: Tracked) -> list[Dependency]:
    approval, artifact = server.review.approval, tracked.artifact
    if artifact is None or (approval and approval.covers_dependencies(artifact)):
        return []
    known = {one for each in approval.dependencies.values() for one in each} if approval else set()
    return [each for each in artifact.dependencies if each.sha256 not in known]


def accept(
    tx: Transaction, actor: str, server: Server, reason: str = "", *, seen: int | None = None
) -> list[str]:
    """Returns the versions. Nothing that came after `seen` is covered."""
    found = [w for w in waiting_changes(tx, server, ["low"]) if seen is None or w[0].id <= seen]
    return _accept(tx, actor, server, checked_reason(reason or DEFAULT_REASON), found)


def _accept(
    tx: Transaction, actor: str, server: Server, reason: str, found: list[Waiting]
) -> list[str]:
    if not found or not routine_server_ids(tx, server.id):
        raise CommandError(f"{server.label} has no routine release now; see its page.")
    if server.review.approval and not server.review.approval.baseline:
        require_terms_met(tx, server)
    # An install that has moved on since has a later row, which speaks for what it has now.
    taken = [t for _, change, t in found if t.artifact and Code.of(t.artifact) == change.new]
    if _is_in_doubt(tx, server, taken):
        raise CommandError(f"{server.label} is blocked or in doubt; decide on it by itself.")
    # The list shows code, and neither tools nor launchers.
    code = [
        replace(t, install=replace(t.install, tool_lists=()), pulled=(), swapped={}) for t in taken
    ]
    versions = sorted({row.version for row, _, _ in found})
    if widen(tx, actor, "accept", server, reason, code) is server:
        log_decision(tx, actor, "accept", reason, server_id=server.id, versions=versions)
    reconciler, ids = Reconciler(tx), [row.id for row, _, _ in found]
    alert = next(a for a in unresolved_alerts(tx, [server.id]) if a.kind == "rug-pull")
    for start in range(0, len(ids), MAX_IN):
        reconciler.mark(alert, State.RESOLVED, evidence.c.id.in_(ids[start : start + MAX_IN]))
    reconciler.flush()
    return versions


def _is_in_doubt(tx: Transaction, server: Server, taken: list[Tracked]) -> bool:
    doubts, approval = doubts_of(tx, server), server.review.approval
    known = approval.dependencies if approval else {}
    # One name and version of a dependency is one set of bytes.
    added = defaultdict(set)
    for tracked in taken:
        artifact = tracked.artifact
        assert artifact is not None  # noqa: S101 - it was taken for its code
        digests = {artifact.sha256, artifact.dependencies_sha256}
        if blocking(tracked, server.review.blocks) or digests & doubts.keys():
            return True
        for name, digest in published(artifact):
            if digest not in known.get(name, ()):
                added[name].add(digest)
    return any(len(digests) > 1 or name in known for name, digests in added.items())


def set_rule(tx: Transaction, actor: str, wait_hours: float | None) -> None:
    """None turns the rule off."""
    if wait_hours is None:
        if settings.clear(tx, routine_rule):
            log_decision(tx, actor, "routine-rule-off")
        return
    if not 0 <= wait_hours <= MAX_WAIT_HOURS:
        raise CommandError(f"give a waiting time of 0 to {MAX_WAIT_HOURS} hours.")
    settings.save(tx, routine_rule, wait_seconds=round(wait_hours * 3600), set_by=actor)
    log_decision(tx, actor, "routine-rule-on", wait_hours=wait_hours)


def rule_document(tx: Transaction) -> Document:
    row = settings.load(tx, routine_rule)
    return {
        "enabled": row is not None,
        "wait_hours": row and row.wait_seconds / 3600,
        "set_by": row and row.set_by,
    }


def accept_by_rule(database: Database, checked: Collection[str]) -> None:
    """`checked` are the servers that their registry has just answered for."""
    with database.read() as tx:
        applies = settings.load(tx, routine_rule) and not read_clock(tx).has_leapt
        ids = routine_server_ids(tx) if applies else []
    for server_id in (each for each in ids if each in checked):
        with suppress(CommandError), database.write() as tx:
            rule, server = settings.load(tx, routine_rule), load_servers(tx, [server_id])[server_id]
            if rule and (ripe := list(_ripe(tx, server, tx.now - rule.wait_seconds))):
                reason = (
                    f"Nothing new found, the registry confirms the bytes, and "
                    f"{rule.wait_seconds / 3600:g} hours have passed. {rule.set_by} set the rule."
                )
                _accept(tx, RULE, server, reason, ripe)


def _ripe(tx: Transaction, server: Server, before: int) -> Iterator[Waiting]:
    alerts = unresolved_alerts(tx, [server.id])
    grave = any(a.severity in URGENT and a.kind != "release" for a in alerts)
    if grave or server.review.status(tx.now) not in ("approved", "baseline"):
        return
    standings, releases = standings_of(tx, server.id), releases_of(tx, server.id)
    found = list(waiting_changes(tx, server, ["low"]))
    confirmed: dict[Code, bool] = {}
    for row, change, tracked in found:
        build, artifact = tracked.fingerprint, tracked.artifact
        if build and artifact and row.seen_at <= before and change.new == Code.of(artifact):
            standing, release = (
                standings.get(build.build_id(server.id)),
                releases.get(build.version),
            )
            confirmed[change.new] = confirmed.get(change.new, True) and bool(
                (standing and standing.state == "confirmed")
                and release
                and not (release.problem or release.republished or release.dossier.deprecated)
                and all(
                    is_published(tx, d.name, d.sha256) for d in new_dependencies(server, tracked)
                )
            )
    # The wait runs from the first laptop to have the code. An accepted install's earlier changes,
    # which it has left behind, close with it.
    latest = {row.install_id: row.id for row, change, _ in found if confirmed.get(change.new)}
    for row, change, tracked in found:
        is_current = tracked.artifact and Code.of(tracked.artifact) == change.new
        if confirmed.get(change.new) or (not is_current and row.id < latest.get(row.install_id, 0)):
            yield row, change, tracked
