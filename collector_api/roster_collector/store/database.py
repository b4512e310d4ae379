"""Connections, transactions and locks.

There are three ways in. `read` takes no lock. `write` excludes every other writer, and is for
decisions and timers. `ingest` runs beside other ingests on PostgreSQL, and must lock what it
touches. SQLite has one writer at a time, so there the last two are the same.
"""

import os
import sqlite3
import threading
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar, cast

import platformdirs
import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.store import migrations
from roster_collector.store.prepared import PIPELINE, Prepared

# PostgreSQL advisory locks, in the order in which they must be taken.
_FLEET_LOCK = 0x6D63_7072_0000
_SERVER_LOCKS = range(_FLEET_LOCK + 1, _FLEET_LOCK + 257)
_DEVICE_ALERTS_LOCK = _SERVER_LOCKS.stop

# SQLite takes 32,766 parameters, and each length of list is a statement to compile and keep.
MAX_IN = 500
_BUSY_SECONDS = 60
# A host that vanishes closes no connection. Without these, PostgreSQL would keep a lost replica's
# locks, and a replica would wait for a lost PostgreSQL, for up to two hours.
ABANDONED_AFTER = "60s"
_NETWORK = {"connect_timeout": 10, "keepalives_idle": 10, "tcp_user_timeout": 30_000}
# What a database raises when it is busy, full or down.
UNAVAILABLE = (sa.exc.OperationalError, sa.exc.TimeoutError)
_KEYS = sa.func.unnest(sa.cast(sa.bindparam("keys"), sa.ARRAY(sa.BigInteger))).column_valued()
_LOCK = Prepared(sa.select(sa.func.pg_advisory_xact_lock(_KEYS).label("locked")))
# Long work holds the write lock this long, then rests for longer than SQLite's waiters sleep.
TURN_SECONDS, _REST_SECONDS = 0.3, 0.15

Item = TypeVar("Item")


@dataclass(frozen=True)
class Transaction:
    connection: sa.Connection
    # Seconds since the epoch, fixed for the whole transaction.
    now: int

    def execute(self, statement: sa.Executable, values: Any = None) -> sa.CursorResult[Any]:
        return self.connection.execute(statement, values)

    def execute_many(self, statement: sa.Executable | Prepared, rows: list[dict[str, Any]]) -> None:
        if rows and isinstance(statement, Prepared):
            statement.run(self.connection, rows, fetch=False)
        elif rows and isinstance(statement, sa.Executable):
            self.connection.execute(statement, rows)

    def run(self, statement: Prepared, **values: Any) -> list[Any]:
        """Return its rows. The list of an IN is given as a tuple."""
        return statement.run(self.connection, [values])

    def ask(self, query: Prepared, **values: Any) -> None:
        """Say that `run` or `run_over` will soon want this, so that it can share a round trip."""
        if all(0 < len(each) <= MAX_IN for each in values.values() if type(each) is tuple):
            query.ask(self.connection, values)

    def run_over(
        self, statement: Prepared, name: str, items: Iterable[Any], **values: Any
    ) -> list[Any]:
        """Return its rows for an IN list of any length."""
        whole = tuple(items)
        parts = (whole[start : start + MAX_IN] for start in range(0, len(whole), MAX_IN))
        return [row for part in parts for row in self.run(statement, **{name: part}, **values)]

    def insert_missing(self, table: sa.Table, rows: list[dict[str, Any]]) -> None:
        """Insert the rows whose keys are not taken."""
        statement, defaults = _insert_missing(self.connection.dialect.name, table)
        self.execute_many(statement, [defaults | row for row in rows])

    def lock_servers(self, server_ids: Iterable[str]) -> None:
        """Guard these servers' rows, builds and alerts. Call it once, with all of them."""
        buckets = (zlib.crc32(item.encode()) % len(_SERVER_LOCKS) for item in server_ids)
        self._lock(_SERVER_LOCKS[bucket] for bucket in buckets)

    def lock_device_alerts(self) -> None:
        self._lock([_DEVICE_ALERTS_LOCK])

    def _lock(self, keys: Iterable[int]) -> None:
        if self.connection.dialect.name == "postgresql":
            self.execute_many(_LOCK, [{"keys": sorted(set(keys))}])


class _Group(threading.local):
    stack: ExitStack | None = None
    tx: Transaction | None = None
    connection: sa.Connection | None = None
    wrote: bool = False


