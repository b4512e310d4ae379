"""Find and parse the files of one home, and keep account of those that could not be read."""

import os
import stat
import time
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from typing import Any, TypeVar

from roster_agent.discover import places
from roster_agent.discover.syntax import MAX_BYTES, parse, syntax_of
from roster_agent.host.files.reader import Reader, UnreadableError
from roster_inventory.records.install import Gap

MAX_SECONDS = 60
MAX_MATCHES = 10_000
MAX_NESTING = 16
MAX_REMOTE = 20

Result = TypeVar("Result")


class Documents:
    def __init__(self, reader: Reader) -> None:
        self.reader, self.home = reader, reader.home
        # By path: config files not read in full, and whatever else was not looked at.
        self.problems: dict[str, Gap] = {}
        self.gaps: dict[str, Gap] = {}
        # The keys that a config of unknown shape lacks. Empty once any client's keys fit it.
        self.strange: dict[str, tuple[str, ...]] = {}
        # See `walk.py`: those that the last scan found, and those that this one has.
        self.known_dead_ends: Container[str] = ()
        self.dead_ends: list[str] = []
        # See `last_walk.py`: by root, those that may be used again, and this scan's.
        self.last_walks: dict[str, list[Any]] = {}
        self.walks: dict[str, list[Any]] = {}
        self._memory: dict[tuple[object, ...], Any] = {}
        self._kept: dict[str, tuple[Any, str | None]] = {}
        self._deadline = time.monotonic() + MAX_SECONDS

    def note(self, path: str, reason: str, *, config: bool = False) -> None:
        (self.problems if config else self.gaps).setdefault(path, Gap(path=path, reason=reason))

    def note_remote(self, path: str, reason: str) -> None:
        """What is kept in the cloud is not on this laptop. A few are named, to leave room."""
        if sum(gap.absent for gap in self.gaps.values()) < MAX_REMOTE:
            self.gaps.setdefault(path, Gap(path=path, reason=reason, absent=True))

    @contextmanager
    def noting(self, path: str, *, config: bool = False) -> Iterator[None]:
        """Whatever goes wrong with one path is reported, and the scan goes on."""
        try:
            yield
        except FileNotFoundError:
            pass
        except Exception as error:
            self.note(path, failure(error), config=config)

    def out_of_time(self) -> bool:
        if late := time.monotonic() > self._deadline:
            self.note(self.home.path, f"the search stopped at its limit of {MAX_SECONDS} seconds")
        return late

    def once(self, function: Callable[..., Result], *args: object) -> Result:
        """`function(self, *args)`, worked out on first use."""
        key = (function, *args)
        if key not in self._memory:
            self._memory[key] = function(self, *args)
        result: Result = self._memory[key]
        return result

    def find(self, *templates: str, watch: bool = True) -> list[str]:
        """The paths that the templates stand for. Those without a `*` may not exist."""
        found = [
            path
            for template in templates
            for folder, pattern in places.expand(template, self.home)
            for path in self.below(folder, pattern, watch=watch)
        ]
        return list(dict.fromkeys(found))

    def below(self, folder: str, pattern: str, *, watch: bool = True) -> list[str]:
        if "*" not in pattern:
            return [os.path.normpath(os.path.join(folder, pattern))]
        paths = [folder]
        for part in pattern.split("/"):
            if "*" not in part:
                paths = [os.path.join(path, part) for path in paths]
                continue
            if part == "**":
                paths = [inner for path in paths for inner in self._tree(path)]
                continue
            if watch:
                self.reader.touched.update(paths)
            paths = [
                os.path.join(path, name)
                for path in paths
                for name in self.once(Documents.names, path)
                # macOS leaves a `._name` file of metadata beside each file on foreign disks.
                if fnmatchcase(name, part) and not name.startswith("._")
            ]
            if len(paths) > MAX_MATCHES:
                self.note(folder, f"more than {MAX_MATCHES:,} files match {pattern}")
                del paths[MAX_MATCHES:]
        return paths

    def _tree(self, top: str) -> list[str]:
        """The folder and those below it. Dotfile managers link folders, so links are followed."""
        found, seen = [top], set()
        for folder in found:
            if len(found) > MAX_MATCHES or folder[len(top) :].count(os.sep) > MAX_NESTING:
                self.note(top, "it has too many folders, or they are nested too deeply")
                break
            for name in self.once(Documents.names, folder):
                with self.noting(path := os.path.join(folder, name)):
                    status = self.reader.stat(path)
                    if status and stat.S_ISDIR(status.st_mode) and name[0] != ".":
                        seen.add(self.reader.real_path(folder))
                        if (real := self.reader.real_path(path)) not in seen:
                            seen.add(real)
                            found.append(path)
        return found

    def names(self, folder: str) -> list[str]:
        with self.noting(folder):
            return sorted(self.reader.list_names(folder)[0])
        return []

    def exists(self, path: str) -> bool:
        with self.noting(path):
            return self.reader.stat(path) is not None
        return False

    def allowed(self, path: object) -> bool:
        """Whether a path that a file names is one to follow."""
        if not isinstance(path, str) or not os.path.isabs(path):
            return False
        return not self.home.confined or places.inside(os.path.normpath(path), self.home.path)

    def load(
        self, path: str, *, config: bool = False, keep: bool = True, watch: bool = True
    ) -> Any:
        """The parsed file, or None. `keep` is for the few files that are consulted again."""
        if watch:
            self.reader.touched.add(path)
        document, reason = self._kept.get(path) or self._read(path)
        if keep:
            self._kept[path] = document, reason
        if reason:
            self.note(path, reason, config=config)
        return document

    def rows(self, path: str, sql: str) -> list[tuple[Any, ...]]:
        with self.noting(path):
            rows = [] if self.out_of_time() else self.reader.query(path, sql)
            self.reader.touched.update((path, f"{path}-wal"))
            return rows
        return []

    def _read(self, path: str) -> tuple[Any, str | None]:
        if self.out_of_time():
            return None, None
        syntax = "json" if path.endswith(".claude.json") else syntax_of(path)
        try:
            return parse(syntax, self.reader.read_bytes(path, MAX_BYTES[syntax])), None
        except FileNotFoundError:
            return None, None
        except UnreadableError as error:
            return None, error.reason


def failure(error: Exception) -> str:
    if isinstance(error, UnreadableError):
        return error.reason
    # Only the type: a message could quote a secret.
    return f"mcp-roster failed on it ({type(error).__name__}); please report this"


def dig(document: Any, key: str) -> Any:
    """The value at a dotted key, which editors' settings may spell nested, flat or mixed."""
    if not isinstance(document, dict):
        return None
    if key in document:
        return document[key]
    parts = key.split(".")
    for count in range(1, len(parts)):
        value = dig(document.get(".".join(parts[:count])), ".".join(parts[count:]))
        if value is not None:
            return value
    return None


def mapping(value: Any) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def strings(value: Any) -> list[str]:
    return [item for item in items(value) if isinstance(item, str)]
