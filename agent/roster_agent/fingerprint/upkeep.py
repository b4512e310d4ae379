"""Telling an install or a cache cleaning under way from an edit that poses as one.

Installers replace a package's files and cleaners delete them, but neither edits one in place. So an
edit among files that an earlier scan saw is reported at once, whatever lies around it. Whatever
else looks unfinished waits, on a clock that the agent keeps and no file can wind back. After that
it is reported as it is, or else it is a gap that people see.
"""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from roster_agent.fingerprint.reading.disk import HALF_INSTALLED, Disk, NoCodeError, is_within
from roster_agent.fingerprint.reading.trees import (
    EDITED,
    SHRUNK,
    Files,
    Listing,
    digests_of,
    join,
    total,
)
from roster_agent.fingerprint.start import Dependencies, Found, as_parts, listed
from roster_agent.launch.plan import Plan
from roster_inventory.records.install import Gap

PATIENCE_SECONDS = 600
ABANDONED = "it has been half-installed for over 10 minutes; start it once, or clear its cache"
_EMPTY = "e3b0c44298fc1c14"


class _Copy(NamedTuple):
    """The last one that was read complete."""

    path: str = ""
    inode: int = 0
    version: str | None = None
    alternatives: tuple[str, ...] = ()
    # Files that appeared under this version. Deleting those is no cleaner's work.
    extra: tuple[str, ...] = ()
    # A digest of what the entry asked for.
    asked: str = ""
    root: str = ""


def past_upkeep(disk: Disk, install: str, plan: Plan, look: Callable[[], Found]) -> Found:
    """Raises NoCodeError while the server's own files are not to be trusted as complete."""
    asked = total({"": repr((plan.specs, plan.script, plan.module, plan.programs))})[:8]
    try:
        found = look()
    except NoCodeError as error:
        if not error.gap.absent:
            raise
        return _lost_from_view(disk, install, asked, error)
    if found.artifact.kind in ("package", "bundle") or found.unfinished:
        _refuse_unfinished(disk, install, asked, found)
    return found if found.dependencies is None else _with_finished_parts(disk, install, found)


def _lost_from_view(disk: Disk, install: str, asked: str, error: NoCodeError) -> Found:
    """Deleting what a package is found by does not stop it from running. Look where it was."""
    last = _Copy(*disk.cache.get(f"last-copy:{install}") or ())
    before: Files = {}
    if last.root and last.asked == asked and disk.stat(last.path):
        before = (disk.cache.get(f"last-files:{install}") or [{}])[0]
    paths = {name: join(last.root, name) for name in before if not name.endswith(".pyc")}
    stats = disk.stats(*filter(disk.is_file, paths.values()))
    since = disk.cache.get(f"same-since:{install}") or 0
    remains = any(status.st_ctime < since for status in stats.values())
    files = {
        name: digests_of(disk, path, stats[path].st_size, checkout=False)[0]
        for name, path in paths.items()
        if remains and path in stats and stats[path].st_ctime > since
    }
    if any(digest[:16] not in (before[name], _EMPTY) for name, digest in files.items()):
        files = {name: disk.digest(path) for name, path in paths.items() if path in stats}
        listing = Listing(files, {}, [], [])
        return listed(listing, last.root, kind="package", path=last.path, version=last.version)
    if not (remains or error.gap.reason == HALF_INSTALLED):
        _stop_waiting(disk, f"own:{install}")
        _stop_waiting(disk, f"dependencies:{install}")
    elif _has_waited(disk, f"own:{install}"):
        raise NoCodeError(last.path if remains else error.gap.path, ABANDONED)
    raise error


