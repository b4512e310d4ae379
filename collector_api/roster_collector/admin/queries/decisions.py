"""The decision log."""

from dataclasses import dataclass

import sqlalchemy as sa

from roster_collector.admin.queries.search import matching, shown_as
from roster_collector.admin.queries.selection import Row, Selection, equal
from roster_collector.admin.queries.wording import ACTIONS
from roster_collector.fleet.inventory.identities import merged_into
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import decisions, devices, servers
from roster_collector.values import Document, iso

# These name accounts and tokens, which only admins see.
ACCESS_ACTIONS = (
    *("user-add", "user-remove", "user-password", "user-reset", "sign-in-link"),
    *("api-token-create", "api-token-revoke", "api-token-take", "token-create", "token-revoke"),
)
_LABELS = {words: decisions.c.action == action for action, words in ACTIONS.items()}


@dataclass(frozen=True, kw_only=True)
class DecisionFilter:
    search: str = ""
    server: str | None = None
    device: str | None = None
    with_access: bool = False


def select_decisions(tx: Transaction, wanted: DecisionFilter) -> Selection:
    """Newest first."""
    about = (servers.c.label, devices.c.hostname)
    told = (*decisions.c["actor", "action", "reason"], sa.cast(decisions.c.detail, sa.Text))
    query = (
        sa.select(decisions, *about)
        .outerjoin(servers, servers.c.id == decisions.c.server_id)
        .outerjoin(devices, devices.c.id == decisions.c.device_id)
        .where(*equal(decisions, device_id=wanted.device))
        .where(matching(wanted.search, *told, *about, also=lambda word: shown_as(word, _LABELS)))
    )
    if wanted.server:
        ids = [wanted.server, *tx.execute(merged_into(wanted.server)).scalars()]
        query = query.where(decisions.c.server_id.in_(ids))
    if not wanted.with_access:
        query = query.where(decisions.c.action.not_in(ACCESS_ACTIONS))
    return Selection(tx, query.order_by(decisions.c.id.desc()))


def decisions_on(tx: Transaction, alert: Row) -> Selection:
    # The server narrows it by an index.
    its = select_decisions(tx, DecisionFilter(server=alert.server_id or None)).query
    return Selection(tx, its.where(decisions.c.alert_id == alert.id))


def decision_document(row: Row) -> Document:
    times = {name: iso(row.detail[name]) for name in row.detail.keys() & {"expires_at", "until"}}
    return {
        "id": row.id,
        "at": iso(row.at),
        "actor": row.actor,
        "action": row.action,
        "server": row.server_id,
        "device": row.device_id,
        "alert": row.alert_id,
        "reason": row.reason,
        "detail": row.detail | times,
    }
