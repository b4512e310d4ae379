"""Day one: accept what is already in use, and review it in stages."""

from collections.abc import Collection, Iterator

import sqlalchemy as sa

from roster_collector.admin.queries.servers import ONLY_CLONED
from roster_collector.admin.review.approvals import approve, newest_evidence
from roster_collector.fleet.alerts.reconciler import Reconciler, unresolved_alerts
from roster_collector.fleet.inventory.servers import load_servers
from roster_collector.rules.alert_kinds import State
from roster_collector.rules.model import Server
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.core import evidence, servers
from roster_collector.values import seconds_in

BASELINE_STAGES = (30, 60, 90)


def accept_baseline(
    database: Database,
    actor: str,
    reason: str,
    stages: Collection[float] = BASELINE_STAGES,
    seen: int | None = None,
) -> Iterator[tuple[int, int]]:
    """Accept the unreviewed servers for now, yielding how many are accepted and how many are left.

    The most widely used expire first, so that the first stage of review covers the most laptops.
    Their `unpinned` and `ownerless` alerts sleep until then; anything graver stays open. What
    came after `seen`, or is in doubt, stays unreviewed.
    """
    days = sorted(stages)
    for stage in days:
        seconds_in(stage)
    with database.read() as tx:
        seen = newest_evidence(tx) if seen is None else seen
        query = sa.select(servers.c.id).where(
            servers.c.status == "unreviewed", servers.c.devices > 0, ~ONLY_CLONED
        )
        ids = tx.execute(query.order_by(servers.c.devices.desc(), servers.c.id)).scalars().all()
    accepted = 0
    for index, server_id in enumerate(ids):
        with database.write() as tx:
            server = load_servers(tx, [server_id])[server_id]
            if server.review.status(tx.now) == "unreviewed":
                stage = days[index * len(days) // len(ids)]
                result = approve(tx, actor, server, reason, stage, seen=seen, baseline=True)
                if result.expires_at:
                    accepted += 1
                    _snooze_chores(tx, server, result.expires_at)
        yield accepted, len(ids) - index - 1


def _snooze_chores(tx: Transaction, server: Server, until: int) -> None:
    chores = (evidence.c.state == State.OPEN, evidence.c.reason.in_(("unpinned", "no-owner")))
    reconciler = Reconciler(tx)
    for alert in unresolved_alerts(tx, [server.id]):
        reconciler.mark(alert, State.SNOOZED, *chores, until=until)
    reconciler.flush()