class Database:
    def __init__(self, url: str | sa.URL, clock: Callable[[], float] = time.time) -> None:
        self.clock = clock
        self._group = _Group()
        url = sa.make_url(url)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        network = {name: value for name, value in _NETWORK.items() if name not in url.query}
        self.engine = sa.create_engine(
            url,
            # psycopg's own prepared statements would take the pipeline's with them at a rollback.
            connect_args={} if self.is_sqlite else network | {"prepare_threshold": None},
            hide_parameters=True,
            pool_pre_ping=not self.is_sqlite,
            pool_use_lifo=True,
        )
        # Threads queue here, because SQLite's own wait is a sleep loop.
        self._writer: AbstractContextManager[object] = nullcontext()
        if self.is_sqlite:
            self._writer = threading.Lock()
            sa.event.listen(self.engine, "connect", _configure_sqlite)
        else:
            sa.event.listen(self.engine, "before_cursor_execute", _send_what_waits)
        with self.read() as tx:
            current = migrations.is_current(tx.connection)
        if not current:
            with self.write() as tx:
                migrations.upgrade(tx.connection)

    def read(self) -> AbstractContextManager[Transaction]:
        return nullcontext(self._group.tx) if self._group.tx else self._connect()

    def write(self) -> AbstractContextManager[Transaction]:
        return self._begin("pg_advisory_xact_lock")

    def ingest(self) -> AbstractContextManager[Transaction]:
        return self._begin("pg_advisory_xact_lock_shared")

    def in_turns(
        self,
        items: Iterable[Item],
        work: Callable[[Transaction, Item], object],
        *,
        dry_run: bool = False,
    ) -> None:
        """Do long work in short `write` transactions, between which reports get in."""
        waiting = deque(items)
        while waiting:
            with self.write() as tx:
                until = time.monotonic() + TURN_SECONDS
                while waiting and time.monotonic() < until:
                    work(tx, waiting.popleft())
                if dry_run:
                    tx.connection.rollback()
            time.sleep(_REST_SECONDS if waiting else 0)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def grouped(self) -> Iterator[None]:
        """Let this thread's transactions share one wait for the disk, at the end of the block.

        Each still succeeds or fails alone, but none is durable before then. On SQLite they are
        savepoints of one transaction. On PostgreSQL that would pile up locks in no order, so each
        commits without waiting, and their statements go through a pipeline.
        """
        try:
            with ExitStack() as stack:
                self._group.stack = stack
                yield
                if self._group.tx:
                    _still_open(self._group.tx)
                if self._group.wrote and self._group.connection:
                    # The log is written in order, so waiting for one more record waits for all.
                    _send(self._group.connection, "SELECT pg_logical_emit_message(true, '', '')")
        finally:
            self._group.wrote = False
            self._group.stack = self._group.tx = self._group.connection = None

    @contextmanager
    def _connect(self) -> Iterator[Transaction]:
        with self._connection() as connection:
            yield Transaction(connection, int(self.clock()))

    def _connection(self) -> AbstractContextManager[sa.Connection]:
        group = self._group
        if self.is_sqlite or group.stack is None:
            return self.engine.connect()
        if group.connection is None:
            group.connection = group.stack.enter_context(self.engine.connect())
            group.connection.execution_options(isolation_level="AUTOCOMMIT")
            group.stack.enter_context(_pipelined(group.connection))
        return nullcontext(group.connection)

    def _begin(self, lock: str) -> AbstractContextManager[Transaction]:
        group = self._group
        if group.stack is None:
            return self._transaction(lock)
        if not self.is_sqlite:
            return self._unsynced_transaction(lock)
        group.tx = group.tx or group.stack.enter_context(self._transaction(lock))
        return _savepoint(group.tx)

    @contextmanager
    def _transaction(self, lock: str) -> Iterator[Transaction]:
        with self._writer, self._connection() as connection, connection.begin():
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self.is_sqlite else _locking(lock))
            yield Transaction(connection, int(self.clock()))

    @contextmanager
    def _unsynced_transaction(self, lock: str) -> Iterator[Transaction]:
        with self._connection() as connection:
            pipeline, self._group.wrote = connection.info[PIPELINE], True
            pipeline.queue("BEGIN")
            pipeline.queue(f"{_locking(lock)}, set_config('synchronous_commit', 'off', true)")
            try:
                yield Transaction(connection, int(self.clock()))
                _send(connection, "COMMIT")
            except BaseException:
                pipeline.discard()
                _send(connection, "ROLLBACK")
                raise


def _locking(lock: str) -> str:
    timeout = f"set_config('idle_in_transaction_session_timeout', '{ABANDONED_AFTER}', true)"
    return f"SELECT {lock}({_FLEET_LOCK}), {timeout}"


