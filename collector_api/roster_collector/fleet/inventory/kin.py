"""Blocks that reach one server from another, such as its package from another registry."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from roster_collector.rules.model import Block, Review, Server
from roster_collector.store.database import Transaction
from roster_collector.store.prepared import Prepared
from roster_collector.store.tables.core import builds, servers
from roster_collector.store.tables.identities import successions
from roster_inventory.codec import parse
from roster_inventory.identity import kin_of, loopback_as_localhost, without_registry

Row = sa.Row[Any]

_NAMESAKES = Prepared(
    sa.select(*servers.c["id", "identity", "review"]).where(
        servers.c.package.in_(sa.bindparam("names", expanding=True)),
        servers.c.has_block == sa.true(),
    )
)
_GATEWAYS = Prepared(
    sa.select(*servers.c["identity", "review"]).where(
        servers.c.identity.in_(sa.bindparam("identities", expanding=True)),
        servers.c.has_block == sa.true(),
    )
)
_HEIRS = Prepared(
    sa.select(*servers.c["id", "identity", "review"], successions.c.former_id)
    .join(successions, successions.c.server_id == servers.c.id)
    .where(
        successions.c.former_id.in_(sa.bindparam("ids", expanding=True)),
        successions.c.former_id != servers.c.id,
        servers.c.has_block == sa.true(),
    )
)


def kin_blocks(tx: Transaction, rows: Sequence[Row]) -> dict[str, tuple[Block, ...]]:
    """By server, for these rows of `servers`."""
    packaged = [row for row in rows if row.package and row.identity.startswith("pkg:")]
    names = {name for row in packaged for name in (row.package, _bare_name(row))}
    found: dict[str, tuple[Block, ...]] = defaultdict(tuple)
    for other in tx.run_over(_NAMESAKES, "names", names):
        for row in packaged:
            found[row.id] += tuple(_reaching(tx, other, row))
    others = {row.id: row.identity for row in rows if not row.identity.startswith("pkg:")}
    parts = [(its_id, wider) for its_id, own in others.items() for wider in kin_of(own)]
    for gateway in tx.run_over(_GATEWAYS, "identities", {wider for _, wider in parts}):
        for its_id in (its_id for its_id, wider in parts if wider == gateway.identity):
            found[its_id] += parse(Review, gateway.review).blocks
    # Until its last agent is upgraded, a server stands beside the one that it will join.
    for heir in tx.run_over(_HEIRS, "ids", others):
        blocks = parse(Review, heir.review).blocks
        scheme, separator, rest = others[heir.former_id].partition("://")
        if heir.identity.startswith("pkg:"):
            found[heir.former_id] += tuple(_by_digest(tx, heir.id, blocks))
        elif heir.identity == scheme + separator + loopback_as_localhost(rest):
            found[heir.former_id] += blocks
    return found


def reached_by(tx: Transaction, server: Server) -> set[str]:
    """The other servers that a block of this one may reach."""
    formers = sa.select(successions.c.former_id).where(successions.c.server_id == server.id)
    ids = set(tx.execute(formers).scalars())
    parts = (servers.c.identity.startswith(server.identity + c, autoescape=True) for c in "#? ")
    ids.update(tx.execute(sa.select(servers.c.id).where(sa.or_(*parts))).scalars())
    if name := server.package:
        named = sa.or_(servers.c.package == name, servers.c.package.endswith(f"/{name}"))
        query = sa.select(servers.c.id).where(named, servers.c.identity.startswith("pkg:"))
        ids.update(tx.execute(query).scalars())
    return ids - {server.id}


def _bare_name(row: Row) -> str:
    """An image's name begins with its registry."""
    is_image = row.identity.startswith("pkg:docker/") and "?" in row.identity
    return str(row.package.partition("/")[2] if is_image else row.package)


def _reaching(tx: Transaction, other: Row, row: Row) -> Iterator[Block]:
    is_wider = other.identity in kin_of(row.identity)
    is_twin = without_registry(other.identity) == without_registry(row.identity)
    if other.id == row.id or not (is_wider or is_twin):
        return
    # A private package may share a public one's name. Once approved, only its bytes can block it.
    by_name = is_wider and not (is_twin and parse(Review, row.review).approval)
    for block in parse(Review, other.review).blocks:
        if by_name or (is_wider and block.version):
            yield block
        else:
            yield from _by_digest(tx, other.id, [block])


def _by_digest(tx: Transaction, server_id: str, blocks: Sequence[Block]) -> Iterator[Block]:
    """The same blocks, of only the bytes that their server was seen with."""
    query = sa.select(builds.c.version, builds.c.sha256).where(builds.c.server_id == server_id)
    seen = tx.execute(query).all()
    for block in blocks:
        digests = [item.sha256 for item in seen if block.version in (None, item.version)]
        yield from (replace(block, digest=d) for d in ([block.digest] if block.digest else digests))
