"""Sessions, and the one-time links that start one."""

import hashlib
import hmac
import secrets
from dataclasses import dataclass

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.admin.access.accounts import ROLES, find_account, local_admin
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.fleet.inventory.devices import has_left
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.access import accounts, sessions, sign_in_links
from roster_collector.store.tables.core import decisions, leavers

SESSION_SECONDS = 12 * 3600
LINK_MINUTES = 15


@dataclass(frozen=True)
class User:
    email: str
    role: str
    method: str
    started_at: int

    def may(self, role: str) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


def new_secret() -> str:
    return secrets.token_hex(32)


def derive(secret: str, purpose: str) -> str:
    """A value that only the holder of `secret` can make, and that does not give it away."""
    return hmac.new(secret.encode(), purpose.encode(), hashlib.sha256).hexdigest()


def same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


def start_session(tx: Transaction, email: str, method: str, granted_role: str | None = None) -> str:
    """Return the cookie's value."""
    if has_left(tx, email):
        raise CommandError(f"the directory says that {email} has left; ask an admin.")
    cookie = new_secret()
    tx.execute(sessions.delete().where(sessions.c.started_at <= tx.now - SESSION_SECONDS))
    row = {"email": email, "method": method, "granted_role": granted_role, "started_at": tx.now}
    position = tx.execute(sa.select(sa.func.max(decisions.c.id))).scalar() or 0
    tx.execute(sessions.insert(), row | {"sha256": _stored(cookie), "log_position": position})
    tx.execute(accounts.update().where(accounts.c.email == email).values(signed_in_at=tx.now))
    return cookie


def signed_in(tx: Transaction, cookie: str) -> User | None:
    """Read on every request, so that a changed role or a departure counts at once."""
    role = sa.func.coalesce(accounts.c.role, sessions.c.granted_role).label("role")
    # Suspending and restoring a person is how a stolen session is ended.
    left_since = sa.exists().where(
        decisions.c.id > sessions.c.log_position,
        decisions.c.action == "left",
        decisions.c.detail["person"].as_string() == sessions.c.email,
    )
    query = (
        sa.select(sessions.c.email, role, sessions.c.method, sessions.c.started_at)
        .outerjoin(accounts, accounts.c.email == sessions.c.email)
        .where(
            sessions.c.sha256 == _stored(cookie),
            sessions.c.started_at > tx.now - SESSION_SECONDS,
            role.is_not(None),
            ~sa.exists().where(leavers.c.email == sessions.c.email),
            ~left_since,
        )
    )
    row = tx.execute(query).first()
    return User(**row._asdict()) if row else None


def end_session(tx: Transaction, cookie: str) -> None:
    tx.execute(sessions.delete().where(sessions.c.sha256 == _stored(cookie)))


def sign_in_link(
    database: Database,
    base_url: str,
    actor: str,
    email: str | None = None,
    holder: str | None = None,
) -> str:
    """A link that signs in once, within LINK_MINUTES: by default, as this machine's admin."""
    with database.write() as tx:
        return create_link(tx, base_url, actor, email, holder)


def create_link(
    tx: Transaction, base_url: str, actor: str, email: str | None, holder: str | None
) -> str:
    token = new_secret()
    email = find_account(tx, email).email if email else local_admin(tx, actor)
    tx.execute(sign_in_links.delete().where(sign_in_links.c.expires_at <= tx.now))
    row = {"sha256": _stored(token), "email": email, "expires_at": tx.now + LINK_MINUTES * 60}
    tx.execute(sign_in_links.insert(), row | {"holder": holder})
    log_decision(tx, actor, "sign-in-link", account=email)
    return f"{base_url.rstrip('/')}/sign-in/link?token={token}"


def link_holder(tx: Transaction, token: str) -> str:
    query = sa.select(sign_in_links.c.email).where(
        sign_in_links.c.sha256 == _stored(token), sign_in_links.c.expires_at > tx.now
    )
    if email := tx.execute(query).scalar():
        return str(email)
    raise CommandError("that link is used or too old; `mcp-roster-collector link` makes another.")


def use_link(database: Database, token: str) -> str:
    """Return the new session's cookie. The account's other links end with this one."""
    # A stranger's made-up link must not take the write lock.
    with database.read() as tx:
        link_holder(tx, token)
    with database.write() as tx:
        email = link_holder(tx, token)
        tx.execute(sign_in_links.delete().where(sign_in_links.c.email == email))
        return start_session(tx, email, "link")


def _stored(secret: str) -> str:
    return derive(secret, "stored")
