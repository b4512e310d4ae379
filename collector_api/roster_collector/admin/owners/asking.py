"""Ask the users of ownerless servers, and hand to the lead what comes to nothing."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.admin.owners.addressing import DAY, mailbox_of
from roster_collector.admin.owners.notices import named, tell_admins
from roster_collector.admin.queries.owners import OWNERLESS, THIS_TIME, WAITING
from roster_collector.admin.queries.people import known_as
from roster_collector.admin.queries.servers import suggested_owner
from roster_collector.admin.review.servers import own
from roster_collector.fleet.alerts.decision_log import COLLECTOR, log_decision
from roster_collector.fleet.inventory.devices import COUNTING
from roster_collector.fleet.inventory.servers import load_servers
from roster_collector.store import settings
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.core import devices, installs, servers
from roster_collector.store.tables.owners import asks, mail_server

# The first mail, and two reminders.
MAILS = 3
REMIND_AFTER = 2 * DAY
# However its mail has fared, a server reaches the lead by then.
HAND_OVER_AFTER = 14 * DAY
MAX_SCHEDULE_DAYS = 365
MAIL_IS_OFF = "mail is off; set it up in Settings, or with `mail set`."

IN_USE = (
    (installs.c.device_id == devices.c.id)
    & installs.c.present
    & ~installs.c.unopened
    & devices.c.status.in_(COUNTING)
)


@dataclass(frozen=True)
class Asked:
    """Those who have a new question, and the users to whom no mail may go."""

    people: int
    servers: int
    unreachable: int


def ask_users(tx: Transaction, actor: str, *, former_owner: str | None = None) -> Asked:
    """About every ownerless server, or those of one leaver. Nobody is asked the same twice."""
    if settings.load(tx, mail_server) is None:
        raise CommandError(MAIL_IS_OFF)
    which = OWNERLESS & (servers.c.owner == former_owner) if former_owner else OWNERLESS
    users = sa.select(servers.c.id, servers.c.owner, devices.c.person).where(
        which, IN_USE, installs.c.server_id == servers.c.id, ~devices.c.person_left
    )
    earlier = sa.select(asks.c.server_id, asks.c.email).join(servers, THIS_TIME).where(which)
    known, mailbox = set(map(tuple, tx.execute(earlier))), cache(partial(mailbox_of, tx))
    new, unreachable = {}, set()
    found: Iterable[Any] = tx.execute(users.distinct()).all()
    for server_id, owner, person in found:
        if not (email := mailbox(person)):
            unreachable.add(person)
        elif (server_id, email) not in known:
            new[server_id, email] = question(tx, server_id, owner, email)
    tx.execute_many(asks.insert(), list(new.values()))
    asked = Asked(
        len({email for _, email in new}), len({its for its, _ in new}), len(unreachable - {None})
    )
    if not former_owner:
        settings.change(tx, mail_server, asked_at=tx.now)
    if new:
        log_decision(tx, actor, "ask-owners", people=asked.people, servers=asked.servers)
    return asked


def question(tx: Transaction, server_id: str, owner: str | None, email: str) -> dict[str, object]:
    row = {"server_id": server_id, "former_owner": owner or "", "email": email}
    return {**row, "asked_at": tx.now, "due_at": tx.now}


def used_by(tx: Transaction, email: str) -> sa.Select[int, str, str]:
    """The installs on this person's laptops."""
    theirs = devices.c.person.in_(known_as(tx, email))
    return sa.select(installs.c.id, installs.c.server_id, installs.c.name).where(IN_USE, theirs)


def schedule(tx: Transaction, actor: str, days: int | None) -> None:
    """None ends it."""
    if days is not None and not 1 <= days <= MAX_SCHEDULE_DAYS:
        raise CommandError(f"give a number of days from 1 to {MAX_SCHEDULE_DAYS}.")
    if not settings.change(tx, mail_server, ask_every_days=days):
        raise CommandError(MAIL_IS_OFF)
    log_decision(tx, actor, "schedule-asking" if days else "end-asking", every_days=days)


def hand_over(tx: Transaction) -> None:
    hopeful = WAITING & ((asks.c.mails < MAILS) | (asks.c.due_at > tx.now))
    spent = sa.func.count(sa.case((hopeful, 1))) == 0
    query = (
        sa.select(servers.c.id, servers.c.label)
        .join(asks, THIS_TIME)
        .where(OWNERLESS, asks.c.handed_over_at.is_(None))
        .group_by(servers.c.id, servers.c.label)
        .having(spent | (sa.func.min(asks.c.asked_at) <= tx.now - HAND_OVER_AFTER))
    )
    for server in tx.execute(query).all():
        its = asks.update().filter_by(server_id=server.id, handed_over_at=None)
        tx.execute(its.values(handed_over_at=tx.now))
        log_decision(tx, COLLECTOR, "hand-over", "Nobody took it.", server_id=server.id)
        text = f"Nobody took {named(server.label)}. Name its owner in the console, under Owners."
        tell_admins(tx, f"ownerless {server.id}", "An MCP server still has no owner", text)


def accept_suggestions(database: Database, actor: str) -> dict[str, str]:
    """Give each ownerless server its suggested owner. Returns the owners by server id."""
    with database.read() as tx:
        ids = tx.execute(sa.select(servers.c.id).where(OWNERLESS)).scalars().all()
    owners = {}

    def accept(tx: Transaction, server_id: str) -> None:
        still = tx.execute(sa.select(servers.c.id).where(OWNERLESS).filter_by(id=server_id)).first()
        if still and (email := suggested_owner(tx, server_id)):
            own(tx, actor, load_servers(tx, [server_id])[server_id], email)
            owners[server_id] = email

    database.in_turns(ids, accept)
    return owners
