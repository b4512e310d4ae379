"""Send what is due. One process at a time holds the lease, and no transaction waits on SMTP.

A mail is written from `asks` and `notices` as it leaves, so it is never stale and its link is never
stored. A crash just after the server took one sends it twice.
"""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.admin.owners.addressing import DAY, drop_link, mailbox_of, new_link
from roster_collector.admin.owners.asking import REMIND_AFTER, Asked, ask_users, used_by
from roster_collector.integrations.mail.compose import TO_MAIL, Letter, letter_for
from roster_collector.integrations.mail.settings import console_url, link_fault, required_server
from roster_collector.integrations.mail.smtp import Connection, MailError, RefusedMailError
from roster_collector.store import settings
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.core import installs
from roster_collector.store.tables.owners import asks, mail_server, notices, recipients

log = logging.getLogger(__name__)

# Renewed for each mail, and longer than one can take.
LEASE_SECONDS = 600
_WAIT_SECONDS = 120
_MAX_SERVER_WAIT = 900

Progress = Callable[[str, int], None]


@dataclass
class Round:
    sent: int = 0
    refused: int = 0
    # Why the round stopped early.
    error: str | None = None


def deliver_due(database: Database) -> Round:
    with database.read() as tx:
        server = settings.load(tx, mail_server)
        if not server or max(server.retry_at, server.leased_until) > tx.now or not _due(tx):
            return Round()
    with _lease(database, 0) as holder:
        return _deliver(database, holder) if holder else Round()


def ask_now(
    database: Database, actor: str, progress: Progress = lambda *_: None
) -> tuple[Asked, Round]:
    """Returns once the mails are sent."""
    with database.read() as tx:
        if fault := link_fault(tx, required_server(tx)):
            raise CommandError(f"{fault}.")
    with _lease(database, _WAIT_SECONDS) as holder:
        if not holder:
            raise CommandError("the collector is busy sending mail; try again in a few minutes.")
        with database.write() as tx:
            asked = ask_users(tx, actor)
        return asked, _deliver(database, holder, progress)


@contextmanager
def _lease(database: Database, patience: float) -> Iterator[str | None]:
    holder, deadline = os.urandom(8).hex(), time.monotonic() + patience
    while True:
        with database.write() as tx:
            free = mail_server.c.leased_until <= tx.now
            until = tx.now + LEASE_SECONDS
            held = settings.change(tx, mail_server, free, leased_to=holder, leased_until=until)
        if held or time.monotonic() >= deadline:
            break
        time.sleep(0.2)
    try:
        yield holder if held else None
    finally:
        with database.write() as tx:
            settings.change(tx, mail_server, mail_server.c.leased_to == holder, leased_until=0)


def _due(tx: Transaction) -> list[str]:
    """Who has mail waiting, with the urgent first."""
    told = sa.select(notices.c.email).where(notices.c.sent_at.is_(None))
    asked = sa.select(asks.c.email).where(TO_MAIL, asks.c.due_at <= tx.now)
    failing = recipients.c.retry_at > tx.now
    resting = failing | (recipients.c.routine_at > tx.now - DAY)
    found: list[str] = []
    for query, held in ((told.where(notices.c.urgent), failing), (told, resting), (asked, resting)):
        barred = sa.exists().where(recipients.c.email == query.selected_columns.email, held)
        found += tx.execute(query.where(~barred).distinct().order_by("email")).scalars()
    return list(dict.fromkeys(found))


def _deliver(database: Database, holder: str, progress: Progress = lambda *_: None) -> Round:
    with database.read() as tx:
        server, due, url = required_server(tx), _due(tx), console_url(tx)
        if fault := link_fault(tx, server):
            return Round(error=fault)
    done, ours = Round(), mail_server.c.leased_to == holder
    with closing(Connection(server)) as connection:
        for email in due:
            with database.write() as tx:
                if not settings.change(tx, mail_server, ours, leased_until=tx.now + LEASE_SECONDS):
                    break
                if not (letter := _prepare(tx, email)):
                    continue
                token = new_link(tx, email)
            try:
                connection.send(letter.mail(f"{url}/answer/{token}"))
            except MailError as error:
                with database.write() as tx:
                    drop_link(tx, token)
                    _failed(tx, email, error)
                if not isinstance(error, RefusedMailError):
                    log.warning("Mail waits: the mail server %s.", error)
                    done.error = f"the mail server {error}"
                    break
                done.refused += 1
            else:
                with database.write() as tx:
                    _sent(tx, letter)
                done.sent += 1
                progress("Mails sent", done.sent)
    return done


def _prepare(tx: Transaction, email: str) -> Letter | None:
    tx.insert_missing(
        recipients,
        [{"email": email, "routine_at": 0, "retry_at": 0, "failures": 0, "last_error": None}],
    )
    if not mailbox_of(tx, email):
        tx.execute(notices.delete().filter_by(email=email, sent_at=None))
        _update(tx, email, retry_at=tx.now + DAY, last_error="no mail may go to this address")
        return None
    theirs = used_by(tx, email).with_only_columns(installs.c.server_id)
    gone = asks.update().filter_by(email=email, answer=None, named_by=None)
    tx.execute(gone.where(asks.c.server_id.not_in(theirs)).values(answer="removed"))
    last = tx.execute(sa.select(recipients.c.routine_at).filter_by(email=email)).scalar_one()
    letter = letter_for(tx, email, routine=last <= tx.now - DAY)
    return letter if letter.asks or letter.notices else None


def _sent(tx: Transaction, letter: Letter) -> None:
    for row in letter.notices:
        tx.execute(
            notices.update().filter_by(email=row.email, about=row.about), {"sent_at": tx.now}
        )
    for row in letter.asks:
        one = asks.update().filter_by(**{c.name: getattr(row, c.name) for c in asks.primary_key})
        tx.execute(one.values(mails=asks.c.mails + 1, due_at=tx.now + REMIND_AFTER))
    is_routine = letter.asks or not all(row.urgent for row in letter.notices)
    routine = {"routine_at": tx.now} if is_routine else {}
    _update(tx, letter.email, failures=0, last_error=None, **routine)
    settings.change(tx, mail_server, failures=0, retry_at=0, last_error=None, last_sent_at=tx.now)


def _failed(tx: Transaction, email: str, error: MailError) -> None:
    words = f"the mail server {error}"
    if isinstance(error, RefusedMailError):
        count = tx.execute(sa.select(recipients.c.failures).filter_by(email=email)).scalar_one()
        later = tx.now + min(300 << min(count, 10), DAY)
        _update(tx, email, failures=count + 1, retry_at=later, last_error=words)
    elif server := settings.load(tx, mail_server):
        count = server.failures
        later = tx.now + min(5 << min(count, 10), _MAX_SERVER_WAIT)
        settings.change(tx, mail_server, failures=count + 1, retry_at=later, last_error=words)


def _update(tx: Transaction, email: str, **values: object) -> None:
    tx.execute(recipients.update().filter_by(email=email).values(values))
