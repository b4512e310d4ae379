"""Copy every table between a SQLite and a PostgreSQL database of the same version.

Migrations have made the target's tables, indexes and triggers. This brings rows and id counters.
"""

from collections.abc import Callable, Sequence
from typing import Any

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.store.migrations import all_tables

# A row can be a report of 16 MiB, though it is usually a few KiB.
_BATCH = 200
_SQLITE_SEQUENCE = sa.table("sqlite_sequence", sa.column("name"), sa.column("seq"))

Progress = Callable[[str, int], None]


def copy_tables(source: sa.Connection, target: sa.Connection, progress: Progress) -> None:
    """`source` is a snapshot, and `target` an empty database in a transaction."""
    for table in all_tables().sorted_tables:
        # JSON travels as the text that it is stored as.
        columns = (sa.cast(c, sa.Text) if isinstance(c.type, sa.JSON) else c for c in table.c)
        query = sa.select(*columns).execution_options(yield_per=_BATCH)
        done = 0
        for rows in source.execute(query).partitions():
            _insert(target, table, rows)
            done += len(rows)
            progress(f"Rows copied to {table.name}", done)
        if table.autoincrement_column is not None:
            _skip_ids(target, table, _last_id(source, table))
    if row_counts(source) != row_counts(target):
        raise CommandError("the copy's row counts are wrong, so it was undone; try again.")


def row_counts(connection: sa.Connection) -> dict[str, int]:
    return {
        name: connection.execute(sa.select(sa.func.count()).select_from(table)).scalar_one()
        for name, table in all_tables().tables.items()
    }


def _skip_ids(connection: sa.Connection, table: sa.Table, last: int) -> None:
    """Make the table's next id higher than `last`."""
    if not last:
        return
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.setval(_sequence(table), last)))
    else:
        connection.execute(_SQLITE_SEQUENCE.delete().where(_SQLITE_SEQUENCE.c.name == table.name))
        connection.execute(_SQLITE_SEQUENCE.insert().values(name=table.name, seq=last))


def empty_postgres(connection: sa.Connection) -> None:
    names = ", ".join(f'"{name}"' for name in all_tables().tables)
    # The decision log refuses this, except inside this transaction.
    connection.exec_driver_sql("ALTER TABLE decisions DISABLE TRIGGER USER")
    connection.exec_driver_sql(f"TRUNCATE {names}")
    connection.exec_driver_sql("ALTER TABLE decisions ENABLE TRIGGER USER")


def _last_id(connection: sa.Connection, table: sa.Table) -> int:
    """The counter can be above every row, and sinks remember ids whose rows are gone."""
    counter = (
        sa.select(sa.func.pg_sequence_last_value(_sequence(table)))
        if connection.dialect.name == "postgresql"
        else sa.select(_SQLITE_SEQUENCE.c.seq).where(_SQLITE_SEQUENCE.c.name == table.name)
    )
    highest = sa.select(sa.func.max(*table.primary_key))
    return max(int(connection.scalar(counter) or 0), int(connection.scalar(highest) or 0))


def _sequence(table: sa.Table) -> sa.ColumnElement[Any]:
    (key,) = table.primary_key
    return sa.func.pg_get_serial_sequence(table.name, key.name)


def _insert(connection: sa.Connection, table: sa.Table, rows: Sequence[sa.Row[Any]]) -> None:
    place = '"{}" ("{}")'.format(table.name, '", "'.join(table.c.keys()))
    if connection.dialect.name == "postgresql":
        cursor: Any = connection.connection.cursor()
        with cursor, cursor.copy(f"COPY {place} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    else:
        marks = ", ".join("?" * len(table.c))
        statement = f"INSERT INTO {place} VALUES ({marks})"  # noqa: S608 - our own names
        connection.exec_driver_sql(statement, [tuple(row) for row in rows])
