"""What has been read of each artifact: a file each, whose suffix says whether it has left."""

import gzip
import hashlib
import os
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress

from roster_agent.host.home import Home
from roster_agent.host.state.folder import StateFolder
from roster_agent.host.state.storage import remove_leftovers, write_file
from roster_audit.code.results import VERSION
from roster_inventory.records.code import Artifact

# After the code was last seen. The collector keeps its own copy.
KEEP_DAYS = 14
MAX_BYTES = 64 * 2**20
_BLOCK_BYTES = 4096
WAITING, SENT = ".waiting", ".sent"
_DAY = 86_400


def place_of(home: Home | None) -> str:
    """Managed configs lie anywhere on the disk, so its root stands for their home."""
    return home.path if home else os.path.abspath(os.sep)


class Readings:
    def __init__(self, state: StateFolder) -> None:
        self._state = state
        self._folder = state.file("readings")

    def lacks(self, artifact: Artifact) -> bool:
        """Asking keeps the reading from expiring. An image's files cannot be read."""
        for suffix in (SENT, WAITING):
            with suppress(OSError):
                path = self._stem(artifact) + suffix
                if abs(time.time() - os.path.getmtime(path)) > _DAY:
                    os.utime(path)
                return False
        return artifact.kind != "image"

    def add(self, artifact: Artifact, reading: bytes) -> None:
        remove_leftovers(self._state.folder("readings"))
        room = MAX_BYTES
        # Small ones stay longest and leave first, so that no user's large ones crowd out the rest.
        for path in self.paths(WAITING, SENT):
            with suppress(FileNotFoundError):
                status = os.stat(path)
                room -= max(status.st_size, _BLOCK_BYTES)
                if room < 0 or time.time() - status.st_mtime > KEEP_DAYS * _DAY:
                    os.unlink(path)
        write_file(self._stem(artifact) + WAITING, gzip.compress(reading))

    def paths(self, *suffixes: str) -> list[str]:
        """The smallest first."""
        sizes = {}
        for entry in os.scandir(self._folder) if os.path.isdir(self._folder) else ():
            with suppress(FileNotFoundError):
                if entry.name.endswith(suffixes):
                    sizes[entry.path] = entry.stat().st_size
        return sorted(sizes, key=sizes.__getitem__)

    def load(self, path: str) -> bytes | None:
        """A damaged one is deleted, so that the code is read again."""
        try:
            with gzip.open(path) as file:
                return file.read()
        except FileNotFoundError:
            return None
        except (gzip.BadGzipFile, EOFError, zlib.error):
            os.unlink(path)
            return None

    def mark(self, path: str, suffix: str) -> None:
        with suppress(FileNotFoundError):
            os.replace(path, os.path.splitext(path)[0] + suffix)

    def send_again(self) -> None:
        """For a collector that is new, or that has been restored."""
        for path in self.paths(SENT):
            self.mark(path, WAITING)

    def note_scan(self, place: str, artifacts: Iterable[Artifact | None]) -> None:
        """Leave word if this home has code to read."""
        if unread := [self._stem(each) for each in artifacts if each and self.lacks(each)]:
            with suppress(OSError):
                self._state.folder("readings")
                word = hashlib.sha256(ascii(unread).encode()).digest()
                if word != self.due(place):
                    write_file(self._marker(place), word)

    def due(self, place: str) -> bytes:
        """The word that a scan left, if any."""
        with suppress(OSError), open(self._marker(place), "rb") as file:
            return file.read()
        return b""

    def settle(self, place: str, word: bytes) -> None:
        """All is read, unless a scan has left other word since."""
        if self.due(place) == word:
            with suppress(OSError):
                os.unlink(self._marker(place))

    def _marker(self, place: str) -> str:
        name = hashlib.sha256(os.fsencode(place)).hexdigest()[:16]
        return os.path.join(self._folder, f"{name}.due")

    def _stem(self, artifact: Artifact) -> str:
        dependencies = artifact.dependencies_sha256 or ""
        return os.path.join(self._folder, f"{artifact.sha256[:32]}-{dependencies[:32]}-{VERSION}")
