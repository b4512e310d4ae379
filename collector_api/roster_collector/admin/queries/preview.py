"""Whom enforcing each violation would have refused in the last week, by the logged calls."""

from collections import defaultdict

import sqlalchemy as sa

from roster_collector.admin.operations.retention import DAY
from roster_collector.store.database import Transaction
from roster_collector.store.tables.calls import calls
from roster_collector.store.tables.core import devices, servers
from roster_collector.values import Document, iso
from roster_inventory.records.policy import VIOLATIONS

DAYS = 7
MOST_LISTED = 1000


def preview(tx: Transaction, most: int = MOST_LISTED) -> list[Document]:
    """One item a violation. The counts are whole, and `who` lists the `most` that call most."""
    keys = calls.c["device_id", "user", "server_id", "violation", "also"]
    grouped = (
        sa.select(*keys, sa.func.sum(calls.c["count"]).label("calls"))
        .add_columns(sa.func.max(calls.c.at).label("at"), sa.func.max(calls.c.server).label("name"))
        .where(calls.c.at > tx.now - DAYS * DAY, calls.c.violation.is_not(None))
        .group_by(*keys)
        .subquery()
    )
    query = (
        sa.select(grouped, devices.c.hostname, devices.c.person, servers.c.label)
        .join(devices, devices.c.id == grouped.c.device_id)
        .outerjoin(servers, servers.c.id == grouped.c.server_id)
        .order_by(grouped.c.at)
    )
    found: dict[str, dict[tuple[str, ...], Document]] = defaultdict(dict)
    for row in tx.execute(query):
        for violation in {row.violation, *(row.also or "").split()}:
            key = row.device_id, row.user, row.server_id
            earlier = found[violation].get(key, {}).get("calls", 0)
            found[violation][key] = {
                "device": row.device_id,
                "hostname": row.hostname,
                "person": row.person,
                "user": row.user,
                "server": row.server_id,
                "server_name": row.label or row.name,
                "calls": earlier + int(row.calls),
                "last_at": iso(row.at),
            }
    return [_summary(name, list(found[name].values()), most) for name in VIOLATIONS]


def _summary(violation: str, who: list[Document], most: int) -> Document:
    return {
        "violation": violation,
        "calls": sum(each["calls"] for each in who),
        "people": len({each["person"] or (each["device"], each["user"]) for each in who}),
        "servers": len({each["server"] for each in who}),
        "who": sorted(who, key=lambda each: -each["calls"])[:most],
    }
