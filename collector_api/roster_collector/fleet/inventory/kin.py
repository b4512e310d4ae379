"""Blocks that reach a package from another server: the same one from another registry, or whole."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from roster_collector.rules.model import Block, Review
from roster_collector.store.database import Transaction
from roster_collector.store.prepared import Prepared
from roster_collector.store.tables.core import builds, servers
from roster_inventory.codec import parse
from roster_inventory.identity import kin_of, without_registry

Row = sa.Row[Any]

_NAMESAKES = Prepared(
    sa.select(*servers.c["id", "identity", "review"]).where(
        servers.c.package.in_(sa.bindparam("names", expanding=True)),
        servers.c.has_block == sa.true(),
    )
)


def kin_blocks(tx: Transaction, rows: Sequence[Row]) -> dict[str, tuple[Block, ...]]:
    """By server, for these rows of `servers`."""
    packaged = [row for row in rows if row.package and row.identity.startswith("pkg:")]
    # An image's name begins with its registry.
    names = {name for row in packaged for name in (row.package, _bare_name(row))}
    blocked = tx.run_over(_NAMESAKES, "names", names)
    return {
        row.id: tuple(block for other in blocked for block in _reaching(tx, other, row))
        for row in (packaged if blocked else ())
    }


def reached_by(tx: Transaction, package: str | None) -> Sequence[str]:
    """The servers that a block of this package may reach."""
    named = sa.or_(servers.c.package == package, servers.c.package.endswith(f"/{package}"))
    query = sa.select(servers.c.id).where(named, servers.c.identity.startswith("pkg:"))
    return tx.execute(query).scalars().all() if package else ()


def _bare_name(row: Row) -> str:
    is_image = row.identity.startswith("pkg:docker/") and "?" in row.identity
    return str(row.package.partition("/")[2] if is_image else row.package)


def _reaching(tx: Transaction, other: Row, row: Row) -> Iterator[Block]:
    is_wider = other.identity in kin_of(row.identity)
    is_twin = without_registry(other.identity) == without_registry(row.identity)
    if other.id == row.id or not (is_wider or is_twin):
        return
    # A private package may share a public one's name. Once approved, only its bytes can block it.
    by_name = is_wider and not (is_twin and parse(Review, row.review).approval)
    seen = sa.select(builds.c.version, builds.c.sha256).where(builds.c.server_id == other.id)
    for block in parse(Review, other.review).blocks:
        if by_name or block.digest or (is_wider and block.version):
            yield block
        else:
            found = tx.execute(seen).all()
            digests = [item.sha256 for item in found if block.version in (None, item.version)]
            yield from (replace(block, digest=digest) for digest in digests)
