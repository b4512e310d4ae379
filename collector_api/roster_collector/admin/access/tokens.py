"""Tokens, of which only the hash is kept.

An API token (`mra_`) has a name, one role and an end. An enrolment token (`mre_`) only enrols,
and serves many devices. An API token acts on its holder's rights, and stops when they end.
"""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.fleet.jobs.timers import warn_of_tokens
from roster_collector.store.database import Transaction
from roster_collector.store.tables.access import api_tokens, sign_in_links
from roster_collector.store.tables.core import tokens
from roster_collector.values import Document, NotFoundError, iso, seconds_in

Role = Literal["admin", "read", "scim"]
ROLES: tuple[Role, ...] = get_args(Role)
DEFAULT_DAYS = 90
MAX_NAME = 100


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role
    holder: str | None

    @property
    def actor(self) -> str:
        """As the decision log names it, so that no token can pass for a person."""
        return f"token:{self.name}"


def authenticate(tx: Transaction, bearer: str) -> Caller | None:
    """`bearer` is the token alone. Reads only, so any transaction will do."""
    row = tx.execute(sa.select(api_tokens).where(api_tokens.c.sha256 == hashed(bearer))).first()
    valid = row and _api_token_state(row, tx.now) == "valid"
    return Caller(row.name, row.role, row.holder) if valid and row else None


def create_api_token(
    tx: Transaction,
    actor: str,
    name: str,
    role: Role,
    days: float = DEFAULT_DAYS,
    *,
    holder: str | None,
) -> Document:
    """Return its document with `token`, which cannot be shown again.

    Two tokens may share a name, so that one can replace another without a pause.
    """
    name = name.strip()
    if not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise CommandError(f"name the token after its user, in up to {MAX_NAME} plain characters.")
    token_id, token = _new_token("mra")
    expires_at = tx.now + seconds_in(days)
    row = {"id": token_id, "sha256": hashed(token), "name": name, "role": role, "holder": holder}
    row_times = {"created_by": actor, "created_at": tx.now, "expires_at": expires_at}
    tx.execute(api_tokens.insert(), row | row_times)
    log_decision(
        tx, actor, "api-token-create", name, token=token_id, role=role, expires_at=expires_at
    )
    return api_token_documents(tx, api_tokens.c.id == token_id)[0] | {"token": token}


def revoke_api_token(tx: Transaction, actor: str, token_id: str) -> None:
    if not token_id.isalnum() or not _revoke(tx, api_tokens, token_id):
        raise NotFoundError("no API token has that id; `api-token list` shows them.")
    log_decision(tx, actor, "api-token-revoke", token=token_id)
    warn_of_tokens(tx)


def take_over_api_token(tx: Transaction, actor: str, token_id: str, holder: str | None) -> None:
    """The token works again, on the rights of its new holder."""
    its = api_tokens.c.id == token_id
    if not token_id.isalnum() or not (found := api_token_documents(tx, its)):
        raise NotFoundError("no API token has that id; `api-token list` shows them.")
    if found[0]["state"] in ("revoked", "expired"):
        raise CommandError(f"that token is {found[0]['state']}; create another.")
    tx.execute(api_tokens.update().where(its).values(holder=holder, stopped_at=None))
    log_decision(tx, actor, "api-token-take", token=token_id, before=found[0]["holder"])
    warn_of_tokens(tx)


def end_delegations(tx: Transaction, email: str) -> None:
    """Someone is no admin now, so the tokens and links that they handed out stop."""
    tx.execute(sign_in_links.delete().where(sign_in_links.c.holder == email))
    theirs = (api_tokens.c.holder == email, api_tokens.c.stopped_at.is_(None))
    if tx.execute(api_tokens.update().where(*theirs).values(stopped_at=tx.now)).rowcount:
        warn_of_tokens(tx)


def api_token_documents(tx: Transaction, *where: sa.ColumnElement[bool]) -> list[Document]:
    query = sa.select(api_tokens).where(*where).order_by(api_tokens.c.created_at, api_tokens.c.id)
    return [
        {
            "id": row.id,
            "name": row.name,
            "role": row.role,
            "state": _api_token_state(row, tx.now),
            "holder": row.holder,
            "created_by": row.created_by,
            "created_at": iso(row.created_at),
            "expires_at": iso(row.expires_at),
        }
        for row in tx.execute(query)
    ]


def create_token(tx: Transaction, actor: str, seconds: int, label: str = "") -> tuple[str, str]:
    """Return the token's id, and the token, which cannot be shown again."""
    token_id, token = _new_token("mre")
    row = {"id": token_id, "sha256": hashed(token), "label": label}
    tx.execute(tokens.insert(), row | {"created_at": tx.now, "expires_at": tx.now + seconds})
    log_decision(tx, actor, "token-create", label, token=token_id, expires_at=tx.now + seconds)
    warn_of_tokens(tx)
    return token_id, token


def revoke_token(tx: Transaction, actor: str, token_id: str) -> None:
    """Devices that enrolled with it stay enrolled."""
    if not token_id.isalnum() or not _revoke(tx, tokens, token_id):
        raise NotFoundError("no token has that id; `token list` shows them.")
    log_decision(tx, actor, "token-revoke", token=token_id)
    warn_of_tokens(tx)


def list_tokens(tx: Transaction) -> Sequence[sa.Row[Any]]:
    return tx.execute(sa.select(tokens).order_by(tokens.c.created_at, tokens.c.id)).all()


def token_state(token: sa.Row[Any], now: int) -> str:
    if token.revoked_at is not None:
        return "revoked"
    return "expired" if token.expires_at <= now else "valid"


def _api_token_state(token: sa.Row[Any], now: int) -> str:
    state = token_state(token, now)
    return "stopped" if state == "valid" and token.stopped_at is not None else state


def hashed(token: str) -> str:
    # 192 random bits need no slow hash.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _new_token(prefix: str) -> tuple[str, str]:
    token_id = secrets.token_hex(4)
    return token_id, f"{prefix}_{token_id}_{secrets.token_hex(24)}"


def _revoke(tx: Transaction, table: sa.Table, token_id: str) -> bool:
    revoked_at = sa.func.coalesce(table.c.revoked_at, tx.now)
    change = table.update().where(table.c.id == token_id).values(revoked_at=revoked_at)
    return bool(tx.execute(change).rowcount)
