"""Query a private copy of a client's SQLite file, so that we neither lock nor write theirs."""

import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import Any, BinaryIO

from roster_agent.host.files.refusal import UnreadableError

MAX_DATABASE_BYTES = 2**30
MAX_RESULT_BYTES = 32 * 2**20
MAX_ROWS = 100_000
MAX_SECONDS = 5


def query_copy(
    open_file: Callable[[str, int], BinaryIO], path: str, sql: str, params: Sequence[object]
) -> list[tuple[Any, ...]]:
    def copy(source: str, target: str) -> None:
        with open_file(source, MAX_DATABASE_BYTES) as theirs, open(target, "wb") as ours:
            shutil.copyfileobj(theirs, ours)

    with tempfile.TemporaryDirectory(prefix="mcp-roster-") as folder:
        private = os.path.join(folder, "copy.db")
        copy(path, private)
        # A running client's latest writes are still in its log.
        with suppress(FileNotFoundError):
            copy(f"{path}-wal", f"{private}-wal")
        try:
            with closing(sqlite3.connect(private)) as connection:
                return _rows(connection, sql, params)
        except (sqlite3.Error, UnicodeError):
            raise UnreadableError("it is not a database of the expected form") from None


def _rows(
    connection: sqlite3.Connection, sql: str, params: Sequence[object]
) -> list[tuple[Any, ...]]:
    # What looks like a table may be a view that never ends.
    deadline = time.monotonic() + MAX_SECONDS
    connection.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_RESULT_BYTES)
    connection.executescript("PRAGMA trusted_schema = OFF; PRAGMA query_only = ON")
    rows: list[tuple[Any, ...]] = []
    size = 0
    for row in connection.execute(sql, params):
        size += sum(len(value) for value in row if isinstance(value, str | bytes))
        if size > MAX_RESULT_BYTES or len(rows) == MAX_ROWS:
            raise UnreadableError("the database returned more than the limit")
        rows.append(row)
    return rows
