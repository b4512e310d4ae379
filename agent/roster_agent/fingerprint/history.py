"""What moved when an install's digests last changed, so that an alert can name it."""

import time
from collections.abc import Mapping
from dataclasses import replace

from roster_agent.discover.entry import Entry
from roster_agent.fingerprint.origins import listed
from roster_agent.fingerprint.reading.disk import Disk
from roster_agent.fingerprint.reading.trees import total
from roster_agent.fingerprint.snapshots import as_snapshotted
from roster_agent.fingerprint.start import Found, Part, as_parts, as_rows, differing
from roster_inventory.digests import SCHEME
from roster_inventory.records.code import Artifact

MAX_NAMED = 100


def install_key(entry: Entry) -> str:
    return total({"": repr((entry.client, entry.config_path, entry.project, entry.name))})[:24]


def with_last_move(disk: Disk, entry: Entry, found: Found) -> Artifact:
    """Only a complete reading replaces the last one, so the memory outlives gaps."""
    install = install_key(entry)
    found = _with_files_moved(disk, install, found)
    artifact = _with_dependencies_moved(disk, install, found).artifact
    former, former_dependencies = artifact.former_sha256, artifact.former_dependencies_sha256
    return replace(
        artifact,
        scheme=SCHEME,
        former_sha256=None if former == artifact.sha256 else former,
        former_dependencies_sha256=(
            None if former_dependencies == artifact.dependencies_sha256 else former_dependencies
        ),
    )


def _with_files_moved(disk: Disk, install: str, found: Found) -> Found:
    cache, files = disk.cache, _abridged(found.files)
    before, changed, *moves = cache.get(f"last-files:{install}") or (files, [], [], [])
    since = cache.get(f"same-since:{install}")
    if before == files and since:
        found = as_snapshotted(disk, found, since)
        files = _abridged(found.files)
    else:
        cache.put(f"same-since:{install}", time.time())
    # A row without the last two fields is of scheme 1.
    now = files if moves else _abridged(found.former)
    added, removed = moves or ([], [])
    if before != now:
        changed = differing(before, now)[:MAX_NAMED]
        added = [name for name in changed if name not in before]
        removed = [name for name in changed if name not in now]
    cache.put(f"last-files:{install}", [files, changed, added, removed])
    # The manifest's word comes first: a file that was put back edited is no new one.
    artifact, modified = found.artifact, set(found.artifact.modified_files)
    return found.noting(
        changed_files=tuple(changed),
        added_files=tuple(sorted({*artifact.added_files, *(set(added) - modified)})),
        removed_files=tuple(sorted({*artifact.removed_files, *(set(removed) - modified)})),
    )


def _with_dependencies_moved(disk: Disk, install: str, found: Found) -> Found:
    key, now = f"last-dependencies:{install}", found.dependencies
    rows = None if now is None else as_rows(now)
    earlier, moves = disk.cache.get(key) or (rows or {}, {})
    if now is None:
        return found.noting(changed_dependencies=moves)
    if earlier != rows:
        old = as_parts(earlier)
        facts = {name: part.facts for name, part in now.items()}
        if any(len(row) == 2 for row in earlier.values()):  # scheme 1
            facts |= {name: part.former for name, part in now.items() if part.former is not None}
        before = {name: part.facts for name, part in old.items()}
        names = differing(before, {name: each for name, each in facts.items() if each})
        moved = {name: _move(old.get(name), now.get(name)) for name in names}
        # Edits under one version go first, as they must survive the cut.
        ranked = sorted(moved.items(), key=lambda move: len(set(move[1].split(" -> "))))
        moves = dict(ranked[:MAX_NAMED]) or moves
    disk.cache.put(key, [rows, moves])
    return found.noting(changed_dependencies=moves, dependencies=listed(disk, now))


def _abridged(files: Mapping[str, str]) -> dict[str, str]:
    return {name: digest[:16] for name, digest in files.items()}


def _move(before: Part | None, after: Part | None) -> str:
    old, new = ((part.version or "unversioned") if part else "absent" for part in (before, after))
    return f"{old} -> {new}"
