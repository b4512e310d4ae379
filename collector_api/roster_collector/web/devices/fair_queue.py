"""Requests that wait, in a line per address, so that one caller cannot crowd out the rest."""

import threading
from collections import deque
from typing import Generic, TypeVar

Item = TypeVar("Item")


class FairQueue(Generic[Item]):
    """The lines take turns. Any thread may call."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._lines: dict[str, deque[Item]] = {}
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def join(self, address: str, item: Item, most: int) -> Item | None:
        """Past `most` in all, the last of the longest line must go, and is returned."""
        with self._lock:
            self._lines.setdefault(address, deque()).append(item)
            self._count += 1
            if self._count <= most:
                return None
            longest = max((address, *self._lines), key=lambda name: len(self._lines[name]))
            last = self._lines[longest][-1]
            self._remove(longest, last)
            return last

    def leave(self, address: str, item: Item) -> bool:
        """False if it is not waiting."""
        with self._lock:
            if waiting := item in self._lines.get(address, ()):
                self._remove(address, item)
            return waiting

    def take(self) -> Item | None:
        with self._lock:
            if not self._lines:
                return None
            address = next(iter(self._lines))
            line = self._lines[address] = self._lines.pop(address)
            first = line[0]
            self._remove(address, first)
            return first

    def _remove(self, address: str, item: Item) -> None:
        self._lines[address].remove(item)
        self._count -= 1
        if not self._lines[address]:
            del self._lines[address]
