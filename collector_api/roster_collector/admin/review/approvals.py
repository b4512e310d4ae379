"""Approving: trust is bound to the bytes that the approver was shown."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.admin.review.compliance import require_terms_met
from roster_collector.admin.review.doubts import (
    ANSWERABLE,
    Doubt,
    compare_dependencies,
    doubts_of,
    matching_digests,
    unknown_digest,
)
from roster_collector.admin.review.servers import revise
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.fleet.alerts.reconciler import Reconciler, Row, unresolved_alerts
from roster_collector.fleet.inventory.builds import builds_of
from roster_collector.fleet.inventory.installs import present_installs
from roster_collector.rules.alert_kinds import URGENT, State
from roster_collector.rules.coverage import blocking, including, parts
from roster_collector.rules.model import LOOK_ALIKE, Approval, Fingerprint, Server, Tracked
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import evidence, installs
from roster_collector.values import checked_reason, seconds_in

DEFAULT_DAYS = 90


@dataclass(frozen=True)
class Approved:
    server: Server
    # None if all that the fleet has was left out, and so nothing was approved.
    expires_at: int | None
    # What the fleet runs now, split by whether the approval covers it.
    covered: list[Fingerprint]
    left_out: list[Fingerprint]
    # What waits to be named by its digest, and the other grave alerts that are still open.
    left_open: list[Doubt]
    other_alerts: list[Row]


@dataclass
class _Survey:
    """Sorts the server's installs into those that can be approved and those that cannot."""

    server: Server
    doubted: Collection[str]
    unseen: Collection[int]
    shown: Collection[str] | None
    # Whether the server as a whole is in doubt.
    barred: bool
    covered: dict[Fingerprint, None] = field(default_factory=dict)
    left_out: dict[Fingerprint, None] = field(default_factory=dict)
    left_installs: list[int] = field(default_factory=list)
    waiting: set[str] = field(default_factory=set)
    taken: int = 0

    def approvable(self, tx: Transaction) -> Iterator[Tracked]:
        for row, tracked in _installs(tx, self.server):
            lacking = list(parts(tracked, self.server.review.approval))
            self.waiting.update(part.digest for part in lacking)
            fingerprint = tracked.fingerprint
            is_hidden = self.shown is not None and any(
                part.what == "code" and fingerprint.build_id(self.server.id) not in self.shown
                for part in lacking
                if fingerprint
            )
            if (
                self.barred
                or is_hidden
                or row.id in self.unseen
                or blocking(tracked, self.server.blocks)
                or any(part.digest in self.doubted for part in lacking)
            ):
                self.left_installs.append(row.id)
                self.left_out.update({fingerprint: None} if fingerprint else {})
            else:
                self.taken += 1
                self.covered.update({fingerprint: None} if fingerprint else {})
                yield tracked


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
    versions: Collection[str] = (),
) -> Approved:
    """Approve what the fleet runs now, or only the build ids in `shown`.

    Whatever is in doubt is left out, and its evidence stays open, unless its digest is `named`.
    `versions` may be pinned although no laptop has them. That approves none of their bytes.
    """
    if server.review.status(tx.now) == "blocked":
        raise CommandError(f"{server.label} is blocked; unblock it first.")
    if not baseline:
        require_terms_met(tx, server)
    given: dict[str, Any] = {"reason": checked_reason(reason), "by": actor, "at": tx.now}
    given |= {"expires_at": tx.now + seconds_in(days), "baseline": baseline}
    digests, builds = _named(tx, server, named)
    unseen, suspect = _unseen(tx, server, seen), compare_dependencies(tx, server) - digests
    doubts = {k: doubt for k, doubt in doubts_of(tx, server).items() if k not in digests}
    # Whoever names a build has looked at the package, and so at its name.
    barred = not builds and any(doubt.reason == LOOK_ALIKE for doubt in doubts.values())
    if shown is not None:
        shown = {*shown, *(build.build_id(server.id) for build in builds)}
    survey = _Survey(server, {*doubts, *suspect}, unseen, shown, barred)

    earlier = server.review.approval
    approval = replace(earlier, **given) if earlier else Approval(**given)
    approval = replace(approval, named=tuple(sorted(digests.union(approval.named))))
    approval = replace(approval, versions=(*approval.versions, *versions))
    approval = including(approval, survey.approvable(tx), builds)
    covered = list(dict.fromkeys((*survey.covered, *builds)))
    is_given = not barred and bool(survey.taken or digests or versions or not survey.left_installs)
    if is_given:
        log_decision(
            tx,
            actor,
            "baseline" if baseline else "approve",
            approval.reason,
            server_id=server.id,
            expires_at=approval.expires_at,
            fingerprints=[vars(fingerprint) for fingerprint in covered],
            named=sorted(digests),
        )
        server = revise(tx, server, approval=approval)
        if not baseline:
            _answer(tx, server, digests, survey.left_installs, seen)
    left_open = [d for d in doubts_of(tx, server).values() if d.alert or d.digest in survey.waiting]
    return Approved(
        server,
        approval.expires_at if is_given else None,
        covered if is_given else [],
        [item for item in survey.left_out if item not in approval.fingerprints],
        left_open,
        [
            alert
            for alert in unresolved_alerts(tx, [server.id])
            if alert.state == "open" and alert.severity in URGENT and alert.kind not in ANSWERABLE
        ],
    )


