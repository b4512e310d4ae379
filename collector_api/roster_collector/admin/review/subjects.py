"""Find what a decision is about from what a person typed, and check the words that go with it."""

import re
from typing import Any

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.fleet.inventory.devices import Device
from roster_collector.fleet.inventory.identities import heir_of
from roster_collector.fleet.inventory.servers import load_servers
from roster_collector.rules.model import Server
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import alerts, devices, servers
from roster_collector.values import NotFoundError
from roster_inventory.identity import package_name, server_id

_ID_PREFIX = re.compile(r"[0-9a-f]{6,}")
_PACKAGE = sa.case((servers.c.identity.startswith("pkg:"), servers.c.package))


def find_server(tx: Transaction, text: str) -> Server:
    """By id, the start of an id, package name or identity."""
    try:
        row = _find(tx, servers, "server", text, servers.c.label, servers.c.identity)
    except NotFoundError:
        # An id or a name from before its identity was refined.
        named = sa.select(servers.c.id).where(servers.c.id == server_id(text))
        heir = text.isprintable() and (heir_of(tx, text) or tx.execute(named).scalar())
        row = _find(tx, servers, "server", heir or text, _PACKAGE, _as_typed(text))
    return load_servers(tx, [row.id])[row.id]


def _as_typed(text: str) -> sa.ColumnElement[Any]:
    """The text, for a package that PyPI takes it for: `Mcp_Time` is `mcp-time` there."""
    is_same = servers.c.package == package_name("pypi", text)
    return sa.case((servers.c.identity.startswith("pkg:pypi/") & is_same, text))


def find_device(tx: Transaction, text: str) -> Device:
    """By id, the start of an id, or hostname."""
    return _find(tx, devices, "device", text, devices.c.hostname)


def find_alert(tx: Transaction, alert_id: int | str) -> sa.Row[Any]:
    if not re.fullmatch(r"[0-9]{1,18}", typed := str(alert_id)[:40]):
        raise NotFoundError(f"no alert has id {typed!r}; give its number from `alerts`.")
    if row := tx.execute(sa.select(alerts).where(alerts.c.id == int(alert_id))).first():
        return row
    raise NotFoundError(f"no alert has id {alert_id}; `alerts` lists them.")


def _find(
    tx: Transaction, table: sa.Table, noun: str, text: str, *names: sa.ColumnElement[Any]
) -> sa.Row[Any]:
    # Laptops choose names, so a name must never win over an id.
    ways = [table.c.id == text, sa.or_(*(name == text for name in names))]
    if _ID_PREFIX.fullmatch(text):
        ways.insert(1, table.c.id.startswith(text))
    for way in ways if text.isprintable() else ():
        rows = tx.execute(sa.select(table).where(way).limit(2)).all()
        if len(rows) > 1:
            raise CommandError(f"more than one {noun} matches {text!r}; use its id from `{noun}s`.")
        if rows:
            return rows[0]
    raise NotFoundError(f"no {noun} matches {text[:80]!r}; `{noun}s` lists them.")
