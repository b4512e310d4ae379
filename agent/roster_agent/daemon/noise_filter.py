"""Tell Claude Code's bookkeeping in `.claude.json` from a change to its servers. Runs in a child.

The file is rewritten all day. A scan for each rewrite would cost too much, and a pause between
scans would delay a real change, so one small child follows the file while it is busy.
"""

import hashlib
import json
import os
import re
import time
from typing import Any

from roster_agent.daemon.folders import NOISY_FILE
from roster_agent.fingerprint.reading.cache import is_settled
from roster_agent.host.files.reader import Reader, UnreadableError

MAX_BYTES = 32 * 2**20
POLL_SECONDS = 0.2
STILL_SECONDS = 1.5
MAX_SECONDS = 60
# Wider than what discovery reads. Anything else waits for the sweep.
_BEARS_ON_SERVERS = re.compile(r"mcp|server|allowed|permission|plugin|trust", re.IGNORECASE)


class NoisyFile:
    def __init__(self, reader: Reader) -> None:
        self._reader, self._path = reader, os.path.join(reader.home.path, NOISY_FILE)
        self._last: tuple[object, str | None] = None, None

    def real_path(self) -> str | None:
        try:
            return self._reader.real_path(self._path)
        except (FileNotFoundError, UnreadableError):
            return None

    def digest(self) -> str | None:
        """A digest of what bears on servers, or None if the file cannot be read as JSON now."""
        try:
            found = self._reader.stat(self._path)
            if not found:
                return None
            settled = is_settled(found)
            stamp = settled, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
            if not settled or stamp != self._last[0]:
                document = json.loads(self._reader.read_bytes(self._path, MAX_BYTES))
                projects = document.get("projects", {})
                kept = [_kept(document), {name: _kept(each) for name, each in projects.items()}]
                self._last = stamp, hashlib.sha256(json.dumps(kept).encode()).hexdigest()
        except (FileNotFoundError, UnreadableError, ValueError, AttributeError, RecursionError):
            return None
        return self._last[1]

    def follow(self, known: str) -> float | None:
        """Wait until the file is still, and say when it last had the `known` digest. Else None."""
        began = moved = time.monotonic()
        while True:
            before, looked = self._last, time.time()
            digest, now = self.digest(), time.monotonic()
            moved = moved if self._last == before else now
            if now - moved > STILL_SECONDS or now - began > MAX_SECONDS:
                return looked if digest == known else None
            # A file that is written in place is not JSON for a moment.
            if digest != known and (digest or now - moved > 2 * POLL_SECONDS):
                return None
            time.sleep(POLL_SECONDS)


def _kept(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if _BEARS_ON_SERVERS.search(name)}
