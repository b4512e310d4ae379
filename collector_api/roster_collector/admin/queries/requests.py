"""Servers that people have asked for."""

from collections.abc import Collection

import sqlalchemy as sa

from roster_collector.admin.queries.search import matching
from roster_collector.admin.queries.selection import Row, Selection, equal
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import devices, servers
from roster_collector.store.tables.owners import requests
from roster_collector.values import Document, iso

STATES = ("open", "approved", "declined")
# The ids of the servers that a request waits on. No laptop need have them.
REQUESTED = sa.select(requests.c.server_id).where(requests.c.state == "open")
_TOLD = (*requests.c["person", "reason", "version", "state"], servers.c.label, devices.c.hostname)


def select_requests(
    tx: Transaction,
    *,
    number: int | None = None,
    state: str | None = None,
    server: str | None = None,
    person: Collection[str] | None = None,
    search: str = "",
) -> Selection:
    """Open ones first, and the newest of each."""
    query = (
        sa.select(requests, servers.c.label, servers.c.identity, devices.c.hostname)
        .join(servers, servers.c.id == requests.c.server_id)
        .outerjoin(devices, devices.c.id == requests.c.device_id)
        .where(*equal(requests, id=number, state=state, server_id=server, person=person))
        .where(matching(search, *_TOLD))
    )
    return Selection(tx, query.order_by(requests.c.state != "open", requests.c.id.desc()))


def request_document(row: Row) -> Document:
    same = ("id", "server_id", "label", "identity", "reason", "person", "hostname", "state")
    optional = ("version", "user", "note", "line", "decided_by")
    return (
        {name: getattr(row, name) for name in same}
        | {name: getattr(row, name) or None for name in optional}
        | {"created_at": iso(row.created_at), "decided_at": iso(row.decided_at)}
    )
