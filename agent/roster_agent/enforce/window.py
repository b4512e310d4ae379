"""A sliding window of one minute per tool, shared by one user's copies of a server.

A tool's file holds the times of the calls that were let through, oldest first.
"""

import hashlib
import io
import math
import os
import struct
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from roster_agent.host.call_log.locking import locked

WINDOW_SECONDS = 60
_STALE_SECONDS = 3600
_TIME = struct.Struct("<d")


class Window:
    def __init__(self, folder: str, server: str, clock: Callable[[], float] = time.time) -> None:
        self._folder, self._server, self._clock = folder, server, clock
        # Without a usable disk the cap still holds, for this copy alone.
        self._memory = lru_cache(maxsize=10_000)(lambda _: io.BytesIO())
        self._shared_from = 0.0

    def admit(self, tool: str, cap: int) -> float:
        """Count a call and return 0, or return the seconds until there is room for it."""
        name = hashlib.sha256(ascii((self._server, tool)).encode()).hexdigest()[:32]
        if time.monotonic() >= self._shared_from:
            try:
                with locked(os.path.join(self._folder, name)) as file:
                    return _admit(file, cap, self._clock())
            except OSError:
                self._shared_from = time.monotonic() + WINDOW_SECONDS
        return _admit(self._memory(name), cap, self._clock())

    def remove_stale(self) -> None:
        with suppress(OSError), os.scandir(self._folder) as files:
            for file in files:
                if time.time() - file.stat().st_mtime > _STALE_SECONDS:
                    os.unlink(file.path)


def rate_message(cap: int, wait: float) -> str:
    return (
        f"Rate limit: this tool may be called {cap} times a minute. Retry in {math.ceil(wait)} s."
    )


def _admit(file: io.FileIO | io.BytesIO, cap: int, now: float) -> float:
    count = file.seek(0, os.SEEK_END) // _TIME.size
    # A time in the future means that the clock was set back, which must not lock a tool for long.
    if count >= cap and 0 <= (age := now - _time_at(file, count - cap)) < WINDOW_SECONDS:
        return WINDOW_SECONDS - age
    times = [now]
    if count and not 0 <= now - _time_at(file, 0) < 2 * WINDOW_SECONDS:
        file.seek(0)
        earlier = _TIME.iter_unpack(file.read(count * _TIME.size))
        times[:0] = [at for (at,) in earlier if 0 <= now - at < WINDOW_SECONDS]
        count = file.truncate(0)
    file.seek(count * _TIME.size)
    file.write(b"".join(map(_TIME.pack, times)))
    return 0


def _time_at(file: io.FileIO | io.BytesIO, index: int) -> float:
    file.seek(index * _TIME.size)
    return float(_TIME.unpack(file.read(_TIME.size))[0])
