"""Older agents spelt out generated words that today's withhold. Both name the same thing."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import sqlalchemy as sa

from roster_collector.fleet.inventory.identities import resolve
from roster_collector.rules.model import Server, Tracked
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import servers
from roster_collector.store.tables.identities import server_aliases
from roster_collector.values import brief
from roster_inventory.identity import SCHEME, server_id
from roster_inventory.records.install import Install
from roster_inventory.redaction.names import in_identity, in_name

_MARKS = re.compile(r"<(?:withheld(?::[0-9a-f]+)?|credential)>")
# In one report. Each is a search of the servers.
_MAX_SOUGHT = 100


def respell_servers(
    tx: Transaction, reported: Sequence[Install], ids: Sequence[str], had: Collection[str]
) -> bool:
    """Give servers their withheld identities. They keep their ids, and so their decisions."""
    strays = (item for item, its in zip(reported, ids, strict=True) if its not in had)
    names = {(item.former_server or item.server, item.server) for item in strays}
    # The server may be stored under either. A digest in the refined one alone is no such word.
    pairs = [both for both in names if "<withheld:" in both[0] or both[0].startswith("named:")]
    marked = {name for both in pairs for name in both}
    sought = sorted(filter(_MARKS.search, marked))[:_MAX_SOUGHT]
    return sum(_respell(tx, name) for name in sought) > 0


def _respell(tx: Transaction, name: str) -> bool:
    its, known = server_id(name), sa.select(servers.c.id, servers.c.identity)
    if resolve(tx, [(name, 1)])[name, 1] != its or tx.execute(known.filter_by(id=its)).first():
        return False
    head, *_, tail = _MARKS.split(name)
    alike = known.where(
        servers.c.identity.startswith(head, autoescape=True),
        servers.c.identity.endswith(tail, autoescape=True),
    )
    row = next((r for r in tx.execute(alike).all() if in_identity(r.identity) == name), None)
    if row is None:
        return False
    tx.lock_servers([row.id])
    tx.execute(servers.update().filter_by(id=row.id), {"identity": name, "label": brief(name)})
    aliases = [{"id": its, "scheme": scheme, "server_id": row.id} for scheme in (1, SCHEME)]
    tx.insert_missing(server_aliases, aliases)
    return True


def by_known_tools(server: Server, before: Tracked | None, install: Install) -> Install:
    """The install, with each tool under the name that its past or the approval has for it."""
    if not any("<" in tool.name for each in install.tool_lists for tool in each.tools):
        return install
    approved = server.review.approval.tools.values() if server.review.approval else ()
    known = [name.removeprefix("tool ") for names in approved for name in names]
    known += [t.name for each in (before.install.tool_lists if before else ()) for t in each.tools]
    names = {in_name(name): name for name in known}
    lists = (
        replace(each, tools=tuple(replace(t, name=names.get(t.name, t.name)) for t in each.tools))
        for each in install.tool_lists
    )
    return replace(install, tool_lists=tuple(lists))
