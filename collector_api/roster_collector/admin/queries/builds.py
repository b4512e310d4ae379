"""Builds. Each is one fingerprint of one server."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from roster_collector.admin.queries.selection import Condition, Row, Selection, equal, whether
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import builds

BUILD_ORDERS: dict[str, tuple[sa.ColumnElement[Any], ...]] = {
    "most-used": (builds.c.devices.desc(), builds.c.id),
    "most-used-newest": (builds.c.devices.desc(), builds.c.first_seen.desc(), builds.c.id),
    "newest": (builds.c.first_seen.desc(),),
}


@dataclass(frozen=True, kw_only=True)
class BuildFilter:
    server: str | Collection[str] | None = None
    versions: Collection[str] | None = None
    digests: Collection[str] | None = None
    published: bool | None = None
    in_fleet: bool | None = None


def select_builds(tx: Transaction, wanted: BuildFilter, order: str = "most-used") -> Selection:
    return Selection(tx, sa.select(builds).where(*_where(wanted)).order_by(*BUILD_ORDERS[order]))


def most_used_builds(tx: Transaction, server_ids: list[str], each: int) -> dict[str, list[Row]]:
    """Up to `each` for every one of these servers."""
    order = BUILD_ORDERS["most-used"]
    place = sa.func.row_number().over(partition_by=builds.c.server_id, order_by=order)
    in_use = _where(BuildFilter(server=server_ids, in_fleet=True))
    ranked = sa.select(builds, place.label("place")).where(*in_use).subquery()
    query = sa.select(ranked).where(ranked.c.place <= each)
    found = defaultdict(list)
    for build in tx.execute(query.order_by(ranked.c.place)):
        found[build.server_id].append(build)
    return found


def _where(wanted: BuildFilter) -> list[Condition]:
    return [
        *equal(builds, server_id=wanted.server, version=wanted.versions, sha256=wanted.digests),
        whether(wanted.published, builds.c.published),
        whether(wanted.in_fleet, builds.c.devices > 0),
    ]
