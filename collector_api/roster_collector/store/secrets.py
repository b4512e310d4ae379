"""Keys that live in the database, so that replicas and backups share them."""

import os
from collections.abc import Callable

import sqlalchemy as sa

from roster_collector.store.database import Database
from roster_collector.store.tables.core import secrets
from roster_signing.keys import SigningKey

FLEET_KEY = "fleet-key"


def shared_secret(database: Database, name: str, make: Callable[[], str]) -> str:
    """Return the named secret, making it on first use."""
    with database.write() as tx:
        value = tx.execute(sa.select(secrets.c.value).where(secrets.c.name == name)).scalar()
        if value is None:
            value = make()
            tx.execute(secrets.insert(), {"name": name, "value": value})
    return str(value)


def collector_key(database: Database) -> SigningKey:
    """The key that agents pin when they enrol."""
    pem = shared_secret(database, "collector-key", lambda: SigningKey.generate().to_pem().decode())
    return SigningKey.from_pem(pem.encode())


def fleet_key(database: Database) -> str:
    """The key that agents digest withheld words with. It never changes, or identities would."""
    return shared_secret(database, FLEET_KEY, lambda: os.urandom(32).hex())
