"""Which copy of an npm package each launcher would start."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, permutations
from typing import Any

from roster_agent.fingerprint.npm.layout import (
    PACKAGE_NAME,
    is_unfinished,
    modules_above,
    package_holding,
)
from roster_agent.fingerprint.npm.ranges import fits, is_tag
from roster_agent.fingerprint.programs.search import by_version
from roster_agent.fingerprint.reading.disk import HALF_INSTALLED, Disk, table, word
from roster_agent.fingerprint.start import Found, Start
from roster_inventory.records.code import Confidence


def installed(start: Start, folder: str, **options: Any) -> Found:
    # The reader is loaded only once there is something to read.
    from roster_agent.fingerprint.npm.package import read_package

    return read_package(start.disk, folder, _caches(start), **options)


def _caches(start: Start) -> list[str]:
    windows = start.disk.home.platform == "windows"
    default = "~/AppData/Local/npm-cache" if windows else "~/.npm"
    return start.folders(start.flag("--cache"), _setting(start, "cache"), default)


def npx(start: Start) -> Found:
    """A project's copy comes first, then a global one, then npx's own folder for these specs."""
    disk, package = start.disk, start.plan.packages[0]
    places = [os.path.join(cache, "_npx") for cache in _caches(start)]
    keyed = [os.path.join(place, key) for place in places for key in _keys(start.plan.specs)]
    copies = [*_in_project(start), *_global(start)]
    for root in filter(disk.is_folder, keyed):
        copies += _in_root(start, root)
        if not copies and is_unfinished(disk, root):
            raise disk.absent(root, HALF_INSTALLED)
    disk.watch.add(keyed[0])
    if copies or _running(start):
        return _choose(start, copies, "exact")
    if disk.is_folder(keyed[0]):
        raise disk.absent(keyed[0], HALF_INSTALLED)
    # The key is of the specs as typed, and a variable or another npm may have spelt them otherwise.
    for root in (root for place in places for root in disk.children(place)):
        for copy in _fitting(start, _in_root(start, root)):
            spellings = ("", "@latest", f"@{_version(disk, copy)}")
            keys = [key for each in spellings for key in _keys([package.name + each])]
            manifest = disk.json(os.path.join(root, "package.json"))
            asked_for = package.name in table(manifest.get("dependencies", {package.name: ""}))
            typed = table(manifest.get("_npx")).get("packages", list(start.plan.specs))
            if asked_for and typed == list(start.plan.specs) and os.path.basename(root) not in keys:
                copies.append(copy)
    return _choose(start, _newest_first(disk, copies), "inferred", keyed[0])


def pnpm_dlx(start: Start) -> Found:
    """pnpm's key covers the version that the registry gave, so only a search can find the copy."""
    disk = start.disk
    caches = start.folders(
        start.below("XDG_CACHE_HOME", "pnpm"),
        *("~/.cache/pnpm", "~/Library/Caches/pnpm", "~/AppData/Local/pnpm-cache"),
    )
    places = [os.path.join(cache, "dlx") for cache in caches]
    disk.watch.update(filter(disk.is_folder, places))
    copies = []
    for folder in (folder for place in places for folder in disk.children(place)):
        if found := list(_fitting(start, _in_root(start, os.path.join(folder, "pkg")))):
            disk.watch.add(folder)
            copies += found
    return _choose(start, _newest_first(disk, copies), _sureness(start, copies), places[0])


def yarn_dlx(start: Start) -> Found:
    # Few laptops need the zip reader.
    from roster_agent.fingerprint.npm.yarn import cached_zip

    return cached_zip(start)


def bunx(start: Start) -> Found:
    disk, package = start.disk, start.plan.packages[0]
    folder = f"{package.name}@{package.requested or 'latest'}"
    caches = start.folders(start.variable("BUN_INSTALL_CACHE_DIR"), "~/.bun/install/cache")
    roots = [os.path.join(each, folder) for c in caches for each in disk.children(c, ".bunx-")]
    # Older releases and Windows install in the temporary folder.
    for temporary in start.folders(start.variable("TMPDIR"), "/tmp", "~/AppData/Local/Temp"):  # noqa: S108
        roots.append(os.path.join(temporary, f"bunx-{disk.home.uid or 0}-{folder}"))
    installed = [copy for root in roots for copy in _in_root(start, root)]
    expected = os.path.join(caches[0], f".bunx-{disk.home.uid or 0}", folder)
    return _choose(start, [*_in_project(start), *installed], "exact", expected)


def deno(start: Start) -> Found:
    disk, package = start.disk, start.plan.packages[0]
    caches = start.folders(
        *(start.variable("DENO_DIR"), start.below("XDG_CACHE_HOME", "deno")),
        *("~/.cache/deno", "~/Library/Caches/deno", "~/AppData/Local/deno"),
    )
    registries = [each for cache in caches for each in disk.children(os.path.join(cache, "npm"))]

    def versions(name: str, wanted: str | None) -> list[str]:
        folders = [each for r in registries for each in disk.children(os.path.join(r, name))]
        fitting = [f for f in folders if disk.is_folder(f) and fits(os.path.basename(f), wanted)]
        return sorted(fitting, key=lambda f: by_version(os.path.basename(f)), reverse=True)

    def find(_disk: Disk, _importer: str, name: str, wanted: str) -> str | None:
        return next(iter(versions(name, wanted)), None)

    copies = versions(package.name, package.requested)
    if not copies:
        raise disk.absent(os.path.join(caches[0], "npm", "registry.npmjs.org", package.name))
    found = installed(start, disk.real(copies[0]), find=find)
    found = found.noting(confidence=_sureness(start, copies), alternatives=tuple(copies[1:]))
    return replace(found, interpreter=None)


