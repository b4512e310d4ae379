"""One watchdog observer for every home. An event only says "scan again"; it carries no trust."""

import os
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice

from watchdog import events
from watchdog.observers.api import BaseObserver, ObservedWatch

from roster_agent.daemon.folders import MAX_LISTED, Folder

# Each watch costs a thread. Folders past this are polled.
MAX_WATCHES = 256
_MIN_SHARE = 16

# Not opens and closes, which our own scans cause.
_CHANGES: list[type[events.FileSystemEvent]] = [
    events.DirAttribEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
    events.EventsLostEvent,
    events.FileAttribEvent,
    events.FileCreatedEvent,
    events.FileDeletedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
]

# Is told a name that groups changes of one sort, and the path that changed.
Listener = Callable[[str, str], None]


class Watcher(events.FileSystemEventHandler):
    def __init__(self) -> None:
        self._observer = _new_observer()
        self._observer.start()
        self._lock = threading.Lock()
        self._watches: dict[str, tuple[ObservedWatch, tuple[int, int]]] = {}
        self._deleted: set[str] = set()
        # Of a child folder that comes or goes, FSEvents says only that its parent was modified.
        self._lists_subfolders = sys.platform == "darwin"
        self._subfolders: dict[str, set[tuple[str, int]]] = {}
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
        self._observer.stop()

    def dispatch(self, event: events.FileSystemEvent) -> None:
        paths = [os.fsdecode(path) for path in (event.src_path, event.dest_path) if path]
        if isinstance(event, events.DirModifiedEvent):
            paths = self._changed_subfolders(paths[0])
        gone = isinstance(event, events.DirDeletedEvent | events.DirMovedEvent)
        if gone and paths[0] in self._watches:
            # Its watch is dead, and a new folder of that name may well get the same inode.
            self._deleted.add(paths[0])
        for listener, folders in self._listeners.items():
            for path in paths:
                if sort := _sort_of_change(path, folders):
                    listener(sort, path)

    def _changed_subfolders(self, folder: str) -> list[str]:
        if (before := self._subfolders.get(folder)) is None:
            return []
        now = self._subfolders[folder] = _subfolders(folder)
        return sorted({os.path.join(folder, name) for name, _ in before ^ now})

    def _secure(self, path: str, identity: tuple[int, int] | None) -> bool:
        if path in self._watches:
            if self._watches[path][1] == identity and path not in self._deleted:
                return True
            self._release(path)
        if identity is None:
            return False
        changes = _CHANGES
        if self._lists_subfolders:
            changes = [*_CHANGES, events.DirModifiedEvent]
            self._subfolders[path] = _subfolders(path)
        try:
            watch = self._observer.schedule(self, path, event_filter=changes)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return False
        except (OSError, RuntimeError):  # Out of watches, instances or threads.
            self.refused = True
            return False
        self._watches[path] = watch, identity
        return True

    def _release(self, path: str) -> None:
        with suppress(KeyError, OSError):
            self._observer.unschedule(self._watches.pop(path)[0])
        self._deleted.discard(path)
        self._subfolders.pop(path, None)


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


def _subfolders(path: str) -> set[tuple[str, int]]:
    with suppress(OSError), os.scandir(path) as entries:
        listed = islice(entries, MAX_LISTED)
        return {(each.name, each.inode()) for each in listed if each.is_dir(follow_symlinks=False)}
    return set()


def _identity(path: str) -> tuple[int, int] | None:
    try:
        found = os.lstat(path)
    except OSError:
        return None
    return found.st_dev, found.st_ino


def _new_observer() -> BaseObserver:
    if sys.platform == "win32":
        from watchdog.observers import winapi
        from watchdog.observers.read_directory_changes import WindowsApiObserver

        changes = winapi.WATCHDOG_FILE_NOTIFY_FLAGS & ~winapi.FILE_NOTIFY_CHANGE_LAST_ACCESS
        return WindowsApiObserver(notify_filter=changes)
    from watchdog.observers import Observer

    return Observer()
