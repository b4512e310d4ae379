"""One set of watches for every home. An event only says "scan again"; it carries no trust."""

import os
import sys
import threading
from collections.abc import Callable, Iterable

from roster_agent.daemon.folders import Folder

if sys.platform == "linux":
    from roster_agent.daemon.inotify import Watches
else:
    from roster_agent.daemon.observer import Watches

# A watch costs a thread, except on Linux. Folders past this are polled.
MAX_WATCHES = 256
_MIN_SHARE = 16
_NOT_THERE = (FileNotFoundError, NotADirectoryError, PermissionError)

# Is told a name that groups changes of one sort, and the path that changed.
Listener = Callable[[str, str], None]


class Watcher:
    def __init__(self) -> None:
        self._system = Watches(self._changed)
        self._lock = threading.Lock()
        # The device and inode that each watched path had.
        self._watches: dict[str, tuple[int, int]] = {}
        self._deleted: set[str] = set()
        # Replaced, never changed: events are dispatched without the lock.
        self._listeners: dict[Listener, dict[str, Folder]] = {}
        self.homes = 1
        self.refused = False

    def arm(self, listener: Listener, folders: Iterable[Folder]) -> set[str]:
        """Replace the listener's folders, and return the paths of those that have a watch."""
        wanted = [folder for folder in folders if folder.pace == "watch"]
        wanted = wanted[: max(_MIN_SHARE, MAX_WATCHES // self.homes)]
        # Outside the lock, since a dead mount makes this hang.
        identities = {folder.path: _identity(folder.path) for folder in wanted}
        with self._lock:
            listeners = self._listeners | {listener: {folder.path: folder for folder in wanted}}
            self._listeners = {who: theirs for who, theirs in listeners.items() if theirs}
            for path in self._watches.keys() - set().union(*self._listeners.values()):
                self._release(path)
            return {path for path, found in identities.items() if self._secure(path, found)}

    def close(self) -> None:
        self._system.close()

    def _changed(self, path: str, gone: bool) -> None:
        if gone and path in self._watches:
            # Its watch is dead, and a new folder of that name may well get the same inode.
            self._deleted.add(path)
        for listener, folders in self._listeners.items():
            if sort := _sort_of_change(path, folders):
                listener(sort, path)

    def _secure(self, path: str, identity: tuple[int, int] | None) -> bool:
        if path in self._watches:
            if self._watches[path] == identity and path not in self._deleted:
                return True
            self._release(path)
        if identity is None:
            return False
        # First, so that a watch which dies at once is known for dead.
        self._watches[path] = identity
        try:
            self._system.add(path)
        except (OSError, RuntimeError) as error:
            self._release(path)
            # Anything else is a want of watches, instances or threads.
            self.refused |= not isinstance(error, _NOT_THERE)
            return False
        return True

    def _release(self, path: str) -> None:
        self._system.remove(path)
        del self._watches[path]
        self._deleted.discard(path)


def _sort_of_change(path: str, folders: dict[str, Folder]) -> str | None:
    """None if the change does not matter. A folder's logs are one sort, and its scripts another."""
    parent, name = os.path.split(path)
    folder = folders.get(parent)
    if path in folders or (folder and name in folder.names):
        return path
    if folder and folder.whole:
        suffix = name.rpartition(".")[2]
        return os.path.join(parent, f"*.{suffix if suffix.isalpha() else ''}")
    return None


def _identity(path: str) -> tuple[int, int] | None:
    try:
        found = os.lstat(path)
    except OSError:
        return None
    return found.st_dev, found.st_ino
