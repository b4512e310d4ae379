"""What the OpenID provider's word is worth here: whose address it is, and which role follows."""

from dataclasses import dataclass

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.admin.access.accounts import ADMIN, OWNER, load_account
from roster_collector.admin.access.tokens import end_delegations
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.store.database import Transaction
from roster_collector.store.tables.access import sessions, sso_users
from roster_collector.store.tables.owners import personal_links
from roster_collector.values import NotFoundError, checked_email

_REMOVED = "Your account was removed, so you see only your own servers. Ask an admin for a role."
_NO_GROUPS = (
    "Your groups are missing from the sign-in, as you are in too many, so you see only your own "
    "servers. Ask an admin for an account, or to have only the application's groups sent."
)


@dataclass(frozen=True, kw_only=True)
class Person:
    email: str
    # Subjects mean nothing at another issuer, and at Entra not even in another application.
    provider: str
    subject: str
    # None where the provider left the groups out.
    role: str | None


def admit(tx: Transaction, person: Person) -> tuple[str, str]:
    """Return the role that applies without an account, and what to tell the person of it."""
    tx.insert_missing(sso_users, [{"email": person.email, "removed": False}])
    theirs = sso_users.c.email == person.email
    known = tx.execute(sa.select(sso_users).where(theirs)).one()
    if known.provider == person.provider and known.subject != person.subject:
        raise CommandError(
            f"{person.email} belongs to another user of your identity provider. If it is now "
            f"yours, ask an admin to run `mcp-roster-collector user reset {person.email}`."
        )
    bound = {"provider": person.provider, "subject": person.subject}
    tx.execute(sso_users.update().where(theirs).values(bound))
    if load_account(tx, person.email):
        return OWNER, ""
    role = OWNER if known.removed else person.role or OWNER
    if role != ADMIN:
        end_delegations(tx, person.email)
    # Their other sessions must not keep what their groups no longer give.
    tx.execute(sessions.update().where(sessions.c.email == person.email).values(granted_role=role))
    if known.removed:
        return role, "" if person.role == OWNER else _REMOVED
    return role, "" if person.role else _NO_GROUPS


def reset(tx: Transaction, actor: str, text: str) -> str:
    """Let the address go to whoever signs in with it next, and let their groups count again."""
    email = checked_email(text)
    if not tx.execute(sso_users.delete().where(sso_users.c.email == email)).rowcount:
        raise NotFoundError(f"{email} has not used single sign-on; there is nothing to reset.")
    tx.execute(sessions.delete().where(sessions.c.email == email, sessions.c.method == "oidc"))
    tx.execute(personal_links.delete().where(personal_links.c.email == email))
    log_decision(tx, actor, "user-reset", account=email)
    # With no account, their rights came from the user who has just lost the address.
    if not load_account(tx, email):
        end_delegations(tx, email)
    return email
