"""Servers."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from roster_collector.admin.queries.builds import BuildFilter, select_builds
from roster_collector.admin.queries.devices import devices_named
from roster_collector.admin.queries.people import is_ours
from roster_collector.admin.queries.search import containing, matching, shown_as
from roster_collector.admin.queries.selection import Condition, Row, Selection, equal, whether
from roster_collector.fleet.inventory.servers import review
from roster_collector.rules.model import Block
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import (
    UNOPENED,
    alerts,
    builds,
    devices,
    evidence,
    installs,
    leavers,
    servers,
    sightings,
)
from roster_collector.store.tables.owners import asks
from roster_collector.store.tables.servers import entry_names, look_alikes
from roster_collector.values import Document, iso

EXPIRING_DAYS = 14
_DAY = 86_400
_MIN_DIGEST = 8

SERVER_ORDERS: dict[str, tuple[sa.ColumnElement[Any], ...]] = {
    "most-used": (servers.c.devices.desc(), servers.c.label),
    "name": (servers.c.label,),
    "newest": (servers.c.first_seen.desc(),),
    "newest-most-used": (servers.c.first_seen.desc(), servers.c.devices.desc()),
}
_USED = installs.alias("used")
# On servers: every entry for it is in a cloned repository that no client has opened.
ONLY_CLONED = servers.c.id.in_(sa.select(installs.c.server_id).where(UNOPENED)) & ~(
    sa.exists()
    .where(_USED.c.server_id == servers.c.id, _USED.c.present == sa.true(), ~_USED.c.unopened)
    .correlate(servers)
)
_UNDECIDED = servers.c.status.in_(("unreviewed", "baseline", "changed", "expired"))
# A baseline is no review. A disabled entry opens `new`, though it changes no status.
_TO_REVIEW = (_UNDECIDED & ~ONLY_CLONED) | (
    servers.c.id.in_(
        sa.select(alerts.c.server_id).where(alerts.c.state == "open", alerts.c.kind == "new")
    )
)
_LABELS: dict[str, Condition] = {
    "No owner": servers.c.owner.is_(None),
    "Left": servers.c.owner.in_(sa.select(leavers.c.email)),
    "Partly blocked": servers.c.has_block,
    "Unopened clones": ONLY_CLONED,
    "Remote": servers.c.identity.startswith("http") | servers.c.identity.startswith("ws"),
}


@dataclass(frozen=True, kw_only=True)
class ServerFilter:
    id: str | None = None
    search: str = ""
    # `no-owner`, `expiring`, `unopened`, or the kind of an unresolved alert.
    flag: str = ""
    status: str | Collection[str] | None = None
    owner: str | None = None
    in_fleet: bool | None = None
    to_review: bool | None = None
    has_block: bool | None = None
    # One person's addresses: the servers that they own, or have on a laptop.
    person: Collection[str] | None = None


def select_servers(tx: Transaction, wanted: ServerFilter, order: str = "most-used") -> Selection:
    query = sa.select(servers).where(
        standing(wanted),
        server_matching(wanted.search),
        _flagged(wanted.flag, tx.now),
    )
    if wanted.person is not None:
        laptops = sa.select(devices.c.id).where(devices.c.person.in_(wanted.person))
        installed = sa.select(installs.c.server_id).where(
            installs.c.device_id.in_(laptops), installs.c.present
        )
        query = query.where(servers.c.owner.in_(wanted.person) | servers.c.id.in_(installed))
    return Selection(tx, query.order_by(*SERVER_ORDERS[order], servers.c.id))


def standing(wanted: ServerFilter) -> Condition:
    """The part of a filter that the server's own row answers."""
    return sa.and_(
        *equal(servers, id=wanted.id, status=wanted.status, owner=wanted.owner),
        whether(wanted.in_fleet, servers.c.devices > 0),
        whether(wanted.to_review, _TO_REVIEW),
        whether(wanted.has_block, servers.c.has_block),
    )


def server_summary(row: Row) -> Document:
    return {name: getattr(row, name) for name in ("id", "identity", "label", "status", "owner")} | {
        "first_seen": iso(row.first_seen),
        "in_fleet": row.devices > 0,
        "device_count": row.devices,
    }