def _refuse_unfinished(disk: Disk, install: str, asked: str, found: Found) -> None:
    artifact, key = found.artifact, f"last-copy:{install}"
    last = _Copy(*disk.cache.get(key) or ())
    before: Files = (disk.cache.get(f"last-files:{install}") or [{}])[0]
    here = last.path == artifact.path
    same = artifact.version == last.version if artifact.version and before else here
    # An empty file is one that an installer has only just opened.
    novel = [n for n, digest in found.files.items() if digest[:16] not in (before.get(n), _EMPTY)]
    lost = {name for name in before if found.files.get(name, _EMPTY)[:16] != before[name]}
    lost -= {*novel, *last.extra}
    if same:
        edited = bool(novel)
        shrinking = bool(lost or artifact.removed_files) and artifact.integrity != "verified"
    else:
        edited = len(artifact.modified_files) > len(artifact.removed_files)
        shrinking = bool(artifact.removed_files)
    leftover = asked == last.asked and _is_left_over(found, last)

    in_place = here and same and edited and _is_same_copy(disk, install, found, last, lost)
    in_place = in_place or (here and bool(_edited_parts(disk, install, found)))
    if not in_place and (found.unfinished or ((shrinking or leftover) and not edited)):
        if not _has_waited(disk, f"own:{install}"):
            raise disk.absent(artifact.path, HALF_INSTALLED)
        # What an interrupted installer or cleaner left has nothing new in it.
        remains = not edited and (leftover or (found.unfinished and shrinking))
        if not _runs(found) and (remains or not found.startable):
            raise NoCodeError(artifact.path, ABANDONED)
    else:
        _stop_waiting(disk, f"own:{install}")
    status = disk.stat(artifact.path)
    extra = sorted({*last.extra, *(found.files.keys() - before.keys())}) if same else []
    others = list(artifact.alternatives)
    root = found.root if artifact.kind == "package" else ""
    inode = status and status.st_ino
    disk.cache.put(key, [artifact.path, inode, artifact.version, others, extra, asked, root])


def _is_left_over(found: Found, last: _Copy) -> bool:
    """With the newest copy cleaned away, an older one is what is left, and not what starts next."""
    artifact = found.artifact
    kept = found.startable and any(is_within(last.path, each) for each in artifact.alternatives)
    other = artifact.confidence == "inferred" and artifact.version != last.version
    return other and not kept and any(is_within(artifact.path, each) for each in last.alternatives)


def _is_same_copy(disk: Disk, install: str, found: Found, last: _Copy, lost: set[str]) -> bool:
    since = disk.cache.get(f"same-since:{install}") or 0
    stats = disk.stats(*(join(found.root, name) for name in found.files))
    if any(status.st_ctime < since for status in stats.values()):
        return True
    # A new folder may be given the number of one just deleted, but it starts out empty.
    status = disk.stat(found.artifact.path)
    nearly_whole = all(os.path.basename(name) == "package.json" for name in lost)
    return bool(status and status.st_ino == last.inode and nearly_whole)


def _with_finished_parts(disk: Disk, install: str, found: Found) -> Found:
    parts = found.dependencies or {}
    rows = (disk.cache.get(f"last-dependencies:{install}") or [{}])[0]
    moved = {name: part for name, part in parts.items() if rows.get(name, ())[:2] != [*part[:2]]}
    known = bool(rows) or not found.startable
    shrinking = known and any(part.change == SHRUNK for part in moved.values())
    if not (found.dependencies_unfinished or shrinking):
        _stop_waiting(disk, f"dependencies:{install}")
        return found
    waited = _has_waited(disk, f"dependencies:{install}")
    if waited and _can_run(found):
        return found
    if edited := _edited_parts(disk, install, found):
        return found.depending(as_parts(rows) | edited)
    reason = ABANDONED if waited else "some are not installed"
    gap = Gap(path=found.artifact.path, reason=f"dependencies: {reason}", absent=not waited)
    found = replace(found, dependencies=None, gaps=(*found.gaps, gap))
    return found.noting(
        dependencies_sha256=None, former_dependencies_sha256=None, unkeyed_dependencies_sha256=None
    )


def _edited_parts(disk: Disk, install: str, found: Found) -> Dependencies:
    """The dependencies that were edited in place since the last complete reading."""
    rows = (disk.cache.get(f"last-dependencies:{install}") or [{}])[0]
    return {
        name: part
        for name, part in (found.dependencies or {}).items()
        if part.change == EDITED and name in rows
        if rows[name][0] == part.version and rows[name][1] != part.digest
    }


def _runs(found: Found) -> bool:
    return found.artifact.confidence == "running"


def _can_run(found: Found) -> bool:
    return found.startable or _runs(found)


def _has_waited(disk: Disk, what: str) -> bool:
    since = disk.cache.get(f"waiting:{what}") or time.time()
    disk.cache.put(f"waiting:{what}", since)
    return bool(abs(time.time() - since) >= PATIENCE_SECONDS)


def _stop_waiting(disk: Disk, what: str) -> None:
    if disk.cache.get(f"waiting:{what}"):
        disk.cache.put(f"waiting:{what}", 0)
