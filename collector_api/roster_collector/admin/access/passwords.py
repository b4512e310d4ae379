"""Passwords, and the limit on guessing them, which the database holds for every replica."""

import hashlib
import secrets
import threading
import unicodedata

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.admin.access.accounts import load_account
from roster_collector.admin.access.sessions import derive, same
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.access import accounts, password_guesses, sessions, sign_in_links

MIN_LENGTH, MAX_LENGTH = 12, 1000
GUESS_MINUTES = 15
GUESSES_PER_ACCOUNT = 10
GUESSES_PER_ADDRESS = 50

# One of OWASP's equivalent scrypt settings: 32 MiB for each hash in progress.
_COST = (2**15, 8, 3)
_HASHING = threading.Semaphore(2)


class TooManyGuessesError(CommandError):
    pass


def hash_password(password: str) -> str:
    if not MIN_LENGTH <= len(password) <= MAX_LENGTH:
        raise CommandError(f"choose a password of {MIN_LENGTH} to {MAX_LENGTH} characters.")
    return _hash(password, secrets.token_hex(16), *_COST)


def set_password(tx: Transaction, actor: str, email: str, hashed: str) -> None:
    """Every session and link of the account ends, and wrong guesses are forgotten."""
    tx.execute(accounts.update().where(accounts.c.email == email).values(password_hash=hashed))
    for table in (sessions, sign_in_links):
        tx.execute(table.delete().where(table.c.email == email))
    guesses = password_guesses.c.account == derive(email, "guess")
    tx.execute(password_guesses.delete().where(guesses))
    log_decision(tx, actor, "user-password", account=email)


def check_password(database: Database, email: str, password: str, address: str) -> None:
    """Refuse in the same words, and the same time, whether or not the account exists."""
    guess = {"account": derive(email, "guess"), "address": derive(address, "guess")}
    # Once over the limit, a guesser takes the write lock no more.
    with database.read() as tx:
        _check_limits(tx, guess)
    # Counted before it is checked, so that guesses sent together cannot pass the limit.
    with database.write() as tx:
        _check_limits(tx, guess)
        tx.execute(password_guesses.delete().where(~_recent(tx)))
        tx.execute(password_guesses.insert(), guess | {"at": tx.now})
        account = load_account(tx, email)
    stored = (account and account.password_hash) or "scrypt${}${}${}$none$".format(*_COST)
    _, n, r, p, salt, _ = stored.split("$")
    if not same(_hash(password, salt, int(n), int(r), int(p)), stored):
        raise CommandError("that email address and password do not match; try again.")
    with database.write() as tx:
        tx.execute(password_guesses.delete().where(password_guesses.c.account == guess["account"]))


def _check_limits(tx: Transaction, guess: dict[str, str]) -> None:
    for name, limit in (("account", GUESSES_PER_ACCOUNT), ("address", GUESSES_PER_ADDRESS)):
        query = sa.select(sa.func.count()).where(password_guesses.c[name] == guess[name])
        if tx.execute(query.where(_recent(tx))).scalar_one() >= limit:
            raise TooManyGuessesError(
                f"too many wrong passwords; wait {GUESS_MINUTES} minutes, "
                "or ask an admin for a sign-in link."
            )


def _recent(tx: Transaction) -> sa.ColumnElement[bool]:
    return password_guesses.c.at > tx.now - GUESS_MINUTES * 60


def _hash(password: str, salt: str, n: int, r: int, p: int) -> str:
    # Keyboards differ in how they compose an accent.
    typed = unicodedata.normalize("NFKC", password).encode(errors="replace")
    with _HASHING:
        digest = hashlib.scrypt(typed, salt=salt.encode(), n=n, r=r, p=p, maxmem=2**27, dklen=32)
    return f"scrypt${n}${r}${p}${salt}${digest.hex()}"
