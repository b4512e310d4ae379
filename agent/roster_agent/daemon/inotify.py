"""Watches on Linux: inotify(7), read by one thread.

watchdog keeps a thread for each folder, and hands each event through four. On an ordinary home that
is 5 MiB, and most of the cost of a file that is written all day.
"""

import ctypes
import os
import select
import struct
import sys
import threading
from collections.abc import Callable, Iterator

assert sys.platform == "linux"  # noqa: S101

_MODIFY, _ATTRIB, _MOVED_FROM, _MOVED_TO, _CREATE, _DELETE = 0x2, 0x4, 0x40, 0x80, 0x100, 0x200
_DELETE_SELF, _MOVE_SELF, _OVERFLOW, _IGNORED = 0x400, 0x800, 0x4000, 0x8000
_ONLY_FOLDER, _DONT_FOLLOW = 0x100_0000, 0x200_0000
_GONE = _DELETE_SELF | _MOVE_SELF
# Not opens and closes, which our own scans cause.
_CHANGES = _MODIFY | _ATTRIB | _MOVED_FROM | _MOVED_TO | _CREATE | _DELETE | _GONE
_EVENT = struct.Struct("iIII")
_BUFFER_BYTES = 2**14

_libc = ctypes.CDLL(None, use_errno=True)


class Watches:
    """`on_change` is given a path, and whether it is a folder whose watch has died with it."""

    def __init__(self, on_change: Callable[[str, bool], None]) -> None:
        self._on_change = on_change
        self._lock = threading.Lock()
        self._descriptor: int | None = None
        self._closing: int | None = None
        # A folder that was moved, or is mounted twice, has one watch under two paths.
        self._paths: dict[int, set[str]] = {}
        self._numbers: dict[str, int] = {}

    def add(self, path: str) -> None:
        with self._lock:
            mask = _CHANGES | _ONLY_FOLDER | _DONT_FOLLOW
            number = _checked(_libc.inotify_add_watch(self._opened(), os.fsencode(path), mask))
            self._numbers[path] = number
            self._paths.setdefault(number, set()).add(path)

    def remove(self, path: str) -> None:
        with self._lock:
            if (number := self._numbers.pop(path, None)) is None:
                return
            self._paths[number].discard(path)
            if not self._paths[number]:
                del self._paths[number]
                _libc.inotify_rm_watch(self._descriptor, number)

    def close(self) -> None:
        with self._lock:
            if self._closing is not None:
                os.eventfd_write(self._closing, 1)
            self._descriptor = self._closing = None
            self._paths, self._numbers = {}, {}

    def _opened(self) -> int:
        """Not before the first watch: a system that has none to give must still be polled."""
        if self._descriptor is None:
            descriptor = _checked(_libc.inotify_init1(os.O_CLOEXEC))
            closing = os.eventfd(0)
            threading.Thread(target=self._listen, args=(descriptor, closing), daemon=True).start()
            self._descriptor, self._closing = descriptor, closing
        return self._descriptor

    def _listen(self, descriptor: int, closing: int) -> None:
        waiting = select.poll()
        for each in (descriptor, closing):
            waiting.register(each, select.POLLIN)
        while closing not in dict(waiting.poll()):
            events = os.read(descriptor, _BUFFER_BYTES)
            with self._lock:
                changes = dict.fromkeys(self._changes(events))
            for change in changes:
                self._on_change(*change)
        os.close(descriptor)
        os.close(closing)

    def _changes(self, events: bytes) -> Iterator[tuple[str, bool]]:
        end = 0
        while end < len(events):
            number, mask, _, length = _EVENT.unpack_from(events, end)
            end += _EVENT.size + length
            name = os.fsdecode(events[end - length : end].rstrip(b"\0"))
            if mask & _OVERFLOW:
                # Among the lost events may be the end of any watch.
                yield from ((folder, True) for folder in self._numbers)
            for folder in self._paths.get(number, ()):
                path = f"{folder.rstrip('/')}/{name}" if name else folder
                yield path, bool(mask & (_GONE | _IGNORED))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(code := ctypes.get_errno(), os.strerror(code))
    return result
