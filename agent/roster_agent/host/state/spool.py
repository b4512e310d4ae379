"""Inventories that wait for the collector, oldest first, one file each.

A file is gzip, whose checksum shows when it was cut off, around a line of JSON and the inventory.
Entries are numbered and signed as they leave, so a resync or a new key rewrites nothing. The last
one to leave stays behind, for a collector that asks for it again. The folders `delivered` and
`postponed` hold entries in the same form.
"""

import errno
import gzip
import hashlib
import json
import os
import re
import zlib
from contextlib import suppress
from dataclasses import dataclass

from roster_agent.host.state.folder import StateFolder
from roster_agent.host.state.storage import FORMAT_VERSION, write_file

MAX_ENTRIES = 2000
MAX_HELD = 8

_NAME = re.compile(r"(\d{12})\.gz")


@dataclass(frozen=True, kw_only=True)
class Entry:
    position: int
    created_at: int
    digest: str
    servers: int
    # Serialized, and sent as it is: it may be the work of an older or newer agent.
    inventory: bytes


class Spool:
    def __init__(self, state: StateFolder, name: str = "spool") -> None:
        self._folder = state.folder(name)
        # What the disk would not take. Filling the disk must not be a way to silence the agent.
        self._held: dict[int, bytes] = {}

    def positions(self, after: int = 0) -> list[int]:
        stored = (_NAME.fullmatch(name) for name in os.listdir(self._folder))
        found = {int(match[1]) for match in stored if match} | self._held.keys()
        return sorted(position for position in found if position > after)

    def read(self, position: int) -> Entry | None:
        """None if the entry is gone or damaged. What this returns will be signed."""
        try:
            packed = self._held.get(position) or self._read_file(position)
            line, _, inventory = gzip.decompress(packed).partition(b"\n")
            head = json.loads(line)
            created_at, servers = int(head["created_at"]), int(head["servers"])
            if (digest := hashlib.sha256(inventory).hexdigest()) != head["digest"]:
                return None
        except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, KeyError, TypeError):
            return None
        except OSError as error:
            # A bad sector must not block the entries behind it.
            if error.errno in (errno.ENOENT, errno.EIO):
                return None
            raise
        return Entry(
            position=position,
            created_at=created_at,
            digest=digest,
            servers=servers,
            inventory=inventory,
        )

    def newest(self) -> Entry | None:
        positions = self.positions()
        return self.read(positions[-1]) if positions else None

    def add(self, entry: Entry) -> None:
        """Take the entry into memory; `flush` writes it."""
        head = {name: getattr(entry, name) for name in ("created_at", "digest", "servers")}
        line = json.dumps({"version": FORMAT_VERSION, **head}).encode()
        packed = gzip.compress(line + b"\n" + entry.inventory, compresslevel=6)
        # Replaced, never changed, since the uploader's thread reads it.
        self._held = dict([*self._held.items(), (entry.position, packed)][-MAX_HELD:])

    def flush(self, max_bytes: int) -> None:
        """Write what is held, then give up the oldest entries that are over the limits."""
        if not self._held:
            return
        for position, packed in self._held.items():
            write_file(self._path(position), packed)
            self._held = {other: data for other, data in self._held.items() if other != position}
        self.trim(max_bytes, MAX_ENTRIES)

    def trim(self, max_bytes: int, max_entries: int) -> None:
        for count, position in enumerate(reversed(self.positions())):
            with suppress(FileNotFoundError):
                max_bytes -= os.path.getsize(self._path(position))
            if count and (max_bytes < 0 or count >= max_entries):
                self.discard(position)

    def move(self, position: int, other: "Spool") -> None:
        if packed := self._held.get(position):
            write_file(other._path(position), packed)
        with suppress(FileNotFoundError):
            os.replace(self._path(position), other._path(position))

    def discard(self, position: int) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self._path(position))

    def _read_file(self, position: int) -> bytes:
        with open(self._path(position), "rb") as file:
            return file.read()

    def _path(self, position: int) -> str:
        return os.path.join(self._folder, f"{position:012d}.gz")
