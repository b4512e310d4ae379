"""Approving: trust is bound to the fingerprints that the approver was shown."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.admin.review.compliance import require_terms_met
from roster_collector.admin.review.servers import full_digest, revise
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.fleet.alerts.reconciler import Reconciler, unresolved_alerts
from roster_collector.fleet.inventory.builds import builds_of
from roster_collector.fleet.inventory.installs import present_installs
from roster_collector.fleet.inventory.servers import load_servers
from roster_collector.rules.alert_kinds import URGENT, State
from roster_collector.rules.conditions import blocking
from roster_collector.rules.model import ANY_VERSION, Approval, Fingerprint, Server, Tracked
from roster_collector.rules.outliers import outliers
from roster_collector.rules.tools import members
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.core import evidence, installs, servers
from roster_collector.values import checked_reason, seconds_in

DEFAULT_DAYS = 90
BASELINE_STAGES = (30, 60, 90)
# Approving again keeps earlier fingerprints and tool digests, up to this many of the latest.
MAX_FINGERPRINTS = 500
MAX_TOOL_DIGESTS = 20


@dataclass(frozen=True)
class Approved:
    server: Server
    # What the fleet runs now, split by whether the approval covers it.
    covered: list[Fingerprint]
    left_out: list[Fingerprint]


@dataclass
class _Survey:
    """The server's installs, sorted into what can be approved and what cannot."""

    fingerprints: dict[Fingerprint, None] = field(default_factory=dict)
    versions: set[str] = field(default_factory=set)
    scripts: set[str] = field(default_factory=set)
    tools: set[tuple[str, str, str]] = field(default_factory=set)
    left_out: dict[Fingerprint, None] = field(default_factory=dict)
    doubtful_installs: list[int] = field(default_factory=list)

    def include(self, tracked: Tracked) -> None:
        if tracked.artifact:
            self.fingerprints[Fingerprint.of(tracked.artifact)] = None
            self.scripts.update(tracked.artifact.install_scripts)
        self.versions.update(filter(None, (tracked.version, tracked.pinned_version)))
        self.tools.update(
            (tools.source, name, tool.sha256)
            for tools in tracked.install.tool_lists
            for name, tool in members(tools).items()
        )


def newest_evidence(tx: Transaction) -> int:
    """Pass this as `seen` with a later decision, and it covers nothing that came in between."""
    return tx.execute(sa.select(sa.func.max(evidence.c.id))).scalar() or 0


def approve(
    tx: Transaction,
    actor: str,
    server: Server,
    reason: str,
    days: float = DEFAULT_DAYS,
    *,
    shown: Collection[str] | None = None,
    named: Collection[str] = (),
    seen: int | None = None,
    baseline: bool = False,
) -> Approved:
    """Approve what the fleet runs now, or only the build ids in `shown`.

    An outlier, or a package that fails its own manifest, is left out unless its digest is `named`.
    """
    if server.review.status(tx.now) == "blocked":
        raise CommandError(f"{server.label} is blocked; unblock it first.")
    if not baseline:
        require_terms_met(tx, server)
    reason, expires_at = checked_reason(reason), tx.now + seconds_in(days)
    digests = {full_digest(tx, server, text) for text in named}
    earlier = server.review.approval
    approval = Approval(
        reason=reason, by=actor, at=tx.now, expires_at=expires_at, baseline=baseline
    )
    if earlier:
        terms = {name: vars(approval)[name] for name in ("reason", "by", "at", "expires_at")}
        approval = replace(earlier, baseline=baseline, **terms)
    approval = replace(approval, named=tuple(sorted(digests.union(approval.named))))

    survey = _survey(tx, server, approval, shown, seen)
    for build in builds_of(tx, server.id):
        if build.sha256 in digests:
            survey.fingerprints[build.fingerprint] = None
    approval = _extended(approval, survey)
    covered = list(survey.fingerprints)
    log_decision(
        tx,
        actor,
        "baseline" if baseline else "approve",
        reason,
        server_id=server.id,
        expires_at=expires_at,
        fingerprints=[vars(fingerprint) for fingerprint in covered],
    )
    server = revise(tx, server, approval=approval)
    if not baseline:
        _answer_rug_pulls(tx, server, survey.doubtful_installs, seen)
    return Approved(
        server, covered, [item for item in survey.left_out if item not in survey.fingerprints]
    )


