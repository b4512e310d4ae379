"""The advisories that name a package of the fleet, as plain documents."""

import json

import sqlalchemy as sa

from roster_collector.rules.advisories import Advisory
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import servers
from roster_collector.values import Document
from roster_inventory.codec import parse

_TOLD = ("id", "aliases", "ecosystem", "package", "severity", "malware", "summary")


def advisory_documents(tx: Transaction) -> list[Document]:
    """Whether any install is affected is for the alerts to say."""
    query = sa.select(servers.c.id, servers.c.advisories).where(servers.c.advisories != "[]")
    named: dict[str, list[str]] = {}
    for row in tx.execute(query.order_by(servers.c.id)):
        for text in json.loads(row.advisories):
            named.setdefault(text, []).append(row.id)
    found = [(parse(Advisory, text), ids) for text, ids in named.items()]
    return [
        {name: getattr(item, name) for name in _TOLD} | {"fixed": item.fixes, "servers": ids}
        for item, ids in sorted(found, key=lambda pair: (pair[0].package, pair[0].id))
    ]
