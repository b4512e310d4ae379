"""Read and write the fleet's settings: the one row of a table in `tables.settings`."""

from typing import Any

import sqlalchemy as sa

from roster_collector.store.database import Transaction


def load(tx: Transaction, setting: sa.Table) -> sa.Row[Any] | None:
    """None if nobody has set it."""
    return tx.execute(sa.select(setting)).first()


def save(tx: Transaction, setting: sa.Table, **values: Any) -> None:
    clear(tx, setting)
    tx.execute(setting.insert(), values)


def change(
    tx: Transaction, setting: sa.Table, *where: sa.ColumnElement[bool], **values: Any
) -> bool:
    """False if it is not set, or `where` does not hold. So replicas can race for a turn."""
    return bool(tx.execute(setting.update().where(*where).values(values)).rowcount)


def clear(tx: Transaction, setting: sa.Table) -> bool:
    """False if it was not set."""
    return bool(tx.execute(setting.delete()).rowcount)
