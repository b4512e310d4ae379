"""What an ordinary approval does not cover: a person names each of these by its digest."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.fleet.alerts.reconciler import Reconciler, Subject
from roster_collector.fleet.inventory.builds import builds_of
from roster_collector.fleet.inventory.installs import present_installs
from roster_collector.fleet.inventory.schemes import known_name
from roster_collector.rules import dependencies
from roster_collector.rules.alert_kinds import URGENT, State
from roster_collector.rules.coverage import blocking
from roster_collector.rules.model import LOOK_ALIKE, Server
from roster_collector.rules.outliers import disputed
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import alerts, evidence, installs
from roster_collector.values import brief
from roster_inventory.coverage import why_unread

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
    found |= {doubt.digest: doubt for doubt in _unread(tx, server) if doubt.digest not in approved}
    for row in tx.execute(_grave(server)):
        if row.alert or row.digest not in approved:
            found[row.digest] = Doubt(**row._asdict(), blocked=row.digest in blocked)
    return found


def _unread(tx: Transaction, server: Server) -> Iterator[Doubt]:
    """Code that cannot be read since the approval may be anything."""
    which = sa.and_(
        installs.c.server_id == server.id,
        installs.c.unapproved == sa.true(),
        # Only so that a rollout's thousands of other installs are not parsed.
        installs.c.tracked.contains('"unread":'),
    )
    for _, tracked in chain.from_iterable(present_installs(tx, which)):
        if tracked.unread:
            why = brief(why_unread(tracked.install), 200)
            summary = f"A laptop has code of {server.label} that cannot be read: {why}."
            yield Doubt(digest=tracked.unread, reason="unread", summary=summary)


def compare_dependencies(tx: Transaction, server: Server) -> set[str]:
    """Raise evidence where laptops disagree on a dependency, and return the digests in dispute.

    A report never reads other laptops' dependencies, so here is where that comes to light.
    """
    approval, its = server.review.approval, installs.c.server_id == server.id
    known = approval.dependencies if approval else {}
    digests: dict[str, set[str]] = defaultdict(set, {k: set(v) for k, v in known.items()})
    one_of_each = (
        sa.select(sa.func.min(installs.c.id))
        .where(its, installs.c.present == sa.true(), installs.c.dependency_list_id.is_not(None))
        .group_by(installs.c.dependency_list_id, installs.c.build_id)
    )
    ids: sa.BindParameter[Any] = sa.bindparam(
        None, tx.execute(one_of_each).scalars().all(), literal_execute=True
    )
    for _, tracked in chain.from_iterable(present_installs(tx, installs.c.id.in_(ids))):
        if tracked.artifact and not blocking(tracked, server.blocks):
            for release, digest in dependencies.published(tracked.artifact):
                digests[release].add(digest)
    rivals = {k for k, found in digests.items() if len(found) > 1 and found != {*known.get(k, ())}}
    if not rivals:
        return set()
    reconciler, told, found = Reconciler(tx), doubts_of(tx, server), set()
    for row, tracked in chain.from_iterable(present_installs(tx, its)):
        artifact = tracked.artifact
        if artifact is None or (approval and approval.covers_dependencies(artifact)):
            continue
        odd = {k for k, one in dependencies.published(artifact) if one not in known.get(k, ())}
        if item := dependencies.disputed(server, artifact, rivals & odd):
            found.add(item.digest)
            if item.digest not in told:
                reconciler.add(Subject(server.id, row.device_id, row.id), item)
    reconciler.flush()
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
    # Only ids are grouped, since one rollout may have a row on every laptop.
    each = (
        sa.select(
            sa.func.min(evidence.c.id).label("first"),
            sa.func.min(sa.case((waits, evidence.c.alert_id))).label("alert"),
        )
        .where(evidence.c.alert_id.in_(its), event | (waits & (evidence.c.reason == LOOK_ALIKE)))
        .group_by(evidence.c.digest)
        .subquery()
    )
    told = sa.select(evidence.c.digest, evidence.c.reason, evidence.c.summary, each.c.alert)
    return told.join_from(each, evidence, evidence.c.id == each.c.first)