def _installs(tx: Transaction, server: Server) -> Iterator[tuple[Row, Tracked]]:
    return (one for page in present_installs(tx, installs.c.server_id == server.id) for one in page)


def _named(
    tx: Transaction, server: Server, texts: Collection[str]
) -> tuple[set[str], list[Fingerprint]]:
    """The digests in full, and the builds among them."""
    found = matching_digests(tx, server, texts)
    for text in texts:
        if text not in found:
            raise unknown_digest(text, server.label)
    digests = set(found.values())
    builds = [b.fingerprint for b in builds_of(tx, server.id) if b.sha256 in digests]
    for build in builds:
        if server.review.is_blocked(build.version, build.sha256):
            raise CommandError(f"{server.label} {build} is blocked; lift the block first.")
    return digests, builds


def _unseen(tx: Transaction, server: Server, seen: int | None) -> set[int]:
    """The installs that changed after the approver looked."""
    if seen is None:
        return set()
    kinds = (*ANSWERABLE, "new", "approval-expired", "config-drift", "tool-risk")
    query = sa.select(evidence.c.install_id).where(
        evidence.c.alert_id.in_(
            [alert.id for alert in unresolved_alerts(tx, [server.id]) if alert.kind in kinds]
        ),
        evidence.c.state != State.RESOLVED,
        evidence.c.id > seen,
    )
    return set(tx.execute(query).scalars())


def _answer(
    tx: Transaction, server: Server, named: set[str], left_installs: list[int], seen: int | None
) -> None:
    """Close the grave evidence that was named, and the mild evidence of what was not left out."""
    builds = builds_of(tx, server.id)
    blocked = [b.sha256 for b in builds if server.review.is_blocked(b.version, b.sha256)]
    # Written into the statement, since there may be more than a database takes parameters.
    left: sa.BindParameter[Any] = sa.bindparam(None, left_installs, literal_execute=True)
    barred: sa.BindParameter[Any] = sa.bindparam(None, blocked, literal_execute=True)
    mild = evidence.c.severity.not_in(URGENT) & evidence.c.install_id.not_in(left)
    answered = (
        evidence.c.digest.in_(named) | (mild & evidence.c.digest.not_in(barred)),
        sa.true() if seen is None else evidence.c.id <= seen,
    )
    reconciler = Reconciler(tx)
    for alert in unresolved_alerts(tx, [server.id]):
        if alert.kind in ANSWERABLE:
            reconciler.mark(alert, State.RESOLVED, *answered)
        elif alert.kind == "risky-access":
            # An approval is given only if this was answered. The assessment then takes it back.
            reconciler.mark(alert, State.ACKNOWLEDGED, evidence.c.reason == LOOK_ALIKE)
    reconciler.flush()
