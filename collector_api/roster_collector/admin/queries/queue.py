"""The queue: one row for each server on which something waits for the lead.

It reads alerts, requests and servers, so its cost does not grow with the number of laptops.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.admin.queries.alerts import GRAVITY, TIERS
from roster_collector.admin.queries.owners import HANDED_OVER
from roster_collector.admin.queries.requests import REQUESTED
from roster_collector.admin.queries.routine import ON_LAPTOPS
from roster_collector.admin.queries.search import containing, shown_as
from roster_collector.admin.queries.selection import Condition, Row, Selection
from roster_collector.admin.queries.servers import server_matching, suggested_owner
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import alerts, servers
from roster_collector.store.tables.owners import requests
from roster_collector.values import Document, brief
from roster_inventory.records.fields import SEVERITIES, Severity

Action = Literal["review", "answer", "own", "accept", "read"]
ACTIONS: dict[Action, str] = {
    "review": "Review",
    "answer": "Answer the request",
    "own": "Set the owner",
    "accept": "Accept the release",
    "read": "Open the alert",
}
# What a decision on the server's own page settles.
_REVIEWED = ("new", "rug-pull", "release", "fleet-outlier", "approval-expired", "tool-risk")
_WORST_FIRST = SEVERITIES[::-1]
_MEDIUM = _WORST_FIRST.index("medium") * TIERS
# Someone waits for an answer, and unapproved code is running: both go before the chores.
_REQUEST = _CHANGED = _MEDIUM + 1
_HANDED_OVER = _MEDIUM + 2
# An acknowledged change is not an approved one. One that is snoozed or open has its alert.
_IS_CHANGED = (servers.c.status == "changed") & servers.c.id.not_in(
    sa.select(alerts.c.server_id).where(
        alerts.c.state.in_(("open", "snoozed")), alerts.c.kind.in_(_REVIEWED)
    )
)
_IS_HANDED_OVER = HANDED_OVER & servers.c.id.not_in(
    sa.select(alerts.c.server_id).where(
        alerts.c.state.in_(("snoozed", "acknowledged")), alerts.c.kind == "ownerless"
    )
)


def _waiting() -> sa.Subquery:
    def of_servers(gravity: int, which: sa.ColumnElement[bool]) -> sa.Select[str, int]:
        return sa.select(servers.c.id, sa.literal(gravity)).where(which)

    each = sa.union_all(
        sa.select(alerts.c.server_id, GRAVITY.label("gravity")).where(alerts.c.state == "open"),
        of_servers(_REQUEST, servers.c.id.in_(REQUESTED)),
        of_servers(_CHANGED, _IS_CHANGED),
        of_servers(_HANDED_OVER, _IS_HANDED_OVER),
    ).subquery()
    worst = sa.func.min(each.c.gravity).label("gravity")
    return sa.select(each.c.server_id, worst).group_by(each.c.server_id).subquery()


_WAITING = _waiting()
_ORDER = (_WAITING.c.gravity, -servers.c.devices, servers.c.label, servers.c.id)


@dataclass(frozen=True)
class _Item:
    gravity: int
    kind: str
    summary: str
    action: Action
    alert: int | None = None


def select_queue(tx: Transaction, search: str = "", after: str = "") -> Selection:
    """The worst first, and then the most used. `after` is a row's `place`."""
    query = (
        sa.select(*servers.c["id", "label", "status", "owner", "devices"], _WAITING.c.gravity)
        .add_columns(_IS_CHANGED.label("is_changed"), _IS_HANDED_OVER.label("is_handed_over"))
        .join_from(servers, _WAITING, _WAITING.c.server_id == servers.c.id)
        .where(server_matching(search, _waits_for))
    )
    if after:
        if not (found := re.fullmatch(r"([0-9a-f]{2})([0-9a-f]{7})([0-9a-f]{1,23})", after)):
            raise CommandError("that is no place in the queue; start from its top.")
        label = tx.execute(sa.select(servers.c.label).where(servers.c.id == found[3])).scalar()
        place = (int(found[1], 16), -int(found[2], 16), label or "", found[3])
        query = query.where(sa.tuple_(*_ORDER) > place)
    return Selection(tx, query.order_by(*_ORDER))


