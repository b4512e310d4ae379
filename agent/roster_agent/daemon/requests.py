"""How `run --once` asks a running daemon to scan: an empty file, which the daemon removes."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress

from roster_agent.host.state.folder import StateFolder

_SELDOM_SECONDS = 30


class Requests:
    def __init__(self, state: StateFolder) -> None:
        self._folder = state.folder("requests")

    def make(self) -> str:
        name = os.urandom(8).hex()
        os.close(os.open(os.path.join(self._folder, name), os.O_CREAT | os.O_WRONLY, 0o600))
        return name

    def make_seldom(self) -> None:
        """For what a user can cause, and so must not keep every home being scanned."""
        with suppress(OSError):
            if not 0 <= time.time() - os.stat(self._folder).st_mtime < _SELDOM_SECONDS:
                self.make()

    def pending(self) -> set[str]:
        return set(os.listdir(self._folder))

    def close(self, names: Iterable[str]) -> None:
        for name in names:
            with suppress(FileNotFoundError):
                os.unlink(os.path.join(self._folder, name))
