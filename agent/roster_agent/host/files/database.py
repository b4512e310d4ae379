"""Query a client's SQLite file where it lies, with no lock, no write and no copy.

SQLite opens no file itself. It asks for each page that it needs, and the guarded reader gives it.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import Any, BinaryIO

import apsw

from roster_agent.host.files.refusal import UnreadableError
from roster_agent.host.files.wal import HEADER_BYTES, Log, ReadAt

MAX_RESULT_BYTES = 32 * 2**20
MAX_ROWS = 100_000
MAX_SECONDS = 5
MAX_HEAP_BYTES = 128 * 2**20
_ATTEMPTS = 5
_MALFORMED = "it is not a database of the expected form"

Rows = list[tuple[Any, ...]]


class Database:
    """Remembers how far it has read the log, so that asking again costs little."""

    def __init__(self, path: str) -> None:
        self._path, self._log = path, Log()

    def query(
        self,
        open_file: Callable[[str], BinaryIO],
        version: Callable[[str], object],
        sql: str,
        params: Sequence[object],
    ) -> Rows:
        """With no lock, pages can move under a query. It counts if none did, or if two agree."""
        last: Rows | None = None
        for _ in range(_ATTEMPTS):
            before = version(self._path)
            with ExitStack() as files:
                main = files.enter_context(open_file(self._path))
                log: ReadAt = _nothing
                with suppress(FileNotFoundError):
                    log = partial(_read_at, files.enter_context(open_file(f"{self._path}-wal")))
                self._log.catch_up(log)
                rows = _rows(_Pages(main, log, self._log), sql, params)
                still = log(0, HEADER_BYTES) == self._log.header and version(self._path) == before
            if rows is not None and (still or rows == last):
                return rows
            if still:
                raise UnreadableError(_MALFORMED)
            last = rows
        raise UnreadableError("it kept changing while being read")


def _read_at(file: BinaryIO, offset: int, amount: int) -> bytes:
    file.seek(offset)
    return file.read(amount)


def _nothing(_offset: int, _amount: int) -> bytes:
    return b""


class _Pages:
    """The database with its log applied, as a file that SQLite takes never to change."""

    def __init__(self, main: BinaryIO, read_log: ReadAt, log: Log) -> None:
        self._main, self._read_log, self._log = main, read_log, log

    def xRead(self, amount: int, offset: int) -> bytes:  # noqa: N802
        page, within = divmod(offset, self._log.page_size or 1)
        if start := self._log.offsets.get(page + 1):
            return self._read_log(start + within, amount)
        return _read_at(self._main, offset, amount)

    def xFileSize(self) -> int:  # noqa: N802
        return self._log.database_bytes or self._main.seek(0, 2)

    def xDeviceCharacteristics(self) -> int:  # noqa: N802
        return apsw.SQLITE_IOCAP_IMMUTABLE

    def xSectorSize(self) -> int:  # noqa: N802
        return 4096

    def xFileControl(self, *_: int) -> bool:  # noqa: N802
        return False

    def xUnlock(self, _level: int) -> None:  # noqa: N802
        pass

    def xClose(self) -> None:  # noqa: N802
        pass


class _OneFile(apsw.VFS):
    def __init__(self, pages: _Pages) -> None:
        self.name, self._unopened = f"mcp-roster-{id(self)}", [pages]
        super().__init__(self.name, "")

    def xFullPathname(self, name: str) -> str:  # noqa: N802
        return name

    def xAccess(self, *_: object, **__: object) -> bool:  # noqa: N802
        return False

    def xOpen(self, *_: object, **__: object) -> Any:  # noqa: N802
        if not self._unopened:
            raise apsw.CantOpenError
        return self._unopened.pop()


def _rows(pages: _Pages, sql: str, params: Sequence[Any]) -> Rows | None:
    """None if SQLite makes no sense of the pages."""
    system = _OneFile(pages)
    try:
        with closing(apsw.Connection("db", apsw.SQLITE_OPEN_READONLY, system.name)) as connection:
            return _bounded(connection, sql, params)
    except apsw.InterruptError:
        raise UnreadableError(f"a query of it took more than {MAX_SECONDS} CPU seconds") from None
    except (apsw.NoMemError, MemoryError):
        raise UnreadableError(f"a query of it took more than {MAX_HEAP_BYTES >> 20} MiB") from None
    except (apsw.Error, UnicodeError):
        return None
    finally:
        system.unregister()


def _bounded(connection: apsw.Connection, sql: str, params: Sequence[Any]) -> Rows:
    # What looks like a table may be a view that never ends.
    deadline = time.process_time() + MAX_SECONDS
    connection.set_progress_handler(lambda: time.process_time() > deadline, 1000)
    # Or one that holds many values of the largest size at once.
    apsw.hard_heap_limit(MAX_HEAP_BYTES)
    connection.limit(apsw.SQLITE_LIMIT_LENGTH, MAX_RESULT_BYTES)
    connection.config(apsw.SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0)
    # This build of SQLite has many virtual tables, and a hostile schema needs none of them.
    connection.drop_modules(None)
    rows: Rows = []
    size = 0
    for row in connection.execute(sql, params):
        size += sum(len(value) for value in row if isinstance(value, str | bytes))
        if size > MAX_RESULT_BYTES or len(rows) == MAX_ROWS:
            raise UnreadableError("the database returned more than the limit")
        rows.append(row)
    return rows
