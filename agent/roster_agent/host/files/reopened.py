"""A file that is open only during each read.

Windows lets nobody replace an open file or rename a folder above it, whatever the sharing mode.
"""

import io
import os
from collections.abc import Callable
from typing import IO, Any

from roster_agent.host.files.refusal import UnreadableError, translated

# Most files are read in one piece, and so are opened once.
PIECE_BYTES = 2**20


class ReopenedFile(io.RawIOBase):
    def __init__(self, open_it: Callable[[], int], ahead: int | None = None) -> None:
        self._open, self._position = open_it, 0
        self._ahead = PIECE_BYTES if ahead is None else ahead
        with open(open_it(), "rb", buffering=0) as file:
            status = os.fstat(file.fileno())
            self._version, self._size = _version(status), status.st_size
            self._start, self._piece = 0, _piece(file, min(self._size, self._ahead))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError("a position before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        if not (self._ahead and 0 <= self._position - self._start < len(self._piece)):
            self._load(self._ahead or len(buffer))
        offset = self._position - self._start
        data = self._piece[offset : offset + len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _load(self, amount: int) -> None:
        with open(self._open(), "rb", buffering=0) as file:
            if _version(os.fstat(file.fileno())) != self._version:
                raise UnreadableError("it was replaced while being read")
            file.seek(self._position)
            self._start = self._position
            self._piece = _piece(file, min(self._size - self._position, amount))


def _piece(file: IO[bytes], amount: int) -> bytes:
    try:
        return file.read(amount)
    except OSError as error:
        raise translated(error) from None


def _version(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino
