"""Servers with no owner: who was asked about each, and who answered."""

from typing import cast

import sqlalchemy as sa

from roster_collector.admin.queries.search import matching, shown_as
from roster_collector.admin.queries.selection import Row, Selection, equal
from roster_collector.admin.queries.servers import ONLY_CLONED, server_matching, suggested_owner
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import leavers, servers
from roster_collector.store.tables.owners import asks, recipients
from roster_collector.values import Document, iso

OWNERLESS = (
    (servers.c.devices > 0)
    & ~ONLY_CLONED
    & (servers.c.owner.is_(None) | servers.c.owner.in_(sa.select(leavers.c.email)))
)
# Joins an ask to its server, for as long as that has had no other owner.
THIS_TIME = (asks.c.server_id == servers.c.id) & (
    asks.c.former_owner == sa.func.coalesce(servers.c.owner, "")
)
WAITING = asks.c.answer.is_(None) & asks.c.handed_over_at.is_(None)
_ASKED = sa.exists().where(THIS_TIME).correlate(servers)
_HOPEFUL = sa.exists().where(THIS_TIME, asks.c.handed_over_at.is_(None)).correlate(servers)
# On servers: people were asked, and it has come to nothing.
HANDED_OVER = OWNERLESS & _ASKED & ~_HOPEFUL
_STATE = sa.case((_HOPEFUL, "asked"), (_ASKED, "handed-over"), else_="not-asked").label("state")
_TOLD = (servers.c.label, *asks.c["email", "named_by", "note"])
_ANSWERS = {
    "Took it": asks.c.answer == "took",
    "Named a colleague": asks.c.answer == "colleague",
    "Does not use it": asks.c.answer == "unused",
    "Removed it": asks.c.answer == "removed",
    "No answer yet": WAITING,
    "Never answered": asks.c.answer.is_(None) & asks.c.handed_over_at.is_not(None),
}


def select_ownerless(tx: Transaction, search: str = "") -> Selection:
    """Those that are the lead's to settle come first, and then the most used."""
    query = sa.select(*servers.c["id", "label", "devices"], _STATE)
    query = query.where(OWNERLESS, server_matching(search))
    return Selection(tx, query.order_by(_HOPEFUL, ~_ASKED, servers.c.devices.desc(), servers.c.id))


def ownerless_document(tx: Transaction, row: Row) -> Document:
    counts = sa.select(sa.func.count(), sa.func.count(asks.c.answer)).select_from(asks)
    its = counts.join(servers, THIS_TIME).where(servers.c.id == row.id)
    counted = cast(tuple[int, int], tx.execute(its).one())
    return {
        "id": row.id,
        "label": row.label,
        "device_count": row.devices,
        "state": row.state,
        "asked": counted[0],
        "answered": counted[1],
        "suggested": suggested_owner(tx, row.id),
    }


def select_asks(
    tx: Transaction, *, server: str | None = None, email: str | None = None, search: str = ""
) -> Selection:
    """Answers first. `is_open` says that the server still needs the owner that was asked for."""
    query = (
        sa.select(asks, *servers.c["label", "identity"], recipients.c.last_error)
        .add_columns((THIS_TIME & OWNERLESS).label("is_open"))
        .join(servers, servers.c.id == asks.c.server_id)
        .outerjoin(recipients, recipients.c.email == asks.c.email)
        .where(*equal(asks, server_id=server, email=email))
        .where(matching(search, *_TOLD, also=lambda word: shown_as(word, _ANSWERS)))
    )
    latest = sa.func.coalesce(asks.c.answered_at, asks.c.asked_at).desc()
    order = asks.c.answer.is_(None), latest, servers.c.label, *asks.primary_key
    return Selection(tx, query.order_by(*order))


def ask_document(row: Row) -> Document:
    waiting = "no-answer" if row.handed_over_at else "waiting" if row.mails else "not-sent"
    return {
        "server_id": row.server_id,
        "label": row.label,
        "email": row.email,
        "named_by": row.named_by,
        "asked_at": iso(row.asked_at),
        "mails": row.mails,
        "state": row.answer or (waiting if row.is_open else "settled"),
        # Until they answer again, a note is of the colleague who passed.
        "note": (row.answered_at and row.note) or None,
        "answered_at": iso(row.answered_at),
        "mail_error": None if row.answer else row.last_error,
    }
