"""What a server saved inside its own package, and would lose by starting from another copy."""

import os
from collections.abc import Collection

from roster_agent.fingerprint.npm.layout import MODULES
from roster_agent.fingerprint.npm.tarball import published
from roster_agent.fingerprint.python.environment import Environment
from roster_agent.fingerprint.reading.cache import DigestCache
from roster_agent.fingerprint.reading.disk import Disk, table
from roster_agent.host.files.reader import Reader
from roster_inventory.records.code import Artifact

_NOT_DATA = ("node_modules", "__pycache__", ".DS_Store")
_CODE = (".js", ".mjs", ".cjs", ".ts", ".map", ".node", ".py", ".pyc", ".so", ".md")
# An installer writes these last.
_MARKS = ("package.json", "package-lock.json", "node_modules/.package-lock.json", "bun.lock")


def saved_data(artifact: Artifact, reader: Reader) -> list[str]:
    """The files that its installer did not put there."""
    if artifact.kind != "package":
        return []
    disk, folder = Disk(reader, DigestCache(None, reader.home.path), False), artifact.path
    files = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in _NOT_DATA]
        for path in (os.path.join(parent, name) for name in names if name not in _NOT_DATA):
            files[os.path.relpath(path, folder).replace(os.sep, "/")] = path
    installed = _npm(disk, artifact, files) if MODULES in folder else _python(disk, folder)
    return sorted(p for name, p in files.items() if name not in installed and not p.endswith(_CODE))


def _npm(disk: Disk, artifact: Artifact, files: dict[str, str]) -> Collection[str]:
    root, _, name = artifact.path.replace(os.sep, "/").partition("/node_modules/")
    lock = disk.json(f"{root}/node_modules/.package-lock.json")
    locked = table(table(lock.get("packages")).get(f"node_modules/{name}"))
    cache = [root.partition("/_npx/")[0]]
    shipped = published(
        disk, cache, name.rpartition("node_modules/")[2], artifact.version or "", locked
    )
    if shipped and not shipped.builds:
        return shipped.files
    marks = disk.stats(*(f"{root}/{mark}" for mark in _MARKS), f"{artifact.path}/package.json")
    finished = max((status.st_mtime_ns for status in marks.values()), default=0)
    times = disk.stats(*files.values())
    return {n for n, path in files.items() if path in times and times[path].st_mtime_ns <= finished}


def _python(disk: Disk, folder: str) -> Collection[str]:
    site, top = os.path.split(folder)
    everyone = Environment(disk, None, [site]).distributions.values()
    return {path.removeprefix(f"{top}/") for each in everyone for path in each.record()}
