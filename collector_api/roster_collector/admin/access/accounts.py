"""Named accounts and their roles."""

import getpass
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.admin.access.tokens import end_delegations
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.store.database import Transaction
from roster_collector.store.tables.access import accounts, sessions, sign_in_links, sso_users
from roster_collector.store.tables.core import leavers
from roster_collector.values import as_email, checked_email

ADMIN, READER, OWNER = "admin", "read-only", "owner"
# Least first: each role may see all that those before it may. An owner has no account.
ROLES = (OWNER, READER, ADMIN)
ACCOUNT_ROLES = (READER, ADMIN)
REMOVED = (
    "The account is removed. Its sessions, links and API tokens have stopped, and single sign-on "
    "now shows that person only their own servers."
)

Account = sa.Row[Any]

_ACCOUNTS = sa.select(accounts, leavers.c.left_at).outerjoin(
    leavers, leavers.c.email == accounts.c.email
)


def load_account(tx: Transaction, email: str) -> Account | None:
    return tx.execute(_ACCOUNTS.where(accounts.c.email == email)).first()


def find_account(tx: Transaction, text: str) -> Account:
    if account := load_account(tx, checked_email(text)):
        return account
    raise CommandError(f"{text.strip()} has no account; `user add` makes one.")


def list_accounts(tx: Transaction) -> Sequence[Account]:
    return tx.execute(_ACCOUNTS.order_by(accounts.c.email)).all()


def save_account(tx: Transaction, actor: str, text: str, role: str) -> str:
    """Add an account or change its role, and return its email address."""
    email = checked_email(text)
    if role not in ACCOUNT_ROLES:
        raise CommandError(f"choose the role {' or '.join(ACCOUNT_ROLES)}.")
    tx.insert_missing(accounts, [{"email": email, "role": role, "created_at": tx.now}])
    tx.execute(accounts.update().where(accounts.c.email == email).values(role=role))
    log_decision(tx, actor, "user-add", account=email, role=role)
    if role != ADMIN:
        end_delegations(tx, email)
    return email


def remove_account(tx: Transaction, actor: str, text: str) -> None:
    """Their groups at the OpenID provider do not take the account's place."""
    email = find_account(tx, text).email
    for table in (accounts, sessions, sign_in_links):
        tx.execute(table.delete().where(table.c.email == email))
    tx.insert_missing(sso_users, [{"email": email, "removed": True}])
    tx.execute(sso_users.update().where(sso_users.c.email == email).values(removed=True))
    log_decision(tx, actor, "user-remove", account=email)
    end_delegations(tx, email)


def local_admin(tx: Transaction, actor: str) -> str:
    """The account of whoever runs this process, who holds the database and so is an admin."""
    try:
        email = as_email(f"{getpass.getuser()}@localhost")
    except (KeyError, OSError):
        email = None
    email = email or "admin@localhost"
    return email if load_account(tx, email) else save_account(tx, actor, email, ADMIN)
