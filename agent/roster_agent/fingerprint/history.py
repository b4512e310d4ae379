"""What moved when an install's digests last changed, so that an alert can name it."""

import time

from roster_agent.discover.entry import Entry
from roster_agent.fingerprint.origins import listed
from roster_agent.fingerprint.reading.disk import Disk
from roster_agent.fingerprint.reading.trees import total
from roster_agent.fingerprint.snapshots import as_snapshotted
from roster_agent.fingerprint.start import Found, differing
from roster_inventory.records.code import Artifact

MAX_NAMED = 100


def with_last_move(disk: Disk, entry: Entry, found: Found) -> Artifact:
    """Only a complete reading replaces the last one, so the memory outlives gaps."""
    install = total({"": repr((entry.client, entry.config_path, entry.project, entry.name))})[:24]
    cache, files = disk.cache, _abridged(found)
    before, changed = cache.get(f"last-files:{install}") or (files, [])
    since = cache.get(f"same-since:{install}")
    if before == files and since:
        found = as_snapshotted(disk, found, since)
        files = _abridged(found)
    else:
        cache.put(f"same-since:{install}", time.time())
    if before != files:
        changed = differing(before, files)[:MAX_NAMED]
    cache.put(f"last-files:{install}", [files, changed])

    now = found.dependencies
    earlier, moves = cache.get(f"last-dependencies:{install}") or (now or {}, {})
    if now is not None:
        if earlier != now:
            moved = {
                name: _move(earlier.get(name), now.get(name)) for name in differing(earlier, now)
            }
            # Edits under one version go first, as they must survive the cut.
            ranked = sorted(moved.items(), key=lambda move: len(set(move[1].split(" -> "))))
            moves = dict(ranked[:MAX_NAMED])
        cache.put(f"last-dependencies:{install}", [now, moves])
        found = found.noting(dependencies=listed(disk, now))
    return found.noting(changed_files=tuple(changed), changed_dependencies=moves).artifact


def _abridged(found: Found) -> dict[str, str]:
    return {name: digest[:16] for name, digest in found.files.items()}


def _move(before: list[str] | None, after: list[str] | None) -> str:
    old, new = ((facts[0] or "unversioned") if facts else "absent" for facts in (before, after))
    return f"{old} -> {new}"
