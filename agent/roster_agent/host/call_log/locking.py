"""A file that one user's wrappers take turns at. `filelock` would cost a third of the start."""

import io
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from roster_agent.host.call_log.places import make_private

# A holder that was suspended must not hold up the others for good.
PATIENCE_SECONDS = 1.0

if sys.platform == "win32":
    import msvcrt

    def _take(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)

else:
    import fcntl

    def _take(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def open_private(path: str) -> io.FileIO:
    """Open for reading and writing, making the file and its folder if need be."""

    def opener(name: str, flags: int) -> int:
        return os.open(name, flags | os.O_CREAT, 0o600)

    try:
        return open(path, "r+b", buffering=0, opener=opener)
    except FileNotFoundError:
        make_private(os.path.dirname(path))
        return open(path, "r+b", buffering=0, opener=opener)


@contextmanager
def locked(path: str) -> Iterator[io.FileIO]:
    """Raises OSError if the file cannot be had in time. Closing it releases the lock."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    with open_private(path) as file:
        while True:
            try:
                _take(file.fileno())
                break
            except (BlockingIOError, PermissionError):
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.001)
        yield file
