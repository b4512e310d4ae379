"""Read on a user's behalf: only regular files that they own, or that anyone can reach and read.

A missing file raises FileNotFoundError. Every refusal raises UnreadableError.
"""

import hashlib
import io
import os
import stat
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, BinaryIO, TypeVar, cast

from roster_agent.host.files.refusal import Listing, UnreadableError, too_large, translated
from roster_agent.host.home import Home

if sys.platform == "win32":
    from roster_agent.host.files.reopened import ReopenedFile
    from roster_agent.host.files.windows import Resolver
else:
    from roster_agent.host.files.posix import Resolver

if TYPE_CHECKING:
    from roster_agent.host.files.database import Database

__all__ = ["Child", "Reader", "UnreadableError"]

Result = TypeVar("Result")


class Reader:
    """Serves one scan: it keeps folders open, so it may not see one that is replaced later."""

    def __init__(self, home: Home) -> None:
        self.home = home
        # Callers add the paths whose change should start a new scan.
        self.touched: set[str] = set()
        # By a database's real path: a digest of what each query gave, rows or a refusal.
        self.answers: dict[str, dict[str, str]] = {}
        self.databases: dict[str, Database] = {}
        self._resolver = Resolver(home)

    def before_access(
        self, path: str, *, listing: bool = False, children: Sequence[str] = ()
    ) -> None:
        """For a subclass that follows what is read. Called before each look at a path."""

    def read_bytes(self, path: str, limit: int) -> bytes:
        descriptor, size = self._open(path, limit)
        with open(descriptor, "rb") as file:
            data = _call(file.read, size + 1)
            if len(data) > size:
                data += _call(file.read, limit - size)
        if len(data) > limit:
            raise too_large(limit)
        return data

    def open(self, path: str, limit: int) -> BinaryIO:
        """The file may have no descriptor."""
        if sys.platform == "win32":
            return io.BufferedReader(ReopenedFile(lambda: self._open(path, limit)[0]))
        return io.BufferedReader(_BoundedFile(self._open(path, limit)[0], limit))

    def stat(self, path: str, *, follow_symlinks: bool = True) -> os.stat_result | None:
        try:
            return self._status(path, follow_symlinks)[1]
        except FileNotFoundError:
            return None

    def real_path(self, path: str) -> str:
        return self._status(path, True)[0]

    def read_link(self, path: str) -> str:
        self.before_access(path)
        return _call(self._resolver.read_link, path)

    def list_folder(self, path: str) -> list["Child"]:
        prefix = os.path.join(path, "")
        return [Child(self, prefix + entry.name, entry) for entry in self._listing(path)[0]]

    def list_names(self, path: str) -> tuple[list[str], list[str]]:
        """Every name in a folder, and those of its real subfolders. For walks: it is cheaper."""
        entries, folders = self._listing(path)
        return [entry.name for entry in entries], folders

    def statuses(self, folder: str, names: Sequence[str]) -> dict[str, os.stat_result]:
        """For noticing change, so empty on Windows, where a user can set every time back."""
        if sys.platform != "win32":
            with suppress(OSError, ValueError, UnreadableError):
                self.before_access(folder, children=names)
                return self._resolver.statuses(folder, names)
        return {}

    def query(self, path: str, sql: str, params: Sequence[object] = ()) -> list[tuple[Any, ...]]:
        real = self.real_path(path)
        from roster_agent.host.files.database import Database

        database = self.databases.setdefault(real, Database(real))
        try:
            rows = _call(database.query, self._open_pages, self._version, sql, params)
        except UnreadableError as error:
            self.answers.setdefault(real, {})[sql] = error.reason
            raise
        self.answers.setdefault(real, {})[sql] = hashlib.sha256(ascii(rows).encode()).hexdigest()
        return rows

    def _open_pages(self, path: str) -> BinaryIO:
        """Of any size. It reads no byte but those asked for: Windows enforces SQLite's locks."""
        if sys.platform == "win32":
            return cast(BinaryIO, ReopenedFile(lambda: self._open(path, sys.maxsize)[0], ahead=0))
        return io.FileIO(self._open(path, sys.maxsize)[0])

    def _version(self, path: str) -> object:
        status = self._status(path, True)[1]
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _status(self, path: str, follow_symlinks: bool) -> tuple[str, os.stat_result]:
        self.before_access(path)
        return _call(self._resolver.status, path, follow_symlinks)

    def _listing(self, path: str) -> Listing:
        self.before_access(path, listing=True)
        try:
            return _call(self._resolver.listing, path)
        except FileNotFoundError:
            return [], []

    def _open(self, path: str, limit: int) -> tuple[int, int]:
        self.before_access(path)
        descriptor, status = _call(self._resolver.open_file, path)
        if status.st_size > limit:
            os.close(descriptor)
            raise too_large(limit)
        return descriptor, status.st_size


class Child:
    """Like os.DirEntry, whose own methods would follow links with the agent's rights."""

    __slots__ = ("_entry", "_reader", "name", "path")

    def __init__(self, reader: Reader, path: str, entry: os.DirEntry[str]) -> None:
        self._reader, self._entry, self.name, self.path = reader, entry, entry.name, path

    def is_symlink(self) -> bool:
        return self._entry.is_symlink()

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        if follow_symlinks and self.is_symlink():
            return stat.S_ISDIR(self._target_mode())
        return self._entry.is_dir(follow_symlinks=False)

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        if follow_symlinks and self.is_symlink():
            return stat.S_ISREG(self._target_mode())
        return self._entry.is_file(follow_symlinks=False)

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        if found := self._reader.stat(self.path, follow_symlinks=follow_symlinks):
            return found
        raise FileNotFoundError(self.path)

    def _target_mode(self) -> int:
        try:
            return self.stat().st_mode
        except (FileNotFoundError, UnreadableError):
            return 0


class _BoundedFile(io.FileIO):
    """A file can grow after its size was checked."""

    read = io.RawIOBase.read  # type: ignore[assignment]
    readall = io.RawIOBase.readall

    def __init__(self, descriptor: int, limit: int) -> None:
        super().__init__(descriptor)
        self._limit = limit

    def readinto(self, buffer: Any) -> int:
        count = _call(super().readinto, buffer) or 0
        if count and self.tell() > self._limit:
            raise too_large(self._limit)
        return count


def _call(function: Callable[..., Result], *args: object) -> Result:
    try:
        return function(*args)
    except (OSError, ValueError) as error:
        raise translated(error) from None
