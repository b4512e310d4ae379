"""The result of reading each file, by its content, so that an upgrade costs only what changed."""

import json
import os
import sqlite3
import time
import zlib
from contextlib import suppress
from typing import Any

KEEP_DAYS = 90
MAX_BYTES = 256 * 2**20
_SCHEMA = "CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, day INTEGER, value BLOB)"
_REFRESH_DAYS = 7


class ResultCache:
    """For one process at a time. Damage, or a full disk, costs only time."""

    def __init__(self, folder: str) -> None:
        self._path = os.path.join(folder, "facts.sqlite")
        self._today = int(time.time() // 86_400)
        try:
            os.close(os.open(self._path, os.O_CREAT | os.O_WRONLY, 0o600))
            self._connection = sqlite3.connect(self._path)
        except (OSError, sqlite3.Error):
            self._connection = sqlite3.connect(":memory:")
        self._damaged = False
        self._run(_SCHEMA)

    def get(self, key: str) -> Any:
        for day, value in self._run("SELECT day, value FROM results WHERE key = ?", key):
            if abs(self._today - day) > _REFRESH_DAYS:
                self._run("UPDATE results SET day = ? WHERE key = ?", self._today, key)
            with suppress(zlib.error):
                return json.loads(zlib.decompress(value))
        return None

    def put(self, key: str, value: object) -> None:
        packed = zlib.compress(json.dumps(value, separators=(",", ":")).encode(), 1)
        self._run("REPLACE INTO results VALUES (?, ?, ?)", key, self._today, packed)

    def close(self) -> None:
        self._run("DELETE FROM results WHERE day < ?", self._today - KEEP_DAYS)
        with suppress(sqlite3.Error):
            self._connection.commit()
        self._connection.close()
        with suppress(OSError):
            if self._damaged or os.path.getsize(self._path) > MAX_BYTES:
                os.unlink(self._path)

    def _run(self, statement: str, *values: object) -> list[Any]:
        try:
            return self._connection.execute(statement, values).fetchall()
        except sqlite3.Error:
            self._damaged = True
            return []
