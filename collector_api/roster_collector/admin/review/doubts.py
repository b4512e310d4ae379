"""What an ordinary approval does not cover: a person names each of these by its digest."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.fleet.inventory.builds import builds_of
from roster_collector.fleet.inventory.schemes import known_name
from roster_collector.rules.alert_kinds import URGENT, State
from roster_collector.rules.model import LOOK_ALIKE, Server
from roster_collector.rules.outliers import disputed
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import alerts, evidence

# The kinds of alert that an approval can answer.
ANSWERABLE = ("rug-pull", "fleet-outlier")
MIN_DIGITS = 8


@dataclass(frozen=True, kw_only=True)
class Doubt:
    digest: str
    reason: str
    summary: str
    # The alert in which it waits. None if it was acknowledged, or never had one.
    alert: int | None = None
    blocked: bool = False


def doubts_of(tx: Transaction, server: Server) -> dict[str, Doubt]:
    """By digest. Acknowledging approves nothing, so what was acknowledged is still in doubt."""
    review, builds = server.review, builds_of(tx, server.id)
    approved = review.approval.digests if review.approval else set()
    blocked = {b.sha256 for b in builds if review.is_blocked(b.version, b.sha256)}
    unsound = {
        "disputed": (disputed(builds, review), "has other bytes too under the same version"),
        "modified": ([b for b in builds if b.modified], "does not match its own manifest"),
    }
    found = {
        build.sha256: Doubt(
            digest=build.sha256,
            reason=reason,
            summary=f"{server.label} {build.fingerprint} {words}.",
            blocked=build.sha256 in blocked,
        )
        for reason, (which, words) in unsound.items()
        for build in which
        if build.sha256 not in approved
    }
    for row in tx.execute(_grave(server)):
        if row.alert or row.digest not in approved:
            found[row.digest] = Doubt(**row._asdict(), blocked=row.digest in blocked)
    return found


def matching_digests(tx: Transaction, server: Server, texts: Collection[str]) -> dict[str, str]:
    """Each typed digest that is one of this server's builds or doubts, in full."""
    if not texts:
        return {}
    known = {*doubts_of(tx, server), *(build.sha256 for build in builds_of(tx, server.id))}
    found = {}
    for text in texts:
        start = text.strip().lower().removeprefix("sha256:")
        start = known_name(tx, server.id, start) if len(start) == 64 else start
        fitting = [digest for digest in known if digest.startswith(start)]
        if not re.fullmatch(rf"[0-9a-f]{{{MIN_DIGITS},}}", start) or len(fitting) > 1:
            raise unknown_digest(text, server.label)
        if fitting:
            found[text] = fitting[0]
    return found


def unknown_digest(text: str, whose: str) -> CommandError:
    return CommandError(
        f"{text[:80]!r} is not one digest of {whose}; give its first {MIN_DIGITS} digits or more."
    )


def _grave(server: Server) -> sa.Select[tuple[str, str, str, int | None]]:
    its = sa.select(alerts.c.id).where(
        alerts.c.server_id == server.id, alerts.c.kind.in_((*ANSWERABLE, "risky-access"))
    )
    waits = evidence.c.state < State.ACKNOWLEDGED
    event = evidence.c.kind.in_(ANSWERABLE) & evidence.c.severity.in_(URGENT)
    return (
        sa.select(
            evidence.c.digest,
            sa.func.min(evidence.c.reason).label("reason"),
            sa.func.min(evidence.c.summary).label("summary"),
            sa.func.min(sa.case((waits, evidence.c.alert_id))).label("alert"),
        )
        .where(evidence.c.alert_id.in_(its), event | (waits & (evidence.c.reason == LOOK_ALIKE)))
        .group_by(evidence.c.digest)
    )
