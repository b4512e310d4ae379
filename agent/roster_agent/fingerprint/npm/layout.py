"""How `node_modules` folders are laid out."""

import os
import re

from roster_agent.fingerprint.reading.disk import Disk, upwards

MODULES = f"{os.sep}node_modules{os.sep}"
PACKAGE_NAME = re.compile(r"(@[\w~-][\w.~-]*/)?[\w~-][\w.~-]*")
_WRITTEN_LAST = (
    *("node_modules/.bin", "node_modules/.package-lock.json"),
    *("package.json", "package-lock.json"),
)


def modules_above(disk: Disk, folder: str) -> list[str]:
    """Where Node looks for a package that is imported from `folder`, nearest first."""
    places = (os.path.join(each, "node_modules") for each in upwards(folder))
    return disk.once(("above", folder), lambda: list(filter(disk.is_folder, places)))


def package_holding(path: str) -> str | None:
    """The folder of the installed package that a real path lies in."""
    above, modules, below = path.rpartition(MODULES)
    parts = below.split(os.sep)
    name = parts[: 2 if below.startswith("@") else 1]
    return above + modules + os.sep.join(name) if modules and not below.startswith(".") else None


def is_unfinished(disk: Disk, root: str) -> bool:
    """npx locks its folder while it installs, and an interruption leaves the lock behind.

    npm 10 takes no lock. Both link the commands and write their manifests only once every file is
    in place.
    """
    lock = os.path.join(root, "concurrency.lock")
    disk.watch.add(lock)
    cache, shelf = os.path.split(os.path.dirname(root))
    by_npm = disk.stat(lock) or (shelf == "_npx" and disk.stat(os.path.join(cache, "_cacache")))
    last = [os.path.join(root, *name.split("/")) for name in _WRITTEN_LAST]
    finished = any(map(disk.stat, last))
    if finished and shelf == "_npx":
        disk.cache.put(f"finished:{root}", True)
    if not finished:
        disk.watch.update(last)
    begun = by_npm or disk.cache.get(f"finished:{root}")
    return disk.is_recent(lock) or bool(begun and not finished)
