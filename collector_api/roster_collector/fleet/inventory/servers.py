"""Servers, and the decisions stored with them."""

import json
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import lru_cache

import sqlalchemy as sa

from roster_collector.fleet.inventory.advisories import advisories_for
from roster_collector.fleet.inventory.dependencies import dependency_advisories
from roster_collector.fleet.inventory.kin import kin_blocks
from roster_collector.rules.matching import Match
from roster_collector.rules.model import MAX_KEY, Review, Server
from roster_collector.rules.rate_limit import RateLimits
from roster_collector.store.database import Transaction
from roster_collector.store.prepared import Prepared
from roster_collector.store.tables.core import installs, servers
from roster_collector.store.tables.servers import bridges, entry_names
from roster_collector.values import brief
from roster_inventory.codec import parse, serialize
from roster_inventory.identity import kin_of, package_identity
from roster_inventory.records.install import Install, Package

_BY_IDS = Prepared(sa.select(servers).where(servers.c.id.in_(sa.bindparam("ids", expanding=True))))
_INSERT = servers.insert()
_UPDATE = servers.update().where(servers.c.id == sa.bindparam("server"))
_COUNT = Prepared(_UPDATE.values(devices=servers.c.devices + sa.bindparam("change")))
_LACKING = sa.exists().where(
    installs.c.unapproved == sa.true(), installs.c.server_id == servers.c.id
)
_APPROVED, _CHANGED = (sa.literal_column(f"'{word}'", sa.Text) for word in ("approved", "changed"))
_REFRESH = Prepared(
    _UPDATE.where(servers.c.status.in_((_APPROVED, _CHANGED))).values(
        status=sa.case((_LACKING, _CHANGED), else_=_APPROVED)
    )
)
_BRIDGE = Prepared(sa.select(bridges).where(*(c == sa.bindparam(c.name) for c in bridges.c)))


def load_servers(tx: Transaction, ids: Collection[str]) -> dict[str, Server]:
    rows = tx.run_over(_BY_IDS, "ids", ids)
    reaching = kin_blocks(tx, rows)
    return {
        row.id: Server(
            id=row.id,
            identity=row.identity,
            label=row.label,
            review=review(row.review),
            package=row.package,
            advisories=tuple(json.loads(row.advisories)),
            changed=row.status == "changed",
            kin_blocks=reaching.get(row.id, ()),
        )
        for row in rows
    }


@lru_cache(maxsize=512)
def review(stored: str) -> Review:
    return parse(Review, stored)


def meet_servers(
    tx: Transaction, ids: Collection[str], reported: Iterable[Match], limits: RateLimits
) -> dict[str, Server]:
    """Load the servers, adding as many that nobody has reported before as are allowed."""
    found, names = load_servers(tx, ids), []
    for item in reported:
        server = found.get(item.server_id)
        if server is None:
            if not limits.take("servers", item.install.user):
                continue
            server = _add(tx, item)
        package, name = item.install.package, item.install.name
        if package and not server.package:
            server = _name_package(tx, server, package)
        if package and not server.identity.startswith("pkg:"):
            server = _meet_bridge(tx, server, package, limits, item.install.user)
        if name not in server.identity and not (item.same and item.same.name == name):
            names.append({"server_id": server.id, "name": name[:MAX_KEY]})
        found[server.id] = server
    tx.insert_missing(entry_names, names)
    return found


def meet_wanted(tx: Transaction, its_id: str, identity: str, package: Package | None) -> Server:
    """Load a server that someone asks for, adding it if no laptop has ever had it."""
    if server := load_servers(tx, [its_id]).get(its_id):
        return server
    # The lead reads the name and approves the identity, so the two must agree.
    if package and package_identity(package) != identity.partition("#")[0]:
        package = None
    plain = package and not package.registry and "#" not in identity
    label = brief(package.name if package and plain else identity)
    tx.execute(_INSERT, {"id": its_id, "identity": identity, "label": label, "first_seen": tx.now})
    server = Server(id=its_id, identity=identity, label=label, review=Review())
    return _name_package(tx, server, package) if package else server


def advisories_of(tx: Transaction, server_id: str) -> tuple[str, ...]:
    """Those for its package, its dependencies and every bridge to it, in a fixed order."""
    packages = sa.union(
        sa.select(servers.c.ecosystem, servers.c.package).where(servers.c.id == server_id),
        sa.select(bridges.c.ecosystem, bridges.c.package).where(bridges.c.server_id == server_id),
    )
    named = [row for row in tx.execute(packages) if row.package]
    found = [advisories_for(tx, row.ecosystem, row.package) for row in named]
    return tuple(sorted(set(dependency_advisories(tx, server_id)).union(*found)))


def save_review(tx: Transaction, server: Server) -> None:
    approval = server.review.approval
    values = {
        "server": server.id,
        "review": serialize(server.review).decode(),
        "status": server.review.status(tx.now),
        "owner": server.review.owner,
        "expires_at": approval and approval.expires_at,
        "has_block": bool(server.review.blocks),
    }
    tx.execute(_UPDATE, values)
    refresh_statuses(tx, [server.id])


def refresh_statuses(tx: Transaction, ids: Iterable[str]) -> None:
    """Choose between `approved` and `changed`, after `installs.unapproved` has moved."""
    tx.execute_many(_REFRESH, [{"server": item} for item in ids])


def count_devices(tx: Transaction, before: set[str], after: set[str]) -> None:
    """One device went from having the servers `before` to having those `after`."""
    changes = [{"server": item, "change": 1 if item in after else -1} for item in before ^ after]
    tx.execute_many(_COUNT, changes)


def label_of(install: Install) -> str:
    identity, package = install.server, install.package
    # A bridge names a package too, but the server is what lies behind it.
    plain = package and not package.registry and identity.startswith("pkg:")
    _, mark, part = identity.partition("#")
    return brief(package.name + mark + part if package and plain else identity)


def _add(tx: Transaction, item: Match) -> Server:
    identity, label = item.install.server, label_of(item.install)
    row = {"id": item.server_id, "identity": identity, "label": label, "first_seen": tx.now}
    tx.execute(_INSERT, row)
    if kin_of(identity) and not identity.startswith("pkg:"):
        # Its gateway may be blocked already.
        return load_servers(tx, [item.server_id])[item.server_id]
    return Server(id=item.server_id, identity=identity, label=label, review=Review())


def _name_package(tx: Transaction, server: Server, package: Package) -> Server:
    name = package.name[:MAX_KEY]
    advisories = advisories_for(tx, package.ecosystem, name)
    values = {"ecosystem": package.ecosystem, "package": name, "advisories": json.dumps(advisories)}
    tx.execute(_UPDATE, values | {"server": server.id})
    if server.identity.startswith("pkg:"):
        # Its name may bring blocks with it.
        return load_servers(tx, [server.id])[server.id]
    return replace(server, package=name, advisories=advisories)


def _meet_bridge(
    tx: Transaction, server: Server, package: Package, limits: RateLimits, user: str
) -> Server:
    name = package.name[:MAX_KEY]
    row = {"server_id": server.id, "ecosystem": package.ecosystem, "package": name}
    if tx.run(_BRIDGE, **row):
        return server
    # Each further bridge makes the server's row dearer for everyone, so it counts as a server.
    if name != server.package and not limits.take("servers", user):
        return server
    tx.execute(bridges.insert(), row)
    advisories = tuple(sorted({*server.advisories, *advisories_for(tx, package.ecosystem, name)}))
    tx.execute(_UPDATE, {"server": server.id, "advisories": json.dumps(advisories)})
    return replace(server, advisories=advisories)
