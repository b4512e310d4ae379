"""Which environment uvx, `uv run` and pipx would start a server in."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace

from roster_agent.fingerprint.programs.search import by_version
from roster_agent.fingerprint.python import installed
from roster_agent.fingerprint.python.environment import (
    Distribution,
    Environment,
    canonical,
    environment_of,
    laid_out,
    virtual,
)
from roster_agent.fingerprint.reading.disk import HEAD_BYTES, Disk, NoCodeError, is_within, upwards
from roster_agent.fingerprint.start import Found, Start, differing
from roster_agent.launch.paths import program_name
from roster_inventory.records.install import Package

_MAX_COMPARED = 8


def uvx(start: Start) -> Found:
    """An installed tool comes first. A cached environment's name does not follow from a spec."""
    disk, package = start.disk, start.plan.packages[0]
    tools = start.folders(
        *(start.variable("UV_TOOL_DIR"), start.below("XDG_DATA_HOME", "uv", "tools")),
        *(
            "~/.local/share/uv/tools",
            "~/AppData/Roaming/uv/data/tools",
            "~/AppData/Roaming/uv/tools",
        ),
    )
    skips_tools = package.requested == "latest" or "--isolated" in start.plan.flags
    roots = [] if skips_tools else [os.path.join(each, canonical(package.name)) for each in tools]
    disk.watch.update(roots[:1])
    return _choose(start, roots, _cached(start))


def pipx(start: Start) -> Found:
    """With uv at hand, `pipx run` is `uvx`."""
    caches = start.folders(
        *(start.below("PIPX_HOME", ".cache"), start.below("XDG_CACHE_HOME", "pipx")),
        *("~/.cache/pipx", "~/Library/Caches/pipx", "~/AppData/Local/pipx/pipx/Cache"),
        *("~/.local/pipx/.cache", "~/pipx/.cache"),
    )
    start.disk.watch.update(filter(start.disk.is_folder, caches))
    roots = [root for cache in caches for root in start.disk.children(cache)]
    return _choose(start, [], [*_newest_first(start.disk, roots), *_cached(start)])


def built_from(start: Start, path: str) -> tuple[Environment, Distribution] | None:
    """The copy that uvx built from a local wheel or folder."""
    for environment in _environments(start.disk, _cached(start)):
        for own in environment.distributions.values():
            if own.origin and installed.local_folder(own) == path:
                return environment, own
    return None


def uv_environment(start: Start, cwd: str, script: str | None) -> Environment | None:
    """Where `uv run` runs: a script's own environment, that of `--with`, or the project's."""
    disk = start.disk
    if script and re.search(r"^# /// script", disk.text(script, HEAD_BYTES), re.MULTILINE):
        stem = canonical(os.path.splitext(os.path.basename(script))[0])
        named = re.compile(rf"{re.escape(stem)}-[0-9a-f]{{16}}")
        roots = [
            r
            for s in _shelves(start)
            for r in disk.children(s)
            if named.fullmatch(os.path.basename(r))
        ]
        return next(filter(None, (virtual(disk, r) for r in _newest_first(disk, roots))), None)
    project = start.flag("--project")
    name = start.variable("UV_PROJECT_ENVIRONMENT") or ".venv"
    for folder in upwards(os.path.normpath(os.path.join(cwd, project or ""))):
        if found := virtual(disk, os.path.join(folder, name)):
            return found
        if disk.is_file(os.path.join(folder, "pyproject.toml")):
            disk.watch.add(os.path.join(folder, name))
    fitting = (each for each in _environments(disk, _cached(start)) if _satisfies(start, each))
    return next(fitting, None) if start.plan.packages else None


def python_environment(start: Start) -> Environment | None:
    """A running interpreter knows best, as the client's PATH may not be ours."""
    disk = start.disk
    searched = start.plan.programs[-1] == os.path.basename(start.plan.programs[-1])
    named = [path for path in start.running if searched and program_name(path) == "python"]
    pythons = filter(disk.is_file, [*named[:1], *filter(None, [start.program])])
    return next((environment_of(disk, python) for python in pythons), None)


def _caches(start: Start) -> list[str]:
    disk = start.disk
    settings = disk.text(disk.in_home(".config/uv/uv.toml"))
    configured = re.findall(r"""^cache-dir *= *["'](.+)["']""", settings, re.MULTILINE)
    return start.folders(
        *(start.flag("--cache-dir"), start.variable("UV_CACHE_DIR"), *configured[:1]),
        *(start.below("XDG_CACHE_HOME", "uv"), "~/.cache/uv"),
        *("~/AppData/Local/uv/cache", "~/Library/Caches/uv"),
    )


def _shelves(start: Start) -> list[str]:
    disk, caches = start.disk, _caches(start)
    shelves = [shelf for cache in caches for shelf in disk.children(cache, "environments-v")]
    disk.watch.update(shelves or [os.path.join(caches[0], "environments-v2")])
    return shelves


