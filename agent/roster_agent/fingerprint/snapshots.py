"""Code that the daemon saw for a moment, and that was put back before this scan could read it."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace

from roster_agent.fingerprint.reading import trees
from roster_agent.fingerprint.reading.disk import Disk, NoCodeError
from roster_agent.fingerprint.start import Found

# A time, a path, and the size and digest of what it then held.
Snapshot = tuple[float, str, int, str]
Snapshots = Sequence[Snapshot]

_current: ContextVar[tuple[Snapshots, set[str]] | None] = ContextVar("snapshots", default=None)


@contextmanager
def replaying(snapshots: Snapshots) -> Iterator[set[str]]:
    """Scans inside report such code as it then was. Yields the paths for which they did."""
    used: set[str] = set()
    token = _current.set((snapshots, used))
    try:
        yield used
    finally:
        _current.reset(token)


def as_snapshotted(disk: Disk, found: Found, since: float) -> Found:
    """Every scan from `since` on saw the files of `found`, so a swap has left no other trace."""
    snapshots, used = _current.get() or ((), set())
    artifact, files = found.artifact, dict(found.files)
    for _, path, size, digest in (each for each in snapshots if each[0] > since):
        for root in (artifact.path, os.path.dirname(artifact.path)):
            name = path.removeprefix(root + os.sep).replace(os.sep, "/")
            with suppress(NoCodeError):
                # The same bytes, caught half written, are a prefix of what is there now.
                if (
                    found.files.get(name, digest) != digest
                    and found.files[name] == disk.digest(path)
                    and hashlib.sha256(disk.read(path, size)).hexdigest() != digest
                ):
                    files[name] = digest
                    used.add(path)
    if files == found.files:
        return found
    alone = list(found.files.values()) == [artifact.sha256]
    sha256 = next(iter(files.values())) if alone else trees.total(files)
    return replace(found, files=files).noting(
        sha256=sha256, former_sha256=None, integrity="unchecked"
    )
