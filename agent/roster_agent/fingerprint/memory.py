"""What the last scan found for each server, so that a change to one costs nothing of the others.

A finding is used again only while the entry, and every path that it rested on, is as it was. A
sweep uses none. Nor does Windows, where a user can set a file's times back.
"""

import hashlib
import hmac
import os
import stat
import time
from contextlib import suppress
from typing import Any, NamedTuple

from roster_agent.discover.entry import Entry
from roster_agent.fingerprint.history import install_key
from roster_agent.fingerprint.reading.cache import DigestCache
from roster_agent.fingerprint.reading.disk import INSTALL_SECONDS, Disk, Trace
from roster_agent.fingerprint.start import Start
from roster_agent.host.files.reader import Reader, UnreadableError
from roster_cli import __version__
from roster_inventory.records.code import Artifact, Dependency

# Until then, what a file means can change with the clock alone.
QUIET_SECONDS = INSTALL_SECONDS
_ROW = "finding"


class Finding(NamedTuple):
    artifact: Artifact
    interpreter: str | None


class Memory:
    """One file for each install, so that one server's change rewrites little."""

    def __init__(self, reader: Reader, disk: Disk, cache_dir: str) -> None:
        self._reader, self._disk = reader, disk
        name = hashlib.sha256(os.fsencode(disk.home.path)).hexdigest()[:16]
        self._folder = os.path.join(cache_dir, f"servers-{name}")
        self._in_use: set[str | None] = set()
        self._quiet_since = time.time_ns() - int(QUIET_SECONDS * 10**9)
        self._stamps: dict[tuple[str, bool], tuple[bytes, int]] = {}

    def recall(self, entry: Entry, start: Start) -> Finding | None:
        row = None if self._disk.sweep else self._file(entry).get(_ROW)
        if not row or row["asked"] != self._asked(entry, start):
            return None
        trace = Trace(*map(set, row["trace"]))
        if self._stamp(trace)[0] != row["stamp"]:
            return None
        self._disk.watch.update(trace.watch)
        return Finding(_artifact(row["artifact"]), row["interpreter"])

    def keep(self, entry: Entry, start: Start, trace: Trace, finding: Finding | None) -> None:
        """With no finding, forget the last one."""
        file, row = self._file(entry), None
        # An image is known from an engine's reply, which no path stands for.
        if finding and finding.artifact.kind != "image":
            stamp, changed = self._stamp(trace)
            if changed < self._quiet_since:
                row = {
                    "asked": self._asked(entry, start),
                    "trace": list(map(sorted, trace)),
                    "stamp": stamp,
                    "artifact": _plain(finding.artifact),
                    "interpreter": finding.interpreter,
                }
        if file.get(_ROW) != row:
            file.put(_ROW, row)
            file.save()

    def forget_the_rest(self) -> None:
        with suppress(OSError):
            for name in os.listdir(self._folder) if self._disk.sweep else ():
                if (path := os.path.join(self._folder, name)) not in self._in_use:
                    os.unlink(path)

    def _file(self, entry: Entry) -> DigestCache:
        file = DigestCache(self._folder, install_key(entry))
        self._in_use.add(file.path)
        return file

    def _asked(self, entry: Entry, start: Start) -> str:
        """Keyed, since an entry holds secrets."""
        how = (start.cwd, start.program, start.running, start.redirected, start.engine_socket)
        facts = (__version__, vars(entry), vars(start.plan), dict(self._disk.home.environ), how)
        return hmac.new(self._disk.key, ascii(facts).encode(), "sha256").hexdigest()

    def _stamp(self, trace: Trace) -> tuple[str, int]:
        """A digest of the paths as they are now, and when the last of them changed."""
        whole = trace.watch | trace.listed
        stamps = [self._stamp_of(path, path in whole) for path in sorted(whole | trace.looked)]
        digest = hashlib.sha256(b"".join(stamp for stamp, _ in stamps)).hexdigest()
        return digest, max((changed for _, changed in stamps), default=0)

    def _stamp_of(self, path: str, whole: bool) -> tuple[bytes, int]:
        if (path, whole) not in self._stamps:
            status = self._disk.stat(path)
            facts: list[tuple[object, int]] = [_facts(status, times=whole)] if status else []
            if whole and self._disk.is_folder(path):
                facts += self._children(path)
            changed = max((when for _, when in facts), default=0)
            self._stamps[path, whole] = hashlib.sha256(ascii(facts).encode()).digest(), changed
        return self._stamps[path, whole]

    def _children(self, folder: str) -> list[tuple[object, int]]:
        with suppress(UnreadableError):
            names = sorted(self._reader.list_names(folder)[0])
            if len(found := self._reader.statuses(folder, names)) == len(names):
                return [_facts(status, times=False) for status in found.values()]
        return [(None, time.time_ns())]


def _facts(status: os.stat_result, *, times: bool) -> tuple[object, int]:
    """A folder's times move with every child, whether that child matters or not."""
    changed = status.st_ctime_ns if times or not stat.S_ISDIR(status.st_mode) else 0
    return (status.st_dev, status.st_ino, status.st_mode, status.st_uid), changed


def _plain(artifact: Artifact) -> dict[str, Any]:
    fields = {name: list(v) if isinstance(v, tuple) else v for name, v in vars(artifact).items()}
    return fields | {"dependencies": list(map(vars, artifact.dependencies))}


def _artifact(row: dict[str, Any]) -> Artifact:
    fields: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in row.items()
    }
    fields["dependencies"] = tuple(Dependency(**each) for each in row["dependencies"])
    return Artifact(**fields)