def _waits_for(word: str) -> Condition:
    """What a row shows beyond its server. No laptop need have a server that someone asks for."""
    labels: dict[str, Condition] = {
        name: _WAITING.c.gravity // TIERS == n for n, name in enumerate(_WORST_FIRST)
    }
    labels |= {"request": servers.c.id.in_(REQUESTED), "handed-over": _IS_HANDED_OVER}
    asked = REQUESTED.where(containing(word, *requests.c["person", "user", "reason"]))
    said = sa.select(alerts.c.server_id).where(
        alerts.c.state == "open", containing(word, alerts.c.summary)
    )
    return shown_as(word, labels) | servers.c.id.in_(sa.union_all(asked, said))


def next_in_queue(tx: Transaction, after: str) -> Document | None:
    """The row that follows. A server with more to settle comes again in its new place."""
    following = queue_documents(tx, select_queue(tx, after=after).rows(2))
    return next((row for row in following if not after.endswith(row["id"])), None)


def queue_documents(tx: Transaction, rows: Sequence[Row]) -> Iterator[Document]:
    items = _items(tx, rows)
    for row in rows:
        # Something may have been settled since the row was read.
        if not (waiting := sorted(items[row.id], key=lambda item: item.gravity)):
            continue
        action = waiting[0].action
        yield {
            "id": row.id,
            "label": row.label,
            "status": row.status,
            "owner": row.owner,
            "device_count": row.devices,
            "severity": _severity(waiting[0].gravity),
            "waiting": [
                {name: getattr(item, name) for name in ("kind", "summary", "alert")}
                | {"severity": _severity(item.gravity)}
                for item in waiting
            ],
            "action": action,
            "suggested_owner": suggested_owner(tx, row.id) if action == "own" else None,
            "place": f"{row.gravity:02x}{row.devices:07x}{row.id}",
        }


def _items(tx: Transaction, rows: Sequence[Row]) -> dict[str, list[_Item]]:
    """By server. Among equals, a review comes first, since it may end in a block."""
    ids, found = [row.id for row in rows], defaultdict[str, list[_Item]](list)
    asked = sa.select(requests).where(requests.c.server_id.in_(ids), requests.c.state == "open")
    for one in tx.execute(asked.order_by(requests.c.id)):
        summary = f"{one.person or one.user} asks for it: {brief(one.reason)}"
        found[one.server_id].append(_Item(_REQUEST, "request", summary, "answer"))
    raised = (
        sa.select(alerts, GRAVITY.label("gravity"), ON_LAPTOPS.label("is_routine"))
        .where(alerts.c.server_id.in_(ids), alerts.c.resolved_at.is_(None))
        .order_by(alerts.c.rank, alerts.c.kind.not_in(_REVIEWED), alerts.c.kind)
    )
    for one in tx.execute(raised):
        if one.state == "open":
            found[one.server_id].append(
                _Item(one.gravity, one.kind, one.summary, _action(one), one.id)
            )
    for row in rows:
        if row.is_changed:
            summary = "A laptop has code or tools that the approval does not cover."
            found[row.id].append(_Item(_CHANGED, "changed", summary, "review"))
        if row.is_handed_over:
            summary = "Its users were asked to own it, and nobody did."
            found[row.id].append(_Item(_HANDED_OVER, "handed-over", summary, "own"))
    return found


def _action(alert: Row) -> Action:
    if alert.is_routine:
        return "accept"
    if alert.reason in ("no-owner", "owner-left"):
        return "own"
    return "review" if alert.kind in _REVIEWED else "read"


def _severity(gravity: int) -> Severity:
    return _WORST_FIRST[gravity // TIERS]