def _choose(start: Start, copies: Sequence[str], sure: Confidence, expected: str = "") -> Found:
    """The copy that runs, or else the first."""
    disk = start.disk
    known, running = [disk.real(copy) for copy in copies], _running(start)
    ranked = [*(copy for copy in known if copy in running), *running, *known]
    if not ranked:
        raise disk.absent(expected)
    chosen, *others = dict.fromkeys(ranked)
    found = installed(start, chosen)
    return found.noting(confidence="running" if running else sure, alternatives=tuple(others))


def _running(start: Start) -> list[str]:
    ending = os.sep + start.plan.packages[0].name.replace("/", os.sep)
    holders = {package_holding(path) for path in start.running}
    return sorted(folder for folder in holders if folder and folder.endswith(ending))


def _sureness(start: Start, copies: Sequence[str]) -> Confidence:
    return "exact" if len(copies) == 1 and start.plan.pin == "pinned" else "inferred"


def _keys(specs: Sequence[str]) -> list[str]:
    """npm sorts the specs by locale, so every order is tried."""
    orders = islice(permutations(sorted(specs)), 24)
    joined = ("\n".join(order).encode(errors="replace") for order in orders)
    return [hashlib.sha512(text).hexdigest()[:16] for text in joined]


def _in_root(start: Start, root: str) -> list[str]:
    disk, package = start.disk, start.plan.packages[0]
    names = [package.name]
    if package.ecosystem != "npm":
        # A repository or tarball has no name until it is installed.
        names = list(table(disk.json(os.path.join(root, "package.json")).get("dependencies")))[:1]
    valid = filter(PACKAGE_NAME.fullmatch, names)
    folders = (os.path.normpath(os.path.join(root, "node_modules", name)) for name in valid)
    return list(filter(disk.is_folder, folders))


def _in_project(start: Start) -> list[str]:
    disk, package = start.disk, start.plan.packages[0]
    if is_tag(package.requested) or not PACKAGE_NAME.fullmatch(package.name):
        return []
    copies = []
    for modules in modules_above(disk, start.cwd):
        disk.watch.add(os.path.join(modules, package.name))
        command = os.path.join(modules, ".bin", package.name)
        offered = package_holding(disk.real(command)) if disk.is_file(command) else None
        copies += [*filter(None, [offered]), *_in_root(start, os.path.dirname(modules))]
    return list(_fitting(start, copies))


def _global(start: Start) -> list[str]:
    if is_tag(start.plan.packages[0].requested) or "--package" in start.plan.flags:
        return []
    disk, configured = start.disk, _setting(start, "prefix")

    def search() -> list[str]:
        node = start.find("node")
        programs = filter(None, [node and disk.real(node), start.program])
        usual = [*(os.path.dirname(os.path.dirname(p)) for p in programs), "~/AppData/Roaming/npm"]
        prefixes = start.folders(*([configured] if configured else usual))
        roots = [root for prefix in prefixes for root in (os.path.join(prefix, "lib"), prefix)]
        return [root for root in roots if disk.is_folder(os.path.join(root, "node_modules"))]

    roots = disk.once(("global", configured, start.program, start.variable("PATH")), search)
    return list(_fitting(start, [copy for root in roots for copy in _in_root(start, root)]))


def _fitting(start: Start, copies: Sequence[str]) -> Iterator[str]:
    package = start.plan.packages[0]
    if package.ecosystem == "npm":
        yield from (copy for copy in copies if fits(_version(start.disk, copy), package.requested))


def _version(disk: Disk, folder: str) -> str:
    """A copy that has lost its manifest still goes by the version that it had."""
    stated = word(disk.json(os.path.join(folder, "package.json")).get("version"))
    return stated or disk.cache.get(f"version:{disk.real(folder)}") or ""


def _newest_first(disk: Disk, copies: Sequence[str]) -> list[str]:
    stats = disk.stats(*copies)
    return sorted(stats, key=lambda copy: -stats[copy].st_mtime_ns)


def _setting(start: Start, name: str) -> str | None:
    """One of npm's folder settings. The rest of an .npmrc, tokens included, is never kept."""
    disk = start.disk
    if value := start.variable(f"NPM_CONFIG_{name.upper()}"):
        return value
    for folder in (start.cwd, disk.home.path):
        text = disk.text(os.path.join(folder, ".npmrc"))
        if values := text and re.findall(rf"^{name}[ \t]*=(.+)", text, re.MULTILINE):
            return str(values[-1]).strip().strip("\"'").replace("${HOME}", "~")
    return None
