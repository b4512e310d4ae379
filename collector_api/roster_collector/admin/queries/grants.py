"""Grants and checklist items, as the commands, the API and the console show them."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from roster_audit.grants import unneeded, worst_case
from roster_collector.admin.governance.survey import load_traits
from roster_collector.admin.queries.search import matching
from roster_collector.admin.queries.selection import Row, Selection, whether
from roster_collector.fleet.inventory.devices import COUNTING
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import devices
from roster_collector.store.tables.grants import grants, revocations
from roster_collector.values import iso
from roster_inventory.codec import parse
from roster_inventory.records.grants import Grant

_LAST_DATE = 2**37


@dataclass(frozen=True, kw_only=True)
class HeldGrant:
    id: str
    device: str
    hostname: str
    person: str | None
    client: str
    name: str
    server: str | None
    identity: str | None
    scopes: tuple[str, ...]
    expires_at: str | None
    refreshable: bool
    worst_case: str
    # Scopes that no tool of the server seems to need, and those that no called tool does.
    unneeded_scopes: list[str]
    unused_scopes: list[str]


@dataclass(frozen=True, kw_only=True)
class Revocation:
    id: int
    reason: str
    summary: str
    person: str | None
    device: str
    hostname: str
    server: str | None
    opened_at: str | None
    attested_at: str | None
    attested_by: str | None
    note: str | None


def select_grants(tx: Transaction, search: str = "") -> Selection:
    query = sa.select(grants, devices.c.hostname, devices.c.person).join(
        devices, devices.c.id == grants.c.device_id
    )
    there = (grants.c.gone_at.is_(None), devices.c.status.in_(COUNTING))
    found = matching(search, *devices.c["hostname", "person"], grants.c.record)
    return Selection(tx, query.where(*there, found).order_by(grants.c.id))


def select_revocations(tx: Transaction, *, attested: bool | None, search: str = "") -> Selection:
    query = (
        sa.select(revocations, devices.c.hostname)
        .join(devices, devices.c.id == revocations.c.device_id)
        .where(whether(attested, revocations.c.attested_at.is_not(None)))
        .where(matching(search, *revocations.c["summary", "person"], devices.c.hostname))
    )
    return Selection(tx, query.order_by(revocations.c.id))


def held_grants(tx: Transaction, rows: Sequence[Row]) -> list[HeldGrant]:
    known = load_traits(tx, {row.server_id for row in rows})
    found = []
    for row in rows:
        grant, traits = parse(Grant, row.record), known.get(row.server_id)
        tools = traits.tools if traits else ()
        used = [tool for tool in tools if traits and tool.name in traits.used_tools]
        found.append(
            HeldGrant(
                id=row.id,
                device=row.device_id,
                hostname=row.hostname,
                person=row.person,
                client=grant.client,
                name=grant.name,
                server=row.server_id if traits else None,
                identity=grant.server or None,
                scopes=grant.scopes,
                expires_at=iso(grant.expires_at and min(grant.expires_at, _LAST_DATE)),
                refreshable=grant.refreshable,
                worst_case=worst_case(grant),
                unneeded_scopes=unneeded(grant.scopes, tools),
                unused_scopes=unneeded(grant.scopes, used),
            )
        )
    return found


def revocation(row: Row) -> Revocation:
    same = ("id", "reason", "summary", "person", "hostname", "attested_by", "note")
    return Revocation(
        **{name: getattr(row, name) for name in same},
        device=row.device_id,
        server=row.server_id or None,
        opened_at=iso(row.opened_at),
        attested_at=iso(row.attested_at),
    )
