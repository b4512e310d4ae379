"""What earlier scans of one home worked out: digests, versions and what last moved."""

import hashlib
import json
import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

Value = TypeVar("Value")
Stats = Mapping[str, os.stat_result]

FORMAT = 1
# Rows with a stamp can be worked out again; the others are history.
KEEP_STAMPED_DAYS, KEEP_DAYS = 14, 90
MAX_BYTES = 64 * 2**20
_REFRESH_DAYS = 3
_DAY = 86_400
_SECOND = 10**9


class DigestCache:
    """Rows of [stamp, day last used, value], in a file that opens with its own checksum."""

    # Set by a process that looks beside the scans, whose history it must not overwrite.
    read_only = False

    def __init__(self, folder: str | None, home: str) -> None:
        name = hashlib.sha256(os.fsencode(home)).hexdigest()[:16]
        self.path = os.path.join(folder, f"digests-{name}.v{FORMAT}") if folder else None
        self._today = int(time.time() // _DAY)
        self._rows = self._load()
        self._changed = False

    def remember(self, key: str, stats: Stats, compute: Callable[[], Value]) -> Value:
        """Return `compute()`, or its last result if none of the files in `stats` has changed.

        The result must survive JSON, and hold nothing secret.
        """
        stamp = self.stamp(stats)
        row = self._rows.get(key)
        if row and row[0] == stamp:
            kept: Value = self.get(key)
            return kept
        settled = all(map(is_settled, stats.values()))
        value = compute()
        if settled:
            self.put(key, value, stamp)
        return value

    def stamp(self, stats: Stats) -> str:
        # Anyone can set mtime back, but not ctime. Windows has none, so a stamp there lasts a day.
        facts = [(n, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for n, s in stats.items()]
        day = self._today if os.name == "nt" else 0
        return hashlib.sha256(repr((day, facts)).encode()).hexdigest()[:24]

    def get(self, key: str) -> Any:
        row = self._rows.get(key)
        if row is None:
            return None
        if abs(self._today - row[1]) > _REFRESH_DAYS:
            row[1], self._changed = self._today, True
        return row[2]

    def put(self, key: str, value: object, stamp: str = "") -> None:
        row = self._rows.get(key)
        if not row or row[0] != stamp or row[2] != value:
            self._rows[key], self._changed = [stamp, self._today, value], True

    def save(self) -> None:
        if self.read_only or not (self.path and self._changed):
            return
        rows = {
            key: row
            for key, row in self._rows.items()
            if self._today - row[1] <= (KEEP_STAMPED_DAYS if row[0] else KEEP_DAYS)
        }
        body = json.dumps(rows, separators=(",", ":")).encode()
        if len(body) > MAX_BYTES:
            return
        draft = f"{self.path}.{os.urandom(4).hex()}"
        try:
            os.makedirs(os.path.dirname(draft), mode=0o700, exist_ok=True)
            with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(hashlib.sha256(body).hexdigest().encode() + b"\n" + body)
            os.replace(draft, self.path)
            self._changed = False
        except OSError:
            # A full disk costs the next scan time; it must not cost this one its report.
            with suppress(OSError):
                os.unlink(draft)

    def _load(self) -> dict[str, list[Any]]:
        if self.path:
            with suppress(OSError), open(self.path, "rb") as file:
                checksum, body = file.readline().strip(), file.read()
                if checksum == hashlib.sha256(body).hexdigest().encode():
                    rows: dict[str, list[Any]] = json.loads(body)
                    return rows
        return {}


def is_settled(stat: os.stat_result) -> bool:
    """Whether a further edit must move the file's times. One in the same clock tick would not."""
    changed = stat.st_mtime_ns if os.name == "nt" else stat.st_ctime_ns
    tick = _SECOND // 25 if changed % _SECOND else 2 * _SECOND
    return abs(time.time_ns() - changed) > tick
