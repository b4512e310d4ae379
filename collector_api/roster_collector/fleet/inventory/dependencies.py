"""Which packages each server has had under it, and the advisories that cover them."""

import json
from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sa

from roster_collector.rules.advisories import Advisory, package_key
from roster_collector.rules.model import MAX_KEY, Server
from roster_collector.store.database import Transaction
from roster_collector.store.prepared import Prepared
from roster_collector.store.tables.advisories import advisories
from roster_collector.store.tables.core import servers
from roster_collector.store.tables.facts import server_dependencies as under
from roster_inventory.codec import parse
from roster_inventory.records.code import Dependency
from roster_inventory.records.fields import SEVERITIES

# Per server, whose row holds them. Malware and the gravest come first.
MAX_ADVISORIES = 500

_KNOWN = Prepared(
    sa.select(under.c.ecosystem, under.c.package, under.c.version).where(
        under.c.server_id == sa.bindparam("server")
    )
)
_NAMED = Prepared(
    sa.select(advisories.c.document, under.c.version)
    .join(
        under,
        (under.c.package == advisories.c.package) & (under.c.ecosystem == advisories.c.ecosystem),
    )
    .where(under.c.server_id == sa.bindparam("server"), advisories.c.document.is_not(None))
)


def ask_dependencies(tx: Transaction, server_id: str) -> None:
    tx.ask(_KNOWN, server=server_id)


def meet_dependencies(tx: Transaction, server: Server, reported: Sequence[Dependency]) -> Server:
    """The server, with the advisories for versions that it has not had before."""
    rows = {
        (each.ecosystem[:MAX_KEY], package_key(each.ecosystem, each.name), each.version[:MAX_KEY])
        for each in reported
    }
    if not rows or not (new := rows - set(map(tuple, tx.run(_KNOWN, server=server.id)))):
        return server
    names = [column.name for column in under.c]
    tx.insert_missing(under, [dict(zip(names, (server.id, *row), strict=True)) for row in new])
    found = tuple(sorted({*server.advisories, *dependency_advisories(tx, server.id)}))
    if found != server.advisories:
        change = servers.update().where(servers.c.id == server.id)
        tx.execute(change, {"advisories": json.dumps(found)})
    return replace(server, advisories=found)


def dependency_advisories(tx: Transaction, server_id: str) -> list[str]:
    covering = {}
    for row in tx.run(_NAMED, server=server_id):
        document, version = row.document, row.version
        if (
            document not in covering
            and (item := parse(Advisory, document)).judge(version) != "clear"
        ):
            covering[document] = (not item.malware, -SEVERITIES.index(item.severity), item.id)
    return sorted(covering, key=covering.__getitem__)[:MAX_ADVISORIES]
