"""Which pages of a SQLite database are newer in its write-ahead log: sqlite.org/fileformat.html.

SQLite would read the whole log at each opening. This reads only the frames that are new to it.
"""

import struct
from collections.abc import Callable
from typing import NamedTuple

from roster_agent.host.files.refusal import UnreadableError

# Gives up to so many bytes from an offset.
ReadAt = Callable[[int, int], bytes]

HEADER_BYTES = 32
MAX_FRAMES = 2_000_000
_FRAME = struct.Struct(">II8s8s")
_BYTE_ORDERS = {b"\x37\x7f\x06\x82": "<", b"\x37\x7f\x06\x83": ">"}
# Only the end of a log can be half written, and checksums are slow.
_CHECKED_FRAMES = 16


class _Frame(NamedTuple):
    offset: int
    page: int
    # The pages in the database, if the frame ends a transaction.
    commit: int


class Log:
    def __init__(self) -> None:
        self._restart(b"")

    def _restart(self, header: bytes) -> None:
        self.header, self.page_size = header, int.from_bytes(header[8:12])
        # Where each page's last committed content lies, and the size of the database with them.
        self.offsets: dict[int, int] = {}
        self.database_bytes = 0
        self._end = HEADER_BYTES

    def catch_up(self, read: ReadAt) -> None:
        header = read(0, HEADER_BYTES)
        if header != self.header or not read(self._end - 1, 1):
            self._restart(header)
        if header[:4] not in _BYTE_ORDERS or not 512 <= self.page_size <= 65536:
            return
        frames = self._new_frames(read)
        # Frames that were added while we looked on came in order, so the last vouches for all.
        vouched = frames and self._end > HEADER_BYTES and self._is_whole(read, frames[-1].offset)
        for index in () if vouched else range(len(frames))[-_CHECKED_FRAMES:]:
            if not self._is_whole(read, frames[index].offset):
                del frames[index:]
                break
        while frames and not frames[-1].commit:
            frames.pop()
        if frames:
            self.offsets.update((frame.page, frame.offset + _FRAME.size) for frame in frames)
            self.database_bytes = frames[-1].commit * self.page_size
            self._end = frames[-1].offset + _FRAME.size + self.page_size

    def _new_frames(self, read: ReadAt) -> list[_Frame]:
        frames: list[_Frame] = []
        step = _FRAME.size + self.page_size
        for offset in range(self._end, MAX_FRAMES * step, step):
            page, commit, salts, _ = _FRAME.unpack(read(offset, _FRAME.size).ljust(_FRAME.size))
            # Other salts are left from before the log was last started again.
            if salts != self.header[16:24]:
                return frames
            frames.append(_Frame(offset, page, commit))
        raise UnreadableError(f"its log holds more than {MAX_FRAMES:,} pages")

    def _is_whole(self, read: ReadAt, offset: int) -> bool:
        size = _FRAME.size + self.page_size
        frame = read(offset, size)
        # Each checksum goes on from the one before.
        before = self.header[24:] if offset == HEADER_BYTES else read(offset - size + 16, 8)
        if len(frame) != size or len(before) != 8 or size % 8:
            return False
        first, second = struct.unpack(">II", before)
        words = _BYTE_ORDERS[self.header[:4]] + "II"
        for one, other in struct.iter_unpack(words, frame[:8] + frame[_FRAME.size :]):
            first = (first + one + second) & 0xFFFFFFFF
            second = (second + other + first) & 0xFFFFFFFF
        return struct.pack(">II", first, second) == frame[16:24]
