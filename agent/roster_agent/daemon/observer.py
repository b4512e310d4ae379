"""Watches on macOS and Windows, by watchdog."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

from watchdog import events
from watchdog.observers.api import BaseObserver, ObservedWatch

from roster_agent.daemon.folders import MAX_LISTED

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


class Watches(events.FileSystemEventHandler):
    """`on_change` is given a path, and whether it is a folder whose watch has died with it."""

    def __init__(self, on_change: Callable[[str, bool], None]) -> None:
        self._on_change = on_change
        self._observer = _new_observer()
        self._observer.start()
        self._watches: dict[str, ObservedWatch] = {}
        # Of a child folder that comes or goes, FSEvents says only that its parent was modified.
        self._lists_subfolders = sys.platform == "darwin"
        self._subfolders: dict[str, set[tuple[str, int]]] = {}

    def add(self, path: str) -> None:
        changes = _CHANGES
        if self._lists_subfolders:
            changes = [*_CHANGES, events.DirModifiedEvent]
            self._subfolders[path] = _subfolders(path)
        self._watches[path] = self._observer.schedule(self, path, event_filter=changes)

    def remove(self, path: str) -> None:
        with suppress(KeyError, OSError):
            self._observer.unschedule(self._watches.pop(path))
        self._subfolders.pop(path, None)

    def close(self) -> None:
        self._observer.stop()

    def dispatch(self, event: events.FileSystemEvent) -> None:
        paths = [os.fsdecode(path) for path in (event.src_path, event.dest_path) if path]
        if isinstance(event, events.DirModifiedEvent):
            paths = self._changed_subfolders(paths[0])
        gone = isinstance(event, events.DirDeletedEvent | events.DirMovedEvent)
        for path in paths:
            self._on_change(path, gone and path == paths[0])

    def _changed_subfolders(self, folder: str) -> list[str]:
        if (before := self._subfolders.get(folder)) is None:
            return []
        now = self._subfolders[folder] = _subfolders(folder)
        return sorted({os.path.join(folder, name) for name, _ in before ^ now})


def _subfolders(path: str) -> set[tuple[str, int]]:
    with suppress(OSError), os.scandir(path) as entries:
        listed = islice(entries, MAX_LISTED)
        return {(each.name, each.inode()) for each in listed if each.is_dir(follow_symlinks=False)}
    return set()


def _new_observer() -> BaseObserver:
    if sys.platform == "win32":
        from watchdog.observers import winapi
        from watchdog.observers.read_directory_changes import WindowsApiObserver

        changes = winapi.WATCHDOG_FILE_NOTIFY_FLAGS & ~winapi.FILE_NOTIFY_CHANGE_LAST_ACCESS
        return WindowsApiObserver(notify_filter=changes)
    from watchdog.observers import Observer

    return Observer()
