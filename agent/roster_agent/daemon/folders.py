"""A folder whose changes matter, and how to tell without events that it changed."""

import os
import stat
from dataclasses import dataclass
from itertools import islice

MAX_LISTED = 2000
CLAUDE_STATE = ".claude.json"
# The endings of files that noise_filter.py may follow. Each is a sort of change of its own.
_BUSY = (CLAUDE_STATE, ".vscdb", ".db", ".sqlite", "-wal", "-shm", "-journal")


@dataclass(frozen=True)
class Folder:
    # Holds no links: the scan resolved them with the user's rights.
    path: str
    # Children that matter, present or not. With `whole`, every child does.
    names: tuple[str, ...]
    whole: bool
    # `watch` wants events. `poll` needs a fast poll instead. `rare` is fine with the slow one.
    pace: str

    def stamps(self, *, deep: bool) -> dict[str, int]:
        """By sort of change, a number that moves with it. Only `deep` sees unnamed files' edits."""
        names = (*self.names, *self._listing()) if self.whole and deep else self.names
        children = {name: _stamp(f"{self.path}{os.sep}{name}") for name in names}
        busy = [name for name in self.names if name.endswith(_BUSY)]
        apart = {os.path.join(self.path, name): hash(children.pop(name)) for name in busy}
        own = hash((_stamp(self.path, contents=self.whole), *children.values()))
        return {self.path: own} | apart

    def _listing(self) -> list[str]:
        try:
            with os.scandir(self.path) as entries:
                return sorted(entry.name for entry in islice(entries, MAX_LISTED))
        except OSError:
            return []


def _stamp(path: str, *, contents: bool = False) -> tuple[int, ...]:
    try:
        found = os.lstat(path)
    except (OSError, ValueError):
        return ()
    identity = (found.st_dev, found.st_ino, found.st_mode, found.st_uid)
    # A folder's times move with every child, whether that child matters or not.
    if stat.S_ISDIR(found.st_mode) and not contents:
        return identity
    return (*identity, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
