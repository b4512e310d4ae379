"""Queue a device for the background risk assessment, but only when that could find something."""

from collections.abc import Mapping

import sqlalchemy as sa

from roster_collector.fleet.inventory.risk_queue import mark_due
from roster_collector.store.database import Transaction
from roster_collector.store.prepared import Prepared
from roster_collector.store.tables.risk import look_alikes, team_rules

_SUSPECT = look_alikes.c.server_id.in_(sa.bindparam("servers", expanding=True))
_REASONS = Prepared(
    sa.union_all(sa.select(team_rules.c.sha256), sa.select(look_alikes.c.server_id).where(_SUSPECT))
)


def note_changes(tx: Transaction, device_id: str, touched: Mapping[str, bool]) -> None:
    """`touched` says of each server whose installs changed whether any of them has tools."""
    if touched and (any(touched.values()) or tx.run(_REASONS, servers=tuple(touched))):
        mark_due(tx, device_id)
