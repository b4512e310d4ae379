"""Every package that a package can load, found as Node finds them."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from roster_agent.fingerprint.npm.layout import PACKAGE_NAME, modules_above
from roster_agent.fingerprint.origins import Origin, note_origins
from roster_agent.fingerprint.reading.disk import (
    Disk,
    NoCodeError,
    table,
    word,
)
from roster_agent.fingerprint.reading.trees import EDITED, SHRUNK, Tree, read_tree, total, walk
from roster_agent.fingerprint.start import Dependencies, Part
from roster_inventory.digests import is_bytecode
from roster_inventory.digests.selection import is_data
from roster_inventory.records.code import Dependency
from roster_inventory.redaction.patterns import lazy

MAX_PACKAGES = 5000
_ASIDE = lazy(r"-[A-Za-z0-9]{8}$")
_INSTALLED = lazy(r"[/\\](node_modules|npm)[/\\]")

# From the importing folder, a name and a range, to the package's folder.
Resolver = Callable[[Disk, str, str, str], str | None]


def resolve(disk: Disk, importer: str, name: str, _range: str = "") -> str | None:
    for modules in modules_above(disk, importer):
        # A file of the package's name wins over its folder.
        for path in (os.path.join(modules, name + ".js"), os.path.join(modules, name)):
            if disk.stat(path):
                return os.path.normpath(path)
    return None


def installed_in(disk: Disk, modules: str) -> Iterator[str]:
    """The packages and loose modules that lie directly in a `node_modules`."""
    for path in disk.children(modules):
        name = os.path.basename(path)
        for each in disk.children(path) if name.startswith("@") else [path]:
            hidden = os.path.basename(each).startswith(".")
            if not hidden and (disk.is_folder(each) or (disk.is_file(each) and not is_data(name))):
                yield each


def is_nested(name: str) -> bool:
    """What a package's own files leave out. `.git` is there only in a linked checkout."""
    return name in ("node_modules", ".git") or is_bytecode(name)


def declared(manifest: dict[str, Any], *extra: str) -> dict[str, list[Any]]:
    """By name: the range, and whether the package must be there."""
    optional = table(manifest.get("optionalDependencies"))
    return {
        name: [word(wanted) or "", kind == "dependencies" and name not in optional]
        for kind in ("peerDependencies", "optionalDependencies", *extra, "dependencies")
        for name, wanted in table(manifest.get(kind)).items()
        if PACKAGE_NAME.fullmatch(name)
    }


def closure(
    disk: Disk,
    folder: str,
    needs: dict[str, list[Any]],
    also: Iterable[str] = (),
    find: Resolver = resolve,
) -> tuple[Dependencies, bool]:
    """What `folder` needs, with the packages at `also`, and all that those need in turn.

    Also whether an install seems to be under way.
    """
    seen, lacking = {folder}, list[str]()
    copies: dict[str, set[tuple[str, Tree]]] = {}
    origins: dict[str, list[Origin]] = {}
    pending = [*_reach(disk, folder, needs, find, lacking), *also]
    while pending:
        path = disk.real(pending.pop())
        if path in seen:
            continue
        seen.add(path)
        if len(seen) > MAX_PACKAGES:
            raise NoCodeError(folder, f"over the limit of {MAX_PACKAGES} packages")
        name, version, tree, wants = _package(disk, path)
        copies.setdefault(name, set()).add((version, tree))
        stated = _stated(version, tree.digest)
        origins.setdefault(name, []).append(_origin(disk, path, name, stated, tree.digest))
        pending += _reach(disk, path, wants, find, lacking)
        pending += installed_in(disk, os.path.join(path, "node_modules"))
    found = {name: _part(each) for name, each in sorted(copies.items())}
    for name, part in found.items():
        note_origins(disk, name, part.digest, origins[name])
    return found, _is_busy(disk, folder) or not all(_is_settled(disk, each) for each in lacking)


def _part(copies: set[tuple[str, Tree]]) -> Part:
    def facts(digests: list[tuple[str, str]]) -> tuple[str, str]:
        versions = {digest: _stated(version, digest) for version, digest in digests}
        return ", ".join(sorted(set(versions.values()))), total(versions)[:32]

    now = facts([(version, tree.digest) for version, tree in copies])
    older = any(tree.former != tree.digest for _, tree in copies)
    former = facts([(version, tree.former) for version, tree in copies]) if older else None
    changes = {tree.change for _, tree in copies}
    change = EDITED if EDITED in changes else SHRUNK if SHRUNK in changes else ""
    return Part(*now, " ".join(former) if former else None, change)


def _stated(version: str, digest: str) -> str:
    return version + digest[:8] if version.endswith("+") else version


def _origin(disk: Disk, path: str, name: str, version: str, digest: str) -> Origin:
    def is_as_published() -> bool:
        manifest = disk.json(file)
        builds = table(manifest.get("scripts")).keys() & {"preinstall", "install", "postinstall"}
        return not builds and not disk.is_file(os.path.join(path, "binding.gyp"))

    file = os.path.join(path, "package.json")
    plain = version and disk.cache.remember(f"plain:{file}", disk.stats(file), is_as_published)
    dependency = Dependency(
        ecosystem="npm" if version else "",
        name=name,
        version=version,
        sha256=digest[:32],
        published=bool(plain and _INSTALLED.search(path)),
    )
    return dependency, {"" if disk.is_folder(path) else name: path}


def _is_busy(disk: Disk, folder: str) -> bool:
    """While npm works, old copies lie aside under hidden names, or its lock file is gone."""
    for modules in modules_above(disk, folder):
        locked = disk.is_file(os.path.join(modules, ".package-lock.json"))
        unlocked = not locked and disk.cache.get(f"locked:{modules}") and disk.is_recent(modules)
        aside = (path for path in disk.children(modules, ".") if _ASIDE.search(path))
        if unlocked or any(map(disk.is_recent, aside)):
            return True
        disk.cache.put(f"locked:{modules}", locked)
    return False


def _reach(
    disk: Disk, folder: str, needs: dict[str, list[Any]], find: Resolver, lacking: list[str]
) -> Iterator[str]:
    for name, (wanted, required) in needs.items():
        disk.spend(folder)
        if path := find(disk, folder, name, wanted):
            yield path
        elif required:
            lacking.append(folder)


def _is_settled(disk: Disk, folder: str) -> bool:
    """Whether npm has finished here."""
    above = modules_above(disk, folder)
    locks = (os.path.join(modules, ".package-lock.json") for modules in above)
    return any(map(disk.is_file, locks)) and not any(map(disk.is_recent, above))


def _package(disk: Disk, path: str) -> tuple[str, str, Tree, dict[str, list[Any]]]:
    if not disk.is_folder(path):
        return os.path.basename(path), "", Tree(disk.digest(path), disk.digest(path), EDITED), {}
    file = os.path.join(path, "package.json")

    def summary() -> list[Any]:
        manifest = disk.json(file)
        now = [word(manifest.get("name")), word(manifest.get("version")), declared(manifest)]
        # Losing its manifest must not pass an edit off as another package.
        return now if now[1] else disk.cache.get(key) or now

    key = f"manifest:{file}"
    name, version, needs = disk.cache.remember(key, disk.stats(file), summary)
    shipped = ["package.json"] if version else []
    tree = disk.once(
        ("npm", path), lambda: read_tree(disk, path, walk(disk, path, is_nested), shipped.copy)
    )
    if version and not _INSTALLED.search(path):
        # A linked checkout changes under one version as a matter of course, so its digest follows.
        version += "+"
    return name or os.path.basename(path), version or "", tree, needs
