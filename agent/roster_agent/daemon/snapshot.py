"""Hash a small file the moment it changes, as it may be put back before a scan can start.

The bytes are only hashed, never parsed or kept. The scan decides whether the file is code.
"""

import hashlib
import sys
import threading
import time
from typing import TYPE_CHECKING

from roster_agent.host.files.reader import Reader, UnreadableError
from roster_agent.host.home import Home

if TYPE_CHECKING:
    from roster_agent.fingerprint.snapshots import Snapshot

MAX_FILE_BYTES = 8 * 2**20
# Between two scans.
MAX_READS = 200
_CHUNK_BYTES = 2**16


class Snapshotter:
    """Reads in a thread of its own, so that a dead mount stalls no other home's events."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._lock = threading.Lock()
        self._waiting: set[str] = set()
        self._seen: list[Snapshot] = []
        self._reads = 0
        self._busy = False

    def notice(self, path: str) -> None:
        with self._lock:
            if path in self._waiting or self._reads >= MAX_READS:
                return
            self._reads += 1
            self._waiting.add(path)
            if not self._busy:
                self._busy = True
                threading.Thread(target=self._work, daemon=True).start()

    def take(self) -> "list[Snapshot]":
        with self._lock:
            seen, self._seen, self._reads = self._seen, [], len(self._waiting)
        return seen

    def _work(self) -> None:
        while path := self._next():
            if snapshot := self._snapshot(path):
                with self._lock:
                    self._seen.append(snapshot)

    def _next(self) -> str | None:
        with self._lock:
            self._busy = bool(self._waiting)
            return self._waiting.pop() if self._busy else None

    def _snapshot(self, path: str) -> "Snapshot | None":
        when, digest, size, last = time.time(), hashlib.sha256(), 0, b""
        try:
            with Reader(self._home).open(path, MAX_FILE_BYTES) as file:
                while chunk := file.read(_CHUNK_BYTES):
                    digest.update(chunk)
                    size, last = size + len(chunk), chunk
        except (OSError, UnreadableError):
            return None
        # Windows sets a copy's length first, and fills it afterwards.
        unfilled = sys.platform == "win32" and last.endswith(b"\0")
        return (when, path, size, digest.hexdigest()) if last and not unfilled else None
