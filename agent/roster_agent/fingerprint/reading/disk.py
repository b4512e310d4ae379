"""One home's files, as one scan sees them."""

import hashlib
import json
import os
import stat
import time
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple, TypeVar

from roster_agent.fingerprint.reading.cache import DigestCache
from roster_agent.host.files.reader import Child, Reader, UnreadableError
from roster_inventory.records.install import Gap

Value = TypeVar("Value")

MAX_FILE_BYTES = 2 * 2**30
MAX_TEXT_BYTES = 8 * 2**20
MAX_CPU_SECONDS = 30
HEAD_BYTES = 8192
HALF_INSTALLED = "half-installed"
# npm takes a lock of this age for abandoned.
INSTALL_SECONDS = 60
_MAX_SHORTCUT = 300


class NoCodeError(Exception):
    """The code behind an entry cannot be read in full. `reason` never quotes a file."""

    def __init__(self, path: str, reason: str, *, absent: bool = False) -> None:
        super().__init__(reason)
        self.gap = Gap(path=path, reason=reason, absent=absent)


class Trace(NamedTuple):
    """The paths that a result rests on."""

    watch: set[str]
    listed: set[str]
    looked: set[str]


class Disk:
    """Looking for a file forgives its absence; reading one that was found raises `NoCodeError`."""

    def __init__(self, reader: Reader, cache: DigestCache, sweep: bool, key: bytes = b"") -> None:
        self.home = reader.home
        self.cache = cache
        # For the digests of files that hold secrets.
        self.key = key
        # Whether to look at every file of every dependency, or trust an unchanged install root.
        self.sweep = sweep
        self._trace = Trace(set(), set(), set())
        # Each dependency's folder: its digest, and how to list the files behind that again.
        self.trees: dict[str, tuple[str, Callable[[], dict[str, str]]]] = {}
        self._reader = reader
        self._stats: dict[str, os.stat_result | None] = {}
        self._names: dict[str, Collection[str]] = {}
        self._real: dict[str, str] = {}
        self._refusals: dict[str, str] = {}
        self._results: dict[Hashable, tuple[Any, Trace]] = {}
        self._deadline = time.process_time() + MAX_CPU_SECONDS

    @property
    def watch(self) -> set[str]:
        return self._trace.watch

    @contextmanager
    def tracing(self) -> Iterator[Trace]:
        outer, inner = self._trace, Trace(set(), set(), set())
        self._trace = inner
        try:
            yield inner
        finally:
            self._trace = outer
            self._rest_on(inner)

    def _rest_on(self, trace: Trace) -> None:
        for ours, theirs in zip(self._trace, trace, strict=True):
            ours.update(theirs)

    def in_home(self, *parts: str) -> str:
        return os.path.normpath(os.path.join(self.home.path, *parts))

    def stat(self, path: str) -> os.stat_result | None:
        self._trace.looked.add(path)
        if path not in self._stats:
            self._stats[path] = self._look_up(path)
        return self._stats[path]

    def _look_up(self, path: str) -> os.stat_result | None:
        # Most lookups are for launchers' folders that this home lacks altogether.
        parent = path.rpartition(os.sep)[0]
        nested = len(self.home.path) < len(parent) < _MAX_SHORTCUT
        if nested and not self.stat(parent) and parent not in self._refusals:
            return None
        try:
            return self._reader.stat(path)
        except UnreadableError as error:
            self._refusals[path] = error.reason
            return None

    def link_time(self, path: str) -> int | None:
        """When the link at `path` was made, or None if it is no link."""
        with _explained(path):
            found = self._reader.stat(path, follow_symlinks=False)
        return found.st_mtime_ns if found and stat.S_ISLNK(found.st_mode) else None

    def is_recent(self, path: str) -> bool:
        """Whether an installer could still be at work on it."""
        found = self.stat(path)
        return found is not None and abs(time.time() - found.st_ctime) < INSTALL_SECONDS

    def absent(self, path: str, reason: str = "not installed") -> NoCodeError:
        """The gap for something that should be at `path`, which is watched until it appears."""
        self.watch.add(path)
        self.stat(path)
        return NoCodeError(
            path, self._refusals.get(path, reason), absent=path not in self._refusals
        )

    def once(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Share one result between all the entries of this scan."""
        if key in self._results:
            self._rest_on(self._results[key][1])
        else:
            with self.tracing() as trace:
                self._results[key] = compute(), trace
        result: Value = self._results[key][0]
        return result

    def stats(self, *paths: str) -> dict[str, os.stat_result]:
        return {path: found for path in paths if (found := self.stat(path))}

    def is_file(self, path: str) -> bool:
        found = self.stat(path)
        return found is not None and stat.S_ISREG(found.st_mode)

    def is_folder(self, path: str) -> bool:
        found = self.stat(path)
        return found is not None and stat.S_ISDIR(found.st_mode)

    def real(self, path: str) -> str:
        if path not in self._real:
            with _explained(path):
                self._real[path] = self._reader.real_path(path)
        return self._real[path]

    def entries(self, folder: str) -> list[Child]:
        self.spend(folder)
        with _explained(folder):
            return sorted(self._reader.list_folder(folder), key=lambda entry: entry.name)

    def names(self, folder: str) -> Collection[str]:
        self._trace.listed.add(folder)
        if folder not in self._names:
            found = self.entries(folder) if self.is_folder(folder) else []
            self._names[folder] = dict.fromkeys(entry.name for entry in found)
        return self._names[folder]

    def children(self, folder: str, prefix: str = "") -> list[str]:
        return [os.path.join(folder, n) for n in self.names(folder) if n.startswith(prefix)]

    @contextmanager
    def open(self, path: str, limit: int = MAX_FILE_BYTES) -> Iterator[IO[bytes]]:
        self.spend(path)
        with _explained(path), self._reader.open(path, limit) as file:
            yield file

    def read(self, path: str, size: int = MAX_TEXT_BYTES) -> bytes:
        """The file's first `size` bytes."""
        with self.open(path) as file:
            length = file.seek(0, os.SEEK_END)
            file.seek(0)
            return file.read(min(size, length))

    def text(self, path: str, size: int = MAX_TEXT_BYTES) -> str:
        """The file's text, or nothing if it is absent."""
        return self.read(path, size).decode("utf-8-sig", "replace") if self.is_file(path) else ""

    def json(self, path: str) -> dict[str, Any]:
        """The object that the file holds, or an empty one."""
        return as_object(self.text(path))

    def digest(self, path: str) -> str:
        """What `sha256sum` prints, remembered until the file changes."""
        if not self.is_file(path):
            return self.hash(path)
        return self.cache.remember(f"file:{path}", self.stats(path), lambda: self.hash(path))

    def hash(self, path: str, algorithm: str = "sha256") -> str:
        digest = hashlib.new(algorithm)
        for chunk in self.chunks(path):
            digest.update(chunk)
        return digest.hexdigest()

    def chunks(self, path: str) -> Iterator[bytes]:
        with self.open(path) as file:
            while chunk := file.read(2**20):
                self.spend(path)
                yield chunk

    def spend(self, path: str) -> None:
        if time.process_time() > self._deadline:
            reason = f"over the limit of {MAX_CPU_SECONDS} CPU seconds; the next scan continues"
            raise NoCodeError(path, reason)


def as_object(text: str | bytes) -> dict[str, Any]:
    try:
        return table(json.loads(text))
    except (ValueError, RecursionError):
        return {}


def table(value: object) -> dict[str, Any]:
    """A manifest's field can hold anything."""
    return value if isinstance(value, dict) else {}


def word(value: object) -> str | None:
    """A manifest's name or version, if it looks like one."""
    return value if isinstance(value, str) and 0 < len(value) <= 214 else None


def upwards(path: str) -> Iterator[str]:
    """The path, then each folder above it."""
    yield path
    while (parent := os.path.dirname(path)) != path:
        yield parent
        path = parent


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except UnreadableError as error:
        raise NoCodeError(path, error.reason) from None
    except FileNotFoundError:
        raise NoCodeError(path, "not found", absent=True) from None
