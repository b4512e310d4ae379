"""The fingerprint of one installed npm package."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from roster_agent.fingerprint.npm import closure
from roster_agent.fingerprint.npm.commands import commands_of, is_private, launch_scripts, strays
from roster_agent.fingerprint.npm.layout import MODULES, is_unfinished
from roster_agent.fingerprint.npm.tarball import Published, install_scripts, published
from roster_agent.fingerprint.reading import trees
from roster_agent.fingerprint.reading.disk import HALF_INSTALLED, Disk, table, word
from roster_agent.fingerprint.reading.trees import Listing, Stats
from roster_agent.fingerprint.start import Dependencies, Found, listed, with_dependencies
from roster_inventory.digests import is_bytecode
from roster_inventory.digests.selection import is_secret, is_shipped_kind

# Files of one package are unpacked within this long of each other.
_UNPACKING_SECONDS = 1


def read_package(
    disk: Disk, folder: str, caches: Sequence[str], find: closure.Resolver = closure.resolve
) -> Found:
    """`folder` is a real path. `caches` are npm's, where the package's tarball may lie."""
    return disk.once(("package", folder, *caches), lambda: _read(disk, folder, caches, find))


def _read(disk: Disk, folder: str, caches: Sequence[str], find: closure.Resolver) -> Found:
    root = folder.partition(MODULES)[0]
    modules = os.path.join(root, "node_modules")
    lock = os.path.join(modules, ".package-lock.json")
    disk.watch.update((folder, os.path.dirname(folder), os.path.join(modules, ".bin")))
    manifest = disk.json(os.path.join(folder, "package.json"))
    stats = trees.walk(disk, folder, closure.is_nested)
    commands = commands_of(manifest)
    own = trees.own_files(disk, folder, stats)
    planted, formerly = strays(disk, folder, modules, commands)
    unlike = own.unlike | dict.fromkeys(planted, "") | formerly
    own = own._replace(files=own.files | planted, unlike=unlike)
    if not own.files:
        raise disk.absent(folder, HALF_INSTALLED)

    rows = _lock_rows(disk, lock, root, folder)
    locked, stated = table(rows.get("")), word(manifest.get("version"))
    shipped = published(disk, caches, word(manifest.get("name")) or "", stated or "", locked)
    # The published version stands, so an edited manifest cannot pass an edit off as an upgrade.
    version = (shipped.version if shipped else stated) or disk.cache.get(f"version:{folder}")
    disk.cache.put(f"version:{folder}", version)
    if shipped:
        modified = _modified(disk, folder, shipped, own, stats)
    else:
        modified = _data_edited(disk, folder, own, stats)
    nested = list(closure.installed_in(disk, os.path.join(folder, "node_modules")))
    if locked and not (shipped and shipped.builds):
        modified += [name for path in nested if (name := _relative(path, folder)) not in rows]
    if version and locked.get("commit"):
        version += f"+{locked['commit']}"
    removed = [name for name in modified if not disk.stat(trees.join(folder, name))]
    removed = [name for name in removed if name not in planted]
    found = listed(
        own,
        folder,
        kind="package",
        path=folder,
        version=version,
        integrity="modified" if modified else "verified" if shipped else "unchecked",
        modified_files=tuple(sorted(modified)),
        added_files=tuple(n for n in modified if shipped and n not in shipped.files),
        removed_files=tuple(removed),
        install_scripts=install_scripts(manifest),
    )

    broken = not stated or (bool(commands) and stats.keys().isdisjoint(commands.values()))
    # npm moves the old copy aside, under a hidden name, until the new one is complete.
    aside = disk.children(os.path.dirname(folder), f".{os.path.basename(folder)}-")
    busy = is_unfinished(disk, root) or any(map(disk.is_recent, aside))
    # npm writes its lock file last, so no install explains an edit to a package that it lists.
    edited = locked and not aside and len(removed) < len(modified)
    links = (os.path.join(modules, ".bin", name) for name in commands)
    found = replace(
        found,
        interpreter="node",
        unfinished=busy or ((broken or bool(removed and not locked)) and not edited),
        startable=not (commands and is_private(modules)) or any(map(disk.stat, links)),
    )

    def dependencies() -> tuple[Dependencies, bool]:
        also = [*nested, *(closure.installed_in(disk, modules) if is_private(modules) else ())]
        parts, unfinished = closure.closure(disk, folder, closure.declared(manifest), also, find)
        return parts | launch_scripts(disk, root, commands), unfinished or busy

    roots = [modules, lock, os.path.join(modules, ".bin"), os.path.join(folder, "node_modules")]
    return with_dependencies(disk, found, roots, dependencies)


def _relative(path: str, folder: str) -> str:
    return os.path.relpath(path, folder).replace(os.sep, "/")


def _lock_rows(disk: Disk, lock: str, root: str, folder: str) -> dict[str, Any]:
    """The lock file's rows for the package and those nested in it, less any URL."""

    def read() -> dict[str, Any]:
        own = _relative(folder, root)
        rows = table(disk.json(lock).get("packages"))
        return {
            path[len(own) + 1 :]: {
                "version": word(table(row).get("version")),
                "integrity": word(table(row).get("integrity")),
                "commit": "".join(re.findall(r"#(\w{12})\w{28}$", str(table(row).get("resolved")))),
            }
            for path, row in rows.items()
            if path == own or path.startswith(own + "/")
        }

    return disk.cache.remember(f"lock:{folder}", disk.stats(lock), read)


def _modified(
    disk: Disk, folder: str, shipped: Published, own: Listing, present: Collection[str]
) -> list[str]:
    files = own.files
    modified = [] if shipped.builds else [name for name in files if name not in shipped.files]
    for name, digests in shipped.files.items():
        # npm drops or renames ignore files, and bundled packages are dependencies.
        skipped = name.startswith("node_modules/") or name.endswith((".gitignore", ".npmignore"))
        theirs = name not in files and (is_secret(name) or name in own.written)
        if skipped or is_bytecode(name) or theirs:
            continue
        # A shipped data file is left out of the digest, but must still be as it was published.
        found = name in present and (files.get(name) or disk.digest(trees.join(folder, name)))
        if not (found and found in digests):
            modified.append(name)
    return modified


def _data_edited(disk: Disk, folder: str, own: Listing, stats: Stats) -> list[str]:
    """With no tarball, the data that is as old as the code was shipped, and must stay as it was."""
    code = [stats[name] for name in own.files if name in stats]
    key, copy = f"shipped:{folder}", trees.total(own.files)
    known, digests = disk.cache.get(key) or ("", {})
    if known != copy:
        unpacked = max((status.st_mtime for status in code), default=0) + _UNPACKING_SECONDS
        data = (n for n in stats.keys() - {*own.files, *own.written} if is_shipped_kind(n))
        names = sorted(
            name for name in data if stats[name].st_size > 0 and stats[name].st_mtime <= unpacked
        )
        digests = {name: disk.digest(trees.join(folder, name)) for name in names}
        disk.cache.put(key, [copy, digests])
    return [
        name
        for name, digest in digests.items()
        if name in stats and stats[name].st_size and disk.digest(trees.join(folder, name)) != digest
    ]
