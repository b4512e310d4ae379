"""People: those in a directory, and those whom only the fleet knows."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.admin.queries.search import containing, folded, matching
from roster_collector.admin.queries.selection import Condition, Row, Selection
from roster_collector.fleet.inventory.devices import COUNTING
from roster_collector.store import settings
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import devices, leavers, servers, sightings
from roster_collector.store.tables.directory import addresses, people
from roster_collector.store.tables.owners import mail_server
from roster_collector.values import Document, NotFoundError, some

# Someone unlisted has a laptop or owns a server, but is in no directory. They count as active.
PERSON_STATUSES = ("active", "left", "unlisted")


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


def is_ours(tx: Transaction, address: sa.ColumnElement[str]) -> Condition:
    """Whether the directory or the mail domains bear out a laptop's claim. True with neither."""
    server = settings.load(tx, mail_server)
    if not (server or tx.execute(sa.select(addresses.c.email).limit(1)).first()):
        return sa.true()
    domains = server.domains if server else ()
    at_ours = (address.endswith(f"@{domain}", autoescape=True) for domain in domains)
    return sa.or_(sa.exists().where(addresses.c.email == address), *at_ours)


def count_people(tx: Transaction, search: str = "", status: str | None = None) -> int:
    return Selection(tx, sa.select(_people(search, status))).count()


def count_people_by_status(tx: Transaction, search: str = "") -> dict[str, int]:
    return Selection(tx, sa.select(_people(search, None))).count_by("status")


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


def find_person(tx: Transaction, text: str) -> list[str]:
    """The addresses of the person with this address or name, if any laptop was ever theirs.

    An empty answer about a mistyped person would read as "they never ran it".
    """
    text = text.strip()
    if "@" in text:
        email = text.rpartition("<")[2].rstrip(">").lower()
    else:
        if not (emails := _called(tx, text)):
            raise NotFoundError(f"nobody is called {text[:80]!r}; give an email address.")
        if len(emails) > 1:
            raise CommandError(f"{text[:80]!r} could be {some(emails)}; give one address.")
        (email,) = emails
    theirs = known_as(tx, email)
    had = (sa.exists().where(table.c.person.in_(theirs)) for table in (devices, sightings))
    if not any(tx.execute(sa.select(query)).scalar() for query in had):
        raise NotFoundError(
            f"no laptop is known to have been {email[:200]}'s; check the spelling under People, "
            "or give their device a person."
        )
    return theirs


def leavers_among(tx: Transaction, emails: Iterable[str | None]) -> set[str]:
    query = sa.select(leavers.c.email).where(leavers.c.email.in_(set(filter(None, emails))))
    return set(tx.execute(query).scalars())


def directory_entry(tx: Transaction, email: str) -> Row | None:
    query = sa.select(people).join(addresses, addresses.c.person_id == people.c.id)
    return tx.execute(query.where(addresses.c.email == email)).first()


def _called(tx: Transaction, text: str) -> list[str]:
    """One address for each person who may be meant. Only whole words count: Ana is not Diana."""
    named = sa.select(people.c.email, people.c.name).where(matching(text, people.c.name))
    typed = _words(text)
    found = {row.email: _words(row.name) for row in tx.execute(named.where(people.c.email != ""))}
    exact = {email for email, words in found.items() if words == typed}
    emails = exact or {email for email, words in found.items() if words >= typed}
    for column in (devices.c.person, addresses.c.email):
        starts = column.startswith(f"{text.lower()}@", autoescape=True)
        for email in tx.execute(sa.select(column).where(starts).distinct()).scalars().all():
            listed = directory_entry(tx, email)
            emails.add((listed and listed.email) or email)
    return sorted(emails) if typed else []


def _words(name: str) -> set[str]:
    return set(re.findall(r"\w+", folded(name)))


def _people(search: str, status: str | None) -> sa.Subquery:
    listed_status = sa.case((people.c.has_left, "left"), else_="active").label("status")
    listed = sa.select(*people.c["id", "email", "name", "source"], listed_status)
    listed = listed.where(people.c.email != "")
    email = unlisted().subquery().c.email
    gone = sa.exists().where(leavers.c.email == email)
    others = sa.select(
        sa.literal(0), email, sa.literal(""), sa.null(), sa.case((gone, "left"), else_="unlisted")
    )
    if search:
        listed = listed.where(matching(search, people.c.name, also=_has_address))
        others = others.where(matching(search, email))
    everyone = sa.union_all(listed, others).subquery()
    return sa.select(everyone).where(everyone.c.status == status).subquery() if status else everyone


def _has_address(word: str) -> sa.ColumnElement[bool]:
    theirs = sa.select(addresses.c.person_id).where(containing(word, addresses.c.email))
    return people.c.id.in_(theirs)
