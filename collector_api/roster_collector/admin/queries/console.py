"""The queries that more than one page asks."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from roster_collector.rules.alert_kinds import URGENT, State
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import alerts, devices, evidence, installs, leavers, servers

Row = sa.Row[Any]

# One grave row often heads hundreds of routine ones. The index alone answers this.
_AS_GRAVE = sa.select(sa.func.count()).where(
    evidence.c.alert_id == alerts.c.id,
    evidence.c.state == State.OPEN,
    evidence.c.rank == alerts.c.rank,
)
_IS_URGENT = (alerts.c.state == "open") & alerts.c.severity.in_(URGENT)
ALERTS = (
    sa.select(alerts, servers.c.label, servers.c.owner, leavers.c.left_at.label("owner_left"))
    .add_columns(sa.case((_IS_URGENT, _AS_GRAVE.scalar_subquery())).label("as_grave"))
    .outerjoin(servers, servers.c.id == alerts.c.server_id)
    .outerjoin(leavers, leavers.c.email == servers.c.owner)
    .order_by(alerts.c.rank, alerts.c.updated_at.desc(), alerts.c.id)
)
SERVERS = sa.select(servers).order_by(servers.c.devices.desc(), servers.c.label, servers.c.id)
DEVICES = sa.select(devices).order_by(devices.c.hostname, devices.c.id)


def tally(tx: Transaction, column: sa.ColumnElement[Any], *where: Any) -> dict[Any, int]:
    query = sa.select(column.label("value"), sa.func.count().label("number")).where(*where)
    return {row.value: row.number for row in tx.execute(query.group_by(column))}


def count(tx: Transaction, table: sa.FromClause, *where: Any) -> int:
    return int(tx.execute(sa.select(sa.func.count()).select_from(table).where(*where)).scalar_one())


def open_alerts_of(tx: Transaction, rows: Iterable[Row]) -> dict[str, list[Row]]:
    """The open alerts of these servers, worst first."""
    query = sa.select(alerts).where(alerts.c.server_id.in_([row.id for row in rows]))
    found, order = defaultdict(list), (alerts.c.rank, alerts.c.kind)
    for alert in tx.execute(query.where(alerts.c.resolved_at.is_(None)).order_by(*order)):
        if alert.state == "open":
            found[alert.server_id].append(alert)
    return found


def servers_of(emails: list[str]) -> sa.Select[Any]:
    """The servers that the person with these addresses owns, or has on a laptop."""
    laptops = sa.select(devices.c.id).where(devices.c.person.in_(emails))
    installed = sa.select(installs.c.server_id).where(
        installs.c.device_id.in_(laptops), installs.c.present
    )
    return SERVERS.where(servers.c.owner.in_(emails) | servers.c.id.in_(installed))
