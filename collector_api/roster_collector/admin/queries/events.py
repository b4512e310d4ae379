"""What happened: the log of events, and one server's timeline."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from roster_collector.admin.queries.decisions import ACCESS_ACTIONS
from roster_collector.admin.queries.selection import Row, Selection, equal
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import alerts, builds, decisions, events
from roster_collector.values import Document, iso


@dataclass(frozen=True, kw_only=True)
class EventFilter:
    server: str | None = None
    device: str | None = None
    with_access: bool = False


def select_events(tx: Transaction, wanted: EventFilter) -> Selection:
    """Oldest first."""
    about = equal(events, server_id=wanted.server, device_id=wanted.device)
    if not wanted.with_access:
        action = events.c.data["action"].as_string()
        about = [*about, sa.or_(events.c.type != "decision", action.not_in(ACCESS_ACTIONS))]
    return Selection(tx, sa.select(events).where(*about).order_by(events.c.id))


def event_document(row: Row) -> Document:
    about = {"at": iso(row.at), "server": row.server_id, "device": row.device_id}
    return {name: getattr(row, name) for name in ("id", "type", "severity", "data")} | about


def select_timeline(tx: Transaction, server_id: str) -> Selection:
    """A server's builds, alerts and decisions, newest first."""

    def entries(table: sa.Table, order: int, what: Any, at: Any, *words: Any) -> sa.Select[Any]:
        names = ("subject", "text", "ref")
        told = (sa.cast(word, sa.Text).label(name) for word, name in zip(words, names, strict=True))
        return sa.select(
            at.label("at"),
            sa.literal(order).label("place"),
            sa.cast(what, sa.Text).label("what"),
            *told,
        ).where(table.c.server_id == server_id, at.is_not(None))

    alert = (alerts.c.kind, alerts.c.summary, alerts.c.id)
    build = (builds.c.version, builds.c.sha256, builds.c.id)
    decision = (decisions.c.actor, decisions.c.reason, decisions.c.id)
    merged = sa.union_all(
        entries(builds, 0, "build", builds.c.first_seen, *build),
        entries(alerts, 1, "opened", alerts.c.opened_at, *alert),
        entries(decisions, 2, decisions.c.action, decisions.c.at, *decision),
        entries(alerts, 3, "resolved", alerts.c.resolved_at, *alert),
    ).subquery()
    order = (merged.c.at.desc(), merged.c.place.desc(), merged.c.ref.desc())
    return Selection(tx, sa.select(merged).order_by(*order))
