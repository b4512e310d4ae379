"""Back up, restore and move the database. A backup is one SQLite file, whichever it came from."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.admin.operations.copying import (
    Progress,
    copy_tables,
    empty_postgres,
    row_counts,
)
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.store.database import Database, Transaction, data_dir
from roster_collector.store.presence import is_served
from roster_collector.store.tables.access import sessions, sign_in_links
from roster_collector.store.tables.core import decisions, devices

_PAGES_AT_ONCE = 10_000

Counts = dict[str, int]
# Repeats in a backup some of what the present database holds, in the name of an actor.
Carry = Callable[[Transaction, Transaction, str], None]


def back_up(database: Database, path: Path, progress: Progress) -> Counts:
    """Write one moment of a database that is in use. `path` appears only once it is whole."""
    if path.exists():
        raise CommandError(f"{path} exists, and is left alone; name a new file.")
    if not path.parent.is_dir():
        raise CommandError(f"there is no folder {path.parent}; make it first.")
    with database.read() as tx:
        if not _is_used(tx):
            raise CommandError(
                "this database is empty; set MCP_ROSTER_DATA_DIR or MCP_ROSTER_DATABASE_URL "
                "as they are for `serve`."
            )
    with _explained("backup"), _scratch_file(path.parent) as staged:
        with closing(_open(staged)) as copy:
            if database.is_sqlite:
                with database.read() as tx, copy.read() as into:
                    _copy_pages(_driver(tx), _driver(into), progress)
            else:
                with database.read() as tx, copy.write() as into:
                    tx.connection.execution_options(isolation_level="REPEATABLE READ")
                    copy_tables(tx.connection, into.connection, progress)
            with copy.read() as tx:
                counts = row_counts(tx.connection)
        with closing(sqlite3.connect(staged)) as whole:
            # With no journal beside it, it can be read from a read-only disk.
            whole.execute("PRAGMA journal_mode = DELETE")
            _check(whole, progress)
        os.replace(staged, path)
    return counts


def restore(
    database: Database,
    path: Path,
    actor: str,
    progress: Progress,
    *,
    replace: bool,
    carry: Carry | None = None,
) -> Counts:
    """Load a backup of this release or an earlier one, wholly or not at all."""
    _refuse_if_served(database)
    with database.read() as tx:
        if _is_used(tx) and not replace:
            raise CommandError("this database is in use; back it up, stop `serve`, add --replace.")
    if not path.is_file():
        raise CommandError(f"there is no file {path}; name one that `backup` wrote.")
    with _explained("restore"), _scratch_file(data_dir()) as staged:
        source = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
        with closing(source), closing(sqlite3.connect(staged)) as scratch:
            _copy_pages(source, scratch, progress)
            _check(scratch, progress)
        with closing(_open(staged)) as copy:
            with copy.write() as tx:
                _make_ready(tx, actor, path)
                if carry:
                    _carry_over(carry, database, tx, actor)
            # Checking can take long enough for a supervisor to start it again.
            _refuse_if_served(database)
            with copy.read() as tx:
                if database.is_sqlite:
                    with database.read() as into:
                        _copy_pages(_driver(tx), _driver(into), progress)
                else:
                    with database.write() as into:
                        _load_postgres(tx, into, progress)
                return row_counts(tx.connection)


def move_to_postgres(path: Path, database: Database, progress: Progress) -> tuple[Counts, Path]:
    """Return the counts, and the new name of the SQLite file, which nothing opens by mistake."""
    if not path.is_file():
        raise CommandError(f"there is no {path}; set MCP_ROSTER_DATA_DIR as it was for `serve`.")
    _refuse_if_served(database)
    with _explained("move"), closing(_open(path)) as source, source.read() as tx:
        _take_alone(_driver(tx))
        with database.write() as into:
            if _is_used(into):
                raise CommandError("that PostgreSQL database is in use; name an empty one.")
            _load_postgres(tx, into, progress)
        counts = row_counts(tx.connection)
    return counts, path.rename(path.with_name(f"{path.name}.moved"))


def _refuse_if_served(database: Database) -> None:
    """It would go on signing with the key that it started with, which is about to be replaced."""
    if is_served(database):
        raise CommandError("`serve` is running on this database; stop every replica first.")


def _is_used(tx: Transaction) -> bool:
    """A collector that was only started has a key of its own, which nobody relies on yet."""
    return any(tx.execute(sa.select(table).limit(1)).first() for table in (devices, decisions))


def _make_ready(tx: Transaction, actor: str, path: Path) -> None:
    # Someone may have signed out since.
    tx.execute(sessions.delete())
    tx.execute(sign_in_links.delete())
    log_decision(tx, actor, "restore", file=ascii(path.name)[1:-1])


def _carry_over(carry: Carry, database: Database, backup: Transaction, actor: str) -> None:
    try:
        with database.read() as present:
            if _is_used(present):
                carry(present, backup, actor)
    except sa.exc.DatabaseError:
        raise CommandError(
            "what was revoked since the backup cannot be read, and nothing has changed; "
            "add --undo-revocations, and repeat them afterwards."
        ) from None


def _load_postgres(source: Transaction, target: Transaction, progress: Progress) -> None:
    import psycopg

    # PostgreSQL sits idle while a large source is counted.
    target.connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
    empty_postgres(target.connection)
    try:
        copy_tables(source.connection, target.connection, progress)
    except psycopg.Error as error:
        cause = str(error).partition("\n")[0]
        raise CommandError(f"PostgreSQL took nothing ({cause}); fix that and try again.") from None
    target.connection.exec_driver_sql("ANALYZE")


def _take_alone(connection: sqlite3.Connection) -> None:
    """A collector that still had the file open would acknowledge reports that never move."""
    try:
        connection.executescript(
            "PRAGMA busy_timeout = 0; PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT"
        )
    except sqlite3.OperationalError:
        raise CommandError("the SQLite database is open elsewhere; stop `serve` first.") from None


def _copy_pages(source: sqlite3.Connection, target: sqlite3.Connection, progress: Progress) -> None:
    # Outside a read transaction, each write to the source would start the copy again.
    source.execute("BEGIN")
    source.execute("SELECT count(*) FROM sqlite_master").fetchall()
    source.backup(
        target,
        pages=_PAGES_AT_ONCE,
        progress=lambda _, left, total: progress(f"Pages copied, of {total:,}", total - left),
    )
    source.execute("COMMIT")


def _check(connection: sqlite3.Connection, progress: Progress) -> None:
    steps = count(1)
    connection.set_progress_handler(lambda: progress("Steps of checking", next(steps)), 10**6)
    if connection.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
        raise sqlite3.DatabaseError("the source is damaged")
    ours = "SELECT count(*) FROM sqlite_master WHERE name IN ('alembic_version', 'device_keys')"
    if connection.execute(ours).fetchone() != (2,):
        raise sqlite3.DatabaseError("the source is not a collector's database")


def _open(path: Path) -> Database:
    return Database(sa.URL.create("sqlite", database=str(path)))


def _driver(tx: Transaction) -> sqlite3.Connection:
    return cast(sqlite3.Connection, tx.connection.connection.driver_connection)


@contextmanager
def _scratch_file(folder: Path) -> Iterator[Path]:
    with TemporaryDirectory(prefix=".mcp-roster-", dir=folder) as scratch:
        path = Path(scratch, "roster.db")
        path.touch(mode=0o600)
        yield path


@contextmanager
def _explained(work: str) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, sa.exc.DatabaseError) as error:
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        raise CommandError(
            f"the {work} failed ({cause}), and nothing has changed; "
            "check the source, and the room on the disk."
        ) from None
