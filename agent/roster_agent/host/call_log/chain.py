"""One user's call log: lines of JSON, each holding the hash of the one before.

A line is `{"hash":"H","entry":E}`, where H is the SHA-256 of the bytes of E. A file is named after
the number of its first entry, and the oldest goes when there are too many. E is a `LogEntry`, made
here without that class, which the hook has no time to load.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from roster_agent.host.call_log.locking import locked, open_private

FILE_BYTES = 2**20
MAX_FILES = 8
MAX_LINE_BYTES = 2**17
_NAME = re.compile(r"[0-9]{12}\.jsonl")
_LINE = re.compile(rb'\{"hash":"([0-9a-f]{64})","entry":(\{.*\})\}')


def log_files(names: Iterable[str]) -> list[str]:
    return sorted(filter(_NAME.fullmatch, names))


def split_line(line: bytes) -> tuple[str, bytes] | None:
    """The hash that a line claims, and its entry."""
    match = _LINE.fullmatch(line) if len(line) <= MAX_LINE_BYTES else None
    return (match[1].decode(), match[2]) if match else None


class Chain:
    def __init__(self, folder: str, user: str, server_ids: tuple[str, ...]) -> None:
        self._folder, self._user, self._server_ids = folder, user, server_ids

    def append(self, calls: Sequence[tuple[object, str | None]]) -> None:
        """Log each call, a bounded `Call` or its fields, with its arguments. Raises OSError."""
        with locked(self._path("lock")):
            names = log_files(os.listdir(self._folder))
            log, number, previous = self._head(names)
            for call, arguments in calls:
                number += 1
                entry = {
                    "version": 1,
                    "log": log,
                    "number": number,
                    "previous": previous,
                    "user": self._user,
                    "call": call,
                    "server_ids": self._server_ids,
                    "arguments": arguments,
                }
                body = json.dumps(
                    entry, default=vars, sort_keys=True, separators=(",", ":")
                ).encode()
                previous = hashlib.sha256(body).hexdigest()
                if not names or os.path.getsize(self._path(names[-1])) >= FILE_BYTES:
                    names.append(f"{number:012d}.jsonl")
                self._write(names[-1], b'{"hash":"%b","entry":%b}\n' % (previous.encode(), body))
            for name in names[:-MAX_FILES]:
                os.unlink(self._path(name))

    def _head(self, names: list[str]) -> tuple[str, int, str]:
        """The last whole entry's log, number and hash."""
        for name in reversed(names):
            with open(self._path(name), "rb") as file:
                file.seek(max(0, file.seek(0, os.SEEK_END) - 2 * MAX_LINE_BYTES))
                lines = file.read().splitlines()
            for claimed, body in filter(None, map(split_line, reversed(lines))):
                with suppress(ValueError, KeyError, TypeError, RecursionError):
                    entry = json.loads(body)
                    return str(entry["log"]), int(entry["number"]), claimed
        return os.urandom(16).hex(), 0, "0" * 64

    def _write(self, name: str, line: bytes) -> None:
        with open_private(self._path(name)) as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
            # A full disk may have left half a line.
            file.write(line if file.read(1) in (b"", b"\n") else b"\n" + line)

    def _path(self, name: str) -> str:
        return os.path.join(self._folder, name)
