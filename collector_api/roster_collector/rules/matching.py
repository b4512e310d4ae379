"""Which remembered install each reported one is, and which have gone."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from roster_inventory.records.install import Install
from roster_inventory.records.report import Inventory
from roster_inventory.redaction.tokens import in_path

# Renaming changes nothing, so the name is only the first of three ways to recognise an entry.
_LIKENESSES: tuple[Callable[[str, str], str], ...] = (
    lambda name, _: name,
    lambda _, launch_digest: launch_digest,
    lambda *_: "",
)


class Remembered(NamedTuple):
    id: int
    user: str
    client: str
    config_path: str
    project: str
    name: str
    server_id: str
    present: bool
    launch_digest: str
    digest: str
    build_id: str | None


@dataclass
class Match:
    install: Install
    server_id: str
    # The same server in the same config file, perhaps under another name or since removed.
    same: Remembered | None = None
    # What stood under this name until now, when that was another server.
    replaced: Remembered | None = None


def match(
    remembered: Sequence[Remembered], inventory: Inventory, server_ids: Sequence[str]
) -> tuple[list[Match], list[Remembered]]:
    """Return a match for each reported install, and the installs that were removed."""
    matches = list(map(Match, inventory.installs, server_ids))
    free = {row.id: row for row in sorted(remembered, key=lambda row: row.present)}
    unmatched = matches
    for likeness in _LIKENESSES:
        candidates = defaultdict(list)
        for row in free.values():
            candidates[place_of(row), row.server_id, likeness(row.name, row.launch_digest)].append(
                row
            )
        for item in unmatched:
            alike = likeness(item.install.name, item.install.launch.digest)
            if rows := candidates.get((place_of(item.install), item.server_id, alike)):
                item.same = free.pop(rows.pop().id)
        unmatched = [item for item in unmatched if item.same is None]

    vanished = {(place_of(row), row.name, row.id): row for row in free.values() if row.present}
    if not vanished:
        return matches, []
    by_slot = {key[:2]: key for key in vanished}
    for item in matches:
        if key := by_slot.pop((place_of(item.install), item.install.name), None):
            item.replaced = vanished.pop(key)
    unseen = _unseen(vanished.values(), inventory)
    removed = [row for row in vanished.values() if row.id not in unseen]
    return matches, removed + [item.replaced for item in matches if item.replaced]


def place_of(install: Install | Remembered) -> tuple[str, ...]:
    """Older agents spelt out the generated folder names that today's withhold."""
    paths = in_path(install.config_path), in_path(install.project or "")
    return install.user, install.client, *paths


def _unseen(vanished: Iterable[Remembered], inventory: Inventory) -> set[int]:
    """The vanished installs that the agent could not look for. A gap never removes anything."""
    blind = {in_path(gap.path).rstrip("/\\") for gap in (*inventory.problems, *inventory.gaps)}
    rows = list(vanished)
    hidden = [row for row in rows if not blind.isdisjoint(_with_parents(in_path(row.config_path)))]
    # A home that could not be scanned also hides its owner's projects outside it.
    broken = {in_path(gap.path) for gap in inventory.problems}
    unscanned = {row.user for row in hidden if in_path(row.config_path) not in broken}
    unscanned -= {install.user for install in inventory.installs}
    return {row.id for row in hidden} | {row.id for row in rows if row.user in unscanned}


def _with_parents(path: str) -> Iterable[str]:
    yield path
    yield from (path[: separator.start()] for separator in re.finditer(r"[/\\]", path))