def _cached(start: Start) -> list[str]:
    """uv's cached environments, newest first."""
    disk, shelves = start.disk, _shelves(start)

    def search() -> list[str]:
        made = {}
        for shelf in shelves:
            for group in filter(disk.is_folder, disk.children(shelf)):
                if virtual(disk, group):
                    continue
                disk.watch.add(group)
                for link, status in disk.stats(*disk.children(group)).items():
                    root = link
                    if disk.is_file(link):
                        # On Windows a link is a text file.
                        target = disk.text(link, HEAD_BYTES).strip()
                        root = os.path.join(os.path.dirname(shelf), target) if target else link
                    made[root] = disk.link_time(link) or status.st_mtime_ns
        return sorted(made, key=lambda root: -made[root])

    return disk.once(("uv", *shelves), search)


def _archived(start: Start) -> list[str]:
    """The environments among uv's unpacked wheels, whether a link still leads to them or not."""
    disk, caches = start.disk, _caches(start)
    archives = [each for cache in caches for each in disk.children(cache, "archive-v")]
    disk.watch.update(archives or [os.path.join(caches[0], "archive-v0")])

    def search() -> list[str]:
        roots = [root for archive in archives for root in disk.children(archive)]
        return _newest_first(disk, [r for r in roots if disk.is_folder(os.path.join(r, "lib"))])

    return disk.once(("archived", *archives), search)


def _newest_first(disk: Disk, roots: list[str]) -> list[str]:
    stats = disk.stats(*roots)
    return sorted(stats, key=lambda root: -stats[root].st_mtime_ns)


def _environments(disk: Disk, roots: list[str]) -> Iterator[Environment]:
    return (laid_out(disk, root) for root in roots if disk.is_folder(root))


def _choose(start: Start, certain: list[str], likely: list[str]) -> Found:
    disk, plan = start.disk, start.plan
    live = sorted({os.path.dirname(os.path.dirname(path)) for path in start.running})
    live = [root for root in live if virtual(disk, root)]
    linked = _fitting(start, [*certain, *likely, *live])
    fitting = linked or _fitting(start, _archived(start))
    if not fitting:
        raise disk.absent(next(iter(_shelves(start)), disk.in_home(".cache/uv")))
    running = [root for root in fitting if any(is_within(path, root) for path in start.running)]
    root = (running or list(fitting))[0]
    environment, own = fitting.pop(root)
    is_tool = any(each.root == root for each in _environments(disk, certain))
    exact = is_tool or (not fitting and plan.pin == "pinned")
    found = installed.distribution(environment, own, plan.executable or own.name).noting(
        confidence="running" if running else "exact" if exact else "inferred",
        alternatives=tuple(fitting),
    )
    # `uv cache prune` drops the links to environments first, and then deletes their files.
    found = replace(found, startable=bool(linked))
    return found if running or is_tool else _with_twins(found, list(fitting.values()))


def _fitting(start: Start, roots: list[str]) -> dict[str, tuple[Environment, Distribution]]:
    return {
        each.root or "": (each, own)
        for each in _environments(start.disk, roots)
        if (own := _match(start, each, start.plan.packages[0])) and _satisfies(start, each)
    }


def _with_twins(found: Found, others: list[tuple[Environment, Distribution]]) -> Found:
    """Any copy of this version may be the one that starts, so a clean one must not hide another."""
    from roster_agent.fingerprint.python.distribution import read_own

    ours = found.artifact
    for environment, own in [each for each in others if each[1].version == ours.version][
        :_MAX_COMPARED
    ]:
        try:
            twin = read_own(environment, own)
        except NoCodeError:
            continue
        comparable = ours.kind == "package" and twin.artifact.platform_tag == ours.platform_tag
        # A copy that only lacks files is being installed or removed.
        names = differing(found.files, twin.files)
        if not twin.artifact.integrity == ours.integrity == "verified":
            added = {*twin.artifact.added_files, *ours.added_files}
            names = [n for n in names if n in added or (n in found.files and n in twin.files)]
        if comparable and names and not own.origin:
            return found.noting(integrity="modified", modified_files=tuple(names))
    return found


def _satisfies(start: Start, environment: Environment) -> bool:
    named = (each for each in start.plan.packages if each.ecosystem == "pypi")
    return all(_match(start, environment, package) for package in named)


def _match(start: Start, environment: Environment, package: Package) -> Distribution | None:
    if package.ecosystem == "pypi":
        own = environment.distributions.get(canonical(package.name))
        return own if own and _fits(own.version, package.requested) else None
    # A repository or URL has no name until it is installed.
    place = _bare(package.name)
    for own in environment.distributions.values():
        if own.origin and _bare(str(own.origin.get("url"))).startswith(place):
            pinned = re.fullmatch(r"[0-9a-f]{40}", package.requested or "")
            return own if not pinned or own.commit == package.requested else None
    return None


def _bare(url: str) -> str:
    return url.rpartition("://")[2].rpartition("@")[2].removesuffix(".git").lower()


def _fits(version: str, requested: str | None) -> bool:
    if requested in (None, "", "latest", version, f"=={version}"):
        return True
    from packaging.specifiers import SpecifierSet

    wanted = requested or ""
    try:
        return SpecifierSet(f"=={wanted}" if wanted[0].isalnum() else wanted).contains(
            version, True
        )
    except ValueError:
        return by_version(version) == by_version(wanted)
