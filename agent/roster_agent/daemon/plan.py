"""Turn the paths that a scan depends on into folders to watch. Runs in the scan's child.

A path can change without an event in its own folder: a link on the way is pointed elsewhere, or a
folder above it is renamed or first made. So each step towards it is watched for that one name.
"""

import os
import stat
import sys
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from roster_agent.daemon.folders import Folder
from roster_agent.discover.homes import machine_home
from roster_agent.host.call_log.places import CALLS_FOLDER
from roster_agent.host.files.reader import Reader, UnreadableError
from roster_agent.host.home import Home

MAX_FOLDERS = 5000
MAX_NAMES = 20_000
MAX_LINKS = 8

# Package managers upgrade by renaming a folder inside one of these.
_PACKAGES = frozenset({"node_modules", "site-packages", "_npx"})

# Why a folder is in the plan, most pressing first.
_HOLDS, _AWAITS, _LEADS = range(3)


def plan_watches(home: Home | None, paths: Iterable[str]) -> list[Folder]:
    """Most pressing first, for when watches run short. What is cut off waits for the sweep."""
    planner = _Planner(Reader(home or machine_home()))
    for path in sorted(paths)[:MAX_NAMES]:
        planner.add(path)
    return planner.folders(planner.real_folder(home.path) if home else None)[:MAX_FOLDERS]


class _Planner:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._real: dict[str, str | None] = {}
        self._modes: dict[str, int | None] = {}
        self._names: defaultdict[str, set[str]] = defaultdict(set)
        self._whole: set[str] = set()
        self._rank: dict[str, int] = {}
        self._traced: set[tuple[str, int]] = set()

    def add(self, path: str) -> None:
        if folder := self.real_folder(path):
            self._whole.add(folder)
            self._rank[folder] = _HOLDS
        self._trace(path, _LEADS if folder else _HOLDS if self._mode(path) else _AWAITS, MAX_LINKS)

    def real_folder(self, path: str) -> str | None:
        if path not in self._real:
            self._real[path] = None
            with suppress(FileNotFoundError, UnreadableError):
                if stat.S_ISDIR(self._mode(path)):
                    self._real[path] = self._reader.real_path(path)
        return self._real[path]

    def folders(self, home: str | None) -> list[Folder]:
        order = sorted(self._rank, key=lambda path: (self._rank[path], path in self._whole, path))
        return [
            Folder(
                path, tuple(sorted(self._names[path])), path in self._whole, self._pace(path, home)
            )
            for path in order
        ]

    def _trace(self, path: str, rank: int, links: int) -> None:
        while (path, rank) not in self._traced:
            self._traced.add((path, rank))
            parent, name = os.path.split(path.rstrip(os.sep))
            if not name:
                return
            if folder := self.real_folder(parent):
                self._names[folder].add(name)
                self._rank[folder] = min(rank, self._rank.get(folder, rank))
                if links and stat.S_ISLNK(self._own_mode(path) or 0):
                    with suppress(FileNotFoundError, UnreadableError):
                        target = os.path.join(folder, self._reader.read_link(path))
                        self._trace(os.path.normpath(target), rank, links - 1)
                rank = _LEADS
            path = parent

    def _mode(self, path: str) -> int:
        """Of what the path leads to, or 0."""
        mode = self._own_mode(path) or 0
        # Windows has links that do not say so.
        is_link = stat.S_ISLNK(mode) or (mode and sys.platform == "win32")
        return (self._look_up(path, follow=True) or 0) if is_link else mode

    def _own_mode(self, path: str) -> int | None:
        if path not in self._modes:
            # Most paths are where a client or launcher that this home lacks would keep its files.
            absent = self._modes.get(os.path.dirname(path), 0) is None
            self._modes[path] = None if absent else self._look_up(path, follow=False)
        return self._modes[path]

    def _look_up(self, path: str, *, follow: bool) -> int | None:
        """None if nothing is there, and 0 if that is not to be known."""
        try:
            found = self._reader.stat(path, follow_symlinks=follow)
        except UnreadableError:
            return 0
        return found.st_mode if found else None

    def _pace(self, path: str, home: str | None) -> str:
        in_home = home is not None and os.path.join(path, "").startswith(os.path.join(home, ""))
        # Folders such as /tmp and /usr are busy, and seldom lose the child that we pass through.
        if self._rank[path] == _LEADS and not in_home:
            return "rare"
        # Every tool call writes here, and none of them needs a scan at once.
        if path.endswith(CALLS_FOLDER):
            return "rare"
        if sys.platform == "darwin":
            # FSEvents is always recursive: a watch on a home hears of every file below it.
            broad = path == home or self._rank[path] != _HOLDS or self._mode(f"{path}/.git")
            return "poll" if broad else "watch"
        if sys.platform == "win32":
            # A watch holds its folder open, and then no folder above it can be renamed. That would
            # break package upgrades and moving a project, so only clients' own folders get one.
            inner = path[len(home or "") + 1 :]
            own = in_home and (not inner or inner.startswith((".", r"AppData\Roaming")))
            own = own and _PACKAGES.isdisjoint(inner.lower().split(os.sep))
            return "watch" if own and path not in self._whole else "poll"
        return "watch"