def accept_baseline(
    database: Database, actor: str, reason: str, stages: Collection[float] = BASELINE_STAGES
) -> Iterator[tuple[int, int]]:
    """Accept every unreviewed server for now, yielding (done, total) along the way.

    The most widely used expire first, so that the first stage of review covers the most laptops.
    Their `unpinned` and `ownerless` alerts sleep until then; anything graver stays open.
    """
    days = sorted(stages)
    for stage in days:
        seconds_in(stage)
    with database.read() as tx:
        query = sa.select(servers.c.id).where(
            servers.c.status == "unreviewed", servers.c.devices > 0
        )
        ids = tx.execute(query.order_by(servers.c.devices.desc(), servers.c.id)).scalars().all()
    for index, server_id in enumerate(ids):
        with database.write() as tx:
            server = load_servers(tx, [server_id])[server_id]
            if server.review.status(tx.now) == "unreviewed":
                stage = days[index * len(days) // len(ids)]
                approve(tx, actor, server, reason, stage, baseline=True)
                _snooze_chores(tx, server, tx.now + seconds_in(stage))
        yield index + 1, len(ids)


def _survey(
    tx: Transaction,
    server: Server,
    approval: Approval,
    shown: Collection[str] | None,
    seen: int | None,
) -> _Survey:
    odd = outliers(builds_of(tx, server.id))
    unseen = _unanswered(tx, server, seen, approval.baseline)
    survey = _Survey()
    for page in present_installs(tx, installs.c.server_id == server.id):
        for row, tracked in page:
            artifact, fingerprint = tracked.artifact, tracked.fingerprint
            doubtful = row.id in unseen or blocking(tracked, server.review.blocks) is not None
            if artifact and fingerprint and not approval.covers(artifact):
                build_id = fingerprint.build_id(server.id)
                suspect = build_id in odd or artifact.integrity == "modified"
                doubtful |= suspect and artifact.sha256 not in approval.named
                doubtful |= shown is not None and build_id not in shown
                if doubtful:
                    survey.left_out[fingerprint] = None
            if doubtful:
                survey.doubtful_installs.append(row.id)
            else:
                survey.include(tracked)
    return survey


def _unanswered(tx: Transaction, server: Server, seen: int | None, baseline: bool) -> set[int]:
    """Installs that changed after the approver looked. A baseline looks at no grave change."""
    if seen is None and not baseline:
        return set()
    alerts = unresolved_alerts(tx, [server.id])
    # An unreviewed server's `new` row stands still when its pin is edited or its tools arrive.
    kinds = ("rug-pull", "new") + (() if seen is None else ("config-drift", "tool-risk"))
    query = sa.select(evidence.c.install_id).where(
        evidence.c.alert_id.in_([alert.id for alert in alerts if alert.kind in kinds]),
        evidence.c.state != State.RESOLVED,
        evidence.c.severity.in_(URGENT) if seen is None else evidence.c.id > seen,
    )
    return set(tx.execute(query).scalars())


def _extended(approval: Approval, survey: _Survey) -> Approval:
    fingerprints = tuple(dict.fromkeys((*approval.fingerprints, *survey.fingerprints)))
    with_bytes = {fingerprint.version for fingerprint in (*fingerprints, *survey.left_out)}
    awaited = survey.versions.union(approval.awaited) - with_bytes - {ANY_VERSION}
    if not with_bytes:
        awaited.add(ANY_VERSION)
    tools: dict[str, dict[str, tuple[str, ...]]] = defaultdict(dict)
    tools.update({source: dict(named) for source, named in approval.tools.items()})
    for source, name, digest in sorted(survey.tools):
        known = dict.fromkeys((*tools[source].get(name, ()), digest))
        tools[source][name] = tuple(known)[-MAX_TOOL_DIGESTS:]
    return replace(
        approval,
        fingerprints=fingerprints[-max(MAX_FINGERPRINTS, len(survey.fingerprints)) :],
        versions=tuple(sorted(survey.versions.union(approval.versions))),
        awaited=tuple(sorted(awaited)),
        install_scripts=tuple(sorted(survey.scripts.union(approval.install_scripts))),
        tools=dict(tools),
    )


def _answer_rug_pulls(
    tx: Transaction, server: Server, doubtful_installs: list[int], seen: int | None
) -> None:
    # Written into the statement, since there may be more ids than a database takes parameters.
    doubtful: sa.BindParameter[Any] = sa.bindparam(None, doubtful_installs, literal_execute=True)
    answered = (
        evidence.c.install_id.not_in(doubtful),
        sa.true() if seen is None else evidence.c.id <= seen,
    )
    reconciler = Reconciler(tx)
    for alert in unresolved_alerts(tx, [server.id]):
        if alert.kind in ("rug-pull", "fleet-outlier"):
            reconciler.mark(alert, State.RESOLVED, *answered)
    reconciler.flush()


def _snooze_chores(tx: Transaction, server: Server, until: int) -> None:
    chores = (evidence.c.state == State.OPEN, evidence.c.reason.in_(("unpinned", "no-owner")))
    reconciler = Reconciler(tx)
    for alert in unresolved_alerts(tx, [server.id]):
        reconciler.mark(alert, State.SNOOZED, *chores, until=until)
    reconciler.flush()
