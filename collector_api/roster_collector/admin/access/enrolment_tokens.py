"""Enrolment tokens. They only enrol; each serves many devices, and only its hash is kept."""

import hashlib
import secrets
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.fleet.jobs.timers import warn_of_tokens
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import tokens

DEFAULT_DAYS = 90


def create_token(tx: Transaction, actor: str, seconds: int, label: str = "") -> tuple[str, str]:
    """Return the token's id, and the token, which cannot be shown again."""
    token_id = secrets.token_hex(4)
    token = f"mre_{token_id}_{secrets.token_hex(24)}"
    row = {"id": token_id, "sha256": hashed(token), "label": label}
    tx.execute(tokens.insert(), row | {"created_at": tx.now, "expires_at": tx.now + seconds})
    log_decision(tx, actor, "token-create", label, token=token_id, expires_at=tx.now + seconds)
    warn_of_tokens(tx)
    return token_id, token


def revoke_token(tx: Transaction, actor: str, token_id: str) -> None:
    """Devices that enrolled with it stay enrolled."""
    revoked_at = sa.func.coalesce(tokens.c.revoked_at, tx.now)
    change = tokens.update().where(tokens.c.id == token_id).values(revoked_at=revoked_at)
    if not tx.execute(change).rowcount:
        raise CommandError("no token has that id; `token list` shows them.")
    log_decision(tx, actor, "token-revoke", token=token_id)
    warn_of_tokens(tx)


def list_tokens(tx: Transaction) -> Sequence[sa.Row[Any]]:
    return tx.execute(sa.select(tokens).order_by(tokens.c.created_at, tokens.c.id)).all()


def token_state(token: sa.Row[Any], now: int) -> str:
    if token.revoked_at is not None:
        return "revoked"
    return "expired" if token.expires_at <= now else "valid"


def hashed(token: str) -> str:
    # 192 random bits need no slow hash.
    return hashlib.sha256(token.encode()).hexdigest()
