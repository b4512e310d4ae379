"""Who may be written to, and the personal links that they are sent."""

import hashlib
import re
import secrets

import sqlalchemy as sa

from roster_collector.admin.queries.people import directory_entry
from roster_collector.fleet.inventory.devices import has_left
from roster_collector.store import settings
from roster_collector.store.database import Transaction
from roster_collector.store.tables.owners import mail_server, personal_links
from roster_collector.values import NotFoundError

DAY = 86_400
LINK_DAYS = 14
# Narrower than the standard: relays read `%` and `!` as a route, and headers `=?` as an encoding.
DOMAIN = re.compile(r"[a-z0-9-]+(\.[a-z0-9-]+)*")
MAILBOX = re.compile(rf"[a-z0-9_+'&-]+(\.[a-z0-9_+'&-]+)*@{DOMAIN.pattern}")


def mailbox_of(tx: Transaction, email: str | None) -> str | None:
    """Where this person's mail goes, if any may. A laptop's address is only its own claim."""
    server = settings.load(tx, mail_server)
    if not (server and email) or has_left(tx, email):
        return None
    listed = directory_entry(tx, email)
    address: str = (listed and listed.email) or email
    is_ours = listed is not None or email.rpartition("@")[2] in server.domains
    return address if is_ours and MAILBOX.fullmatch(address) else None


def new_link(tx: Transaction, email: str) -> str:
    """Only its digest is stored."""
    token = secrets.token_hex(20)
    row = {"sha256": _digest(token), "email": email, "expires_at": tx.now + LINK_DAYS * DAY}
    tx.execute(personal_links.insert(), row)
    return token


def drop_link(tx: Transaction, token: str) -> None:
    tx.execute(personal_links.delete().filter_by(sha256=_digest(token)))


def holder_of(tx: Transaction, token: str) -> str:
    query = sa.select(personal_links.c.email).filter_by(sha256=_digest(token))
    email: str | None = tx.execute(query.where(personal_links.c.expires_at > tx.now)).scalar()
    if not (email and mailbox_of(tx, email)):
        raise NotFoundError(
            "this link has expired, or is not whole; use your newest mail, or ask security."
        )
    return email


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
