"""The folders that readers keep open between lookups: a bounded number, however many readers.

A reader is often caught in a cycle, and a scan hardly collects garbage. So its descriptors cannot
wait for its end: each thread keeps those of the readers that it used last, and closes the rest.
"""

import os
import threading
import weakref
from typing import NamedTuple

# Together, well under the 256 descriptors that macOS gives a process.
MAX_FOLDERS, MAX_READERS = 48, 2


class Folder(NamedTuple):
    descriptor: int
    # Without links or a final slash, so the root is "".
    path: str
    status: os.stat_result
    readable: bool


class _Turns(threading.local):
    def __init__(self) -> None:
        self.latest: list[weakref.ref[OpenFolders]] = []


_turns, _handover = _Turns(), threading.Lock()


class OpenFolders:
    """One reader's, by path. A folder that is handed out stays open until the next is kept."""

    def __init__(self) -> None:
        self._folders: dict[str, Folder] = {}
        self._name = weakref.ref(self)
        self._thread: int | None = None

    def __del__(self) -> None:
        self._trim(0)

    def begin(self) -> None:
        """Call before each lookup."""
        latest, thread = _turns.latest, threading.get_ident()
        if latest and latest[-1] is self._name and self._thread == thread:
            return
        latest[:] = [*(name for name in latest if name is not self._name and name()), self._name]
        oldest = latest.pop(0)() if len(latest) > MAX_READERS else None
        with _handover:
            self._thread = thread
            # One that has passed to another thread may be in use.
            if oldest and oldest._thread == thread:
                oldest._trim(0)

    def get(self, path: str) -> Folder | None:
        if folder := self._folders.pop(path, None):
            # In use, so the last to be closed.
            self._folders[path] = folder
        return folder

    def keep(self, folder: Folder) -> Folder:
        self._folders[folder.path] = folder
        self._trim(MAX_FOLDERS)
        return folder

    def _trim(self, count: int) -> None:
        while len(self._folders) > count:
            os.close(self._folders.pop(next(iter(self._folders))).descriptor)