def server_documents(
    tx: Transaction, rows: Iterable[Row], *, device_ids: bool = True
) -> Iterator[Document]:
    """`device_ids` lists every device, which takes time in step with the fleet."""
    for row in rows:
        decided, approval = review(row.review), review(row.review).approval
        # A server that has left the fleet is still known by the names it had.
        which = (installs.c.server_id == row.id, installs.c.present == (row.devices > 0))
        entries = tx.execute(
            sa.select(installs.c.name, installs.c.client).where(*which).distinct()
        ).all()
        where = sa.select(installs.c.device_id).where(*which, installs.c.present).distinct()
        current = select_builds(tx, BuildFilter(server=row.id, in_fleet=True))
        kinds = sa.select(alerts.c.kind).where(
            alerts.c.server_id == row.id, alerts.c.state == "open"
        )
        yield {
            "id": row.id,
            "identity": row.identity,
            "label": row.label,
            "names": sorted({entry.name for entry in entries}),
            "clients": sorted({entry.client for entry in entries}),
            **({"devices": sorted(tx.execute(where).scalars())} if device_ids else {}),
            "device_count": row.devices,
            "in_fleet": row.devices > 0,
            "first_seen": iso(row.first_seen),
            "owner": decided.owner,
            "owner_left": decided.owner_left,
            "developer": decided.developer,
            "status": decided.status(tx.now, changed=row.status == "changed"),
            "approval": approval
            and {
                "reason": approval.reason,
                "by": approval.by,
                "at": iso(approval.at),
                "expires_at": iso(approval.expires_at),
            },
            "blocks": [
                vars(block) | {"at": iso(block.at), "matches": block_matches(tx, row.id, block)}
                for block in decided.blocks
            ],
            "fingerprints": [
                {
                    "id": build.id,
                    "version": build.version or None,
                    "platform_tag": build.platform_tag or None,
                    "sha256": build.sha256,
                    "devices": build.devices,
                    "approved": approval is not None
                    and not decided.is_blocked(build.version, build.sha256)
                    and any(item.build_id(row.id) == build.id for item in approval.fingerprints),
                }
                for build in current.rows()
            ],
            "alerts": tx.execute(kinds.order_by(alerts.c.kind)).scalars().all(),
        }


def block_matches(tx: Transaction, server_id: str, block: Block) -> bool:
    """Whether any laptop has what it blocks, on disk or as a pin."""
    has = [
        sa.exists().where(
            *equal(builds, server_id=server_id, version=block.version, sha256=block.digest),
            builds.c.devices > 0,
        ),
        sa.exists().where(
            *equal(alerts, server_id=server_id, kind="blocked"),
            alerts.c.resolved_at.is_(None),
            evidence.c.alert_id == alerts.c.id,
            evidence.c.cause == block.subject,
        ),
    ]
    if not block.digest:
        spans = equal(sightings, server_id=server_id, version=block.version)
        has.append(sa.exists().where(*spans, sightings.c.ended_at.is_(None)))
    return any(tx.execute(sa.select(one)).scalar() for one in has)


def only_cloned(tx: Transaction, rows: Iterable[Row]) -> set[str]:
    query = sa.select(servers.c.id).where(servers.c.id.in_([row.id for row in rows]), ONLY_CLONED)
    return set(tx.execute(query).scalars())


def suggested_owner(tx: Transaction, server_id: str) -> str | None:
    """The first active person who installed it; one who still has it, if there is any."""
    said_no = sa.select(asks.c.email).where(
        asks.c.server_id == server_id, asks.c.answer.in_(("unused", "colleague"))
    )
    query = (
        sa.select(devices.c.person)
        .join(installs, installs.c.device_id == devices.c.id)
        .where(installs.c.server_id == server_id, devices.c.person.is_not(None))
        .where(~devices.c.person_left, ~installs.c.unopened)
        .where(devices.c.person.not_in(said_no), is_ours(tx, devices.c.person))
        .order_by(installs.c.id)
        .limit(1)
    )
    found = (tx.execute(query.where(installs.c.present == has)).scalar() for has in (True, False))
    return next(filter(None, found), None)


def resembled_packages(tx: Transaction, server_id: str) -> set[str]:
    """The approved packages whose names this server's looks like."""
    query = sa.select(look_alikes.c.resembles).where(look_alikes.c.server_id == server_id)
    return {*tx.execute(query).scalars()}


def server_matching(
    text: str, also: Callable[[str], Condition] = lambda _: sa.false()
) -> Condition:
    """By what its row shows, an entry's name, who has it, or the start of a digest."""
    told = servers.c["label", "identity", "owner", "id", "status"]
    return matching(text, *told, also=lambda word: _goes_with(word) | also(word))


def _goes_with(word: str) -> Condition:
    built = containing(word, builds.c.version)
    if len(digest := word.lower().removeprefix("sha256:")) >= _MIN_DIGEST:
        built |= builds.c.sha256.startswith(digest, autoescape=True)
    flagged = (alerts.c.state == "open", containing(word, alerts.c.kind))
    theirs = installs.c.device_id.in_(devices_named(word))
    ids = sa.union_all(
        sa.select(entry_names.c.server_id).where(containing(word, entry_names.c.name)),
        sa.select(builds.c.server_id).where(built),
        sa.select(alerts.c.server_id).where(*flagged),
        sa.select(installs.c.server_id).where(theirs, installs.c.present),
    )
    return shown_as(word, _LABELS) | servers.c.id.in_(ids)


def _flagged(flag: str, now: int) -> Condition:
    alerted = sa.select(alerts.c.server_id).where(
        alerts.c.kind == flag, alerts.c.resolved_at.is_(None)
    )
    soon = servers.c.expires_at <= now + EXPIRING_DAYS * _DAY
    unowned = servers.c.owner.is_(None) | servers.c.owner.in_(sa.select(leavers.c.email))
    others: dict[str, Condition] = {
        "": sa.true(),
        "no-owner": unowned & ~ONLY_CLONED,
        "unopened": ONLY_CLONED,
        "expiring": servers.c.status.in_(("approved", "changed", "baseline")) & soon,
    }
    return others.get(flag, servers.c.id.in_(alerted))
