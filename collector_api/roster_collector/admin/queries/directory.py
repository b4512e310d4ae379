"""People, and laptops without an agent, as plain documents for the commands, console and API."""

from collections import Counter, defaultdict
from typing import Any

import sqlalchemy as sa

from roster_cli.output import printable
from roster_collector.fleet.inventory.devices import COUNTING
from roster_collector.fleet.inventory.managed_devices import has_agent
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import devices, installs, leavers, servers
from roster_collector.store.tables.directory import addresses, managed_devices, people
from roster_collector.values import Document

# Someone unlisted has a laptop or owns a server, but is in no directory. They count as active.
PERSON_STATUSES = ("active", "left", "unlisted")


def suggested_owner(tx: Transaction, server_id: str) -> str | None:
    """The first active person who installed it; one who still has it, if there is any."""
    query = (
        sa.select(devices.c.person)
        .join(installs, installs.c.device_id == devices.c.id)
        .where(installs.c.server_id == server_id, devices.c.person.is_not(None))
        .where(~devices.c.person_left)
        .order_by(installs.c.id)
        .limit(1)
    )
    found = (tx.execute(query.where(installs.c.present == has)).scalar() for has in (True, False))
    return next(filter(None, found), None)


def unlisted() -> sa.CompoundSelect[Any]:
    """The addresses that the fleet knows and no directory does."""
    return sa.union(
        *(
            sa.select(column.label("email")).where(
                column.is_not(None), ~sa.exists().where(addresses.c.email == column)
            )
            for column in (devices.c.person, servers.c.owner)
        )
    )


def count_people(tx: Transaction, search: str = "", status: str | None = None) -> int:
    return _count(tx, _people(search, status))


def people_documents(
    tx: Transaction, search: str = "", status: str | None = None, limit: int = 100, offset: int = 0
) -> list[Document]:
    """One page, by address. `search` is any part of a name or an address."""
    found = _people(search, status)
    query = sa.select(found).order_by(found.c.email, found.c.id).limit(limit).offset(offset)
    rows = tx.execute(query).all()
    aliases = defaultdict(list)
    theirs = sa.select(addresses).where(addresses.c.person_id.in_([row.id for row in rows]))
    for address in tx.execute(theirs.order_by(addresses.c.email)):
        aliases[address.person_id].append(address.email)
    emails = [aliases[row.id] or [row.email] for row in rows]
    everyone = [email for group in emails for email in group]
    held = tx.execute(
        sa.select(devices.c.person, devices.c.status).where(devices.c.person.in_(everyone))
    )
    laptops = Counter(row.person for row in held if row.status in COUNTING)
    owners = sa.select(servers.c.owner).where(servers.c.owner.in_(everyone))
    owned = Counter(tx.execute(owners).scalars())
    return [
        {
            "email": row.email,
            "name": row.name,
            "addresses": group,
            "status": row.status,
            "source": row.source,
            "devices": sum(laptops[email] for email in group),
            "owns": sum(owned[email] for email in group),
        }
        for row, group in zip(rows, emails, strict=True)
    ]


def known_as(tx: Transaction, email: str) -> list[str]:
    """Every address of the person who has this one."""
    person = sa.select(addresses.c.person_id).where(addresses.c.email == email).scalar_subquery()
    query = sa.select(addresses.c.email).where(addresses.c.person_id == person)
    return sorted(tx.execute(query).scalars()) or [email]


def count_managed(tx: Transaction) -> int:
    """How many laptops the device exports list."""
    return _count(tx, managed_devices)


def count_without_agent(tx: Transaction, search: str = "") -> int:
    return _count(tx, _without_agent(search).subquery())


def without_agent_documents(
    tx: Transaction, search: str = "", limit: int = 100, offset: int = 0
) -> list[Document]:
    """One page, by hostname. `search` is any part of a hostname, serial number or address."""
    query = _without_agent(search).order_by(managed_devices.c.host_key, managed_devices.c.id)
    return [row._asdict() for row in tx.execute(query.limit(limit).offset(offset))]


def _count(tx: Transaction, rows: sa.FromClause) -> int:
    return int(tx.execute(sa.select(sa.func.count()).select_from(rows)).scalar_one())


def _without_agent(search: str) -> sa.Select[Any]:
    shown = managed_devices.c["hostname", "serial", "person", "platform", "source"]
    query = sa.select(*shown).where(~has_agent())
    return query.where(_contains(search, *list(shown)[:3])) if search else query


def _people(search: str, status: str | None) -> sa.Subquery:
    standing = sa.case((people.c.has_left, "left"), else_="active").label("status")
    listed = sa.select(*people.c["id", "email", "name", "source"], standing)
    listed = listed.where(people.c.email != "")
    email = unlisted().subquery().c.email
    gone = sa.exists().where(leavers.c.email == email)
    others = sa.select(
        sa.literal(0), email, sa.literal(""), sa.null(), sa.case((gone, "left"), else_="unlisted")
    )
    if search:
        by_address = sa.select(addresses.c.person_id).where(_contains(search, addresses.c.email))
        listed = listed.where(_contains(search, people.c.name) | people.c.id.in_(by_address))
        others = others.where(_contains(search, email))
    everyone = sa.union_all(listed, others).subquery()
    return sa.select(everyone).where(everyone.c.status == status).subquery() if status else everyone


def _contains(search: str, *columns: sa.ColumnElement[Any]) -> sa.ColumnElement[bool]:
    text = printable(search.strip()[:200])
    return sa.or_(*(column.icontains(text, autoescape=True) for column in columns))