@contextmanager
def _pipelined(connection: sa.Connection) -> Iterator[None]:
    from roster_collector.store.pipeline import Pipeline

    # It lasts as long as the driver's connection, on which it has prepared statements.
    info = connection.info
    if "idle pipeline" not in info:
        info["idle pipeline"] = Pipeline(cast(Any, connection.connection.driver_connection))
    pipeline = info[PIPELINE] = info["idle pipeline"]
    try:
        yield
    finally:
        info.pop(PIPELINE, None)
        if not connection.invalidated and pipeline.was_cut_short:
            connection.invalidate()


def _send(connection: sa.Connection, sql: str = "") -> None:
    """Run what waits in the pipeline, and then `sql`."""
    base = connection.dialect.loaded_dbapi.Error
    try:
        if connection.invalidated:
            raise connection.dialect.loaded_dbapi.OperationalError("the connection was lost")
        pipeline = connection.info[PIPELINE]
        if sql:
            pipeline.queue(sql)
        pipeline.flush()
    except base as error:
        raise sa.exc.DBAPIError.instance(sql, None, error, base) from None


def _send_what_waits(connection: sa.Connection, *_: object) -> None:
    if PIPELINE in connection.info:
        connection.info[PIPELINE].forget()
        _send(connection)


@contextmanager
def _savepoint(tx: Transaction) -> Iterator[Transaction]:
    sqlite = _still_open(tx)
    sqlite.execute("SAVEPOINT one")
    try:
        yield tx
    except BaseException:
        if sqlite.in_transaction:
            sqlite.execute("ROLLBACK TO one")
            sqlite.execute("RELEASE one")
        raise
    sqlite.execute("RELEASE one")


def _still_open(tx: Transaction) -> sqlite3.Connection:
    """Short of disk or memory, SQLite undoes the whole group, and a commit would then succeed."""
    sqlite = cast(sqlite3.Connection, tx.connection.connection.driver_connection)
    if not sqlite.in_transaction:
        raise sqlite3.OperationalError("SQLite undid the transaction")
    return sqlite


@cache
def _insert_missing(dialect: str, table: sa.Table) -> tuple[Prepared, dict[str, Any]]:
    insert = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
    defaults = {c.name: c.default.arg for c in table.c if isinstance(c.default, sa.ColumnDefault)}
    return Prepared(insert.on_conflict_do_nothing()), defaults


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None
    connection.execute(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")
    _turn_on_wal(connection)
    # An acknowledged report must survive a power cut.
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA cache_size = -8000")
    # Savepoints keep their undo pages here. A checkpoint every 40 MB writes a hot page once.
    connection.execute("PRAGMA temp_store = MEMORY")
    connection.execute("PRAGMA wal_autocheckpoint = 10000")
    connection.execute("PRAGMA journal_size_limit = 50000000")


def _turn_on_wal(connection: sqlite3.Connection) -> None:
    """Of processes that do this to a new file at once, SQLite fails some without waiting."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def data_dir() -> Path:
    default = platformdirs.user_data_dir("mcp-roster-collector", appauthor=False)
    folder = Path(os.environ.get("MCP_ROSTER_DATA_DIR") or default)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def database_url() -> sa.URL:
    if text := os.environ.get("MCP_ROSTER_DATABASE_URL"):
        return _postgres_url(text)
    path = data_dir() / "roster.db"
    # It holds the collector's key. SQLite gives its journal files the same mode.
    path.touch(mode=0o600)
    return sa.URL.create("sqlite", database=str(path))


def _postgres_url(text: str) -> sa.URL:
    if not text.startswith(("postgres://", "postgresql://", "postgresql+psycopg://")):
        raise CommandError("MCP_ROSTER_DATABASE_URL must start with postgresql://; correct it.")
    # The parser's errors can quote the password, and a bare @ would make its end the host.
    with suppress(ValueError, sa.exc.ArgumentError):
        if "@" not in ((url := sa.make_url(text)).host or ""):
            return url.set(drivername="postgresql+psycopg")
    raise CommandError(
        "MCP_ROSTER_DATABASE_URL cannot be read; check its port, and percent-encode the password."
    )


@contextmanager
def open_database() -> Iterator[Database]:
    """The database that the environment names, migrated, with its faults told as errors."""
    try:
        database = Database(database_url())
        try:
            yield database
        finally:
            database.close()
    except ModuleNotFoundError as error:
        if error.name != "psycopg":
            raise
        raise CommandError("PostgreSQL needs its driver; install mcp-roster[postgres].") from None
    except sa.exc.DatabaseError as error:
        cause = str(error.orig).partition("\n")[0]
        raise CommandError(
            f"the database failed ({cause}); check MCP_ROSTER_DATA_DIR or MCP_ROSTER_DATABASE_URL."
        ) from None
