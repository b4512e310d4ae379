"""A local script, with the code that it loads."""

import json
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from roster_agent.fingerprint.local.graph import (
    TASK_FILES,
    Graph,
    is_catch_all,
    project_files,
    project_of,
    remapped,
    source_files,
)
from roster_agent.fingerprint.local.imports import JAVASCRIPT, SOURCE, javascript_file, scanned
from roster_agent.fingerprint.npm import closure
from roster_agent.fingerprint.npm.layout import PACKAGE_NAME, modules_above
from roster_agent.fingerprint.reading import trees
from roster_agent.fingerprint.reading.disk import Disk, table, word
from roster_agent.fingerprint.settings import holds_secrets
from roster_agent.fingerprint.start import Dependencies, Found, with_dependencies
from roster_inventory.records.code import Artifact
from roster_inventory.records.install import Gap

MAX_SCRIPTED = 1000
UNFOLLOWED = (
    "it loads files by names that it works out, from a folder shared with other things; "
    "move it to a folder of its own"
)


def read_sources(
    disk: Disk, entries: Sequence[str], roots: Sequence[str] = (), installed: Collection[str] = ()
) -> Found:
    """`entries` are the files that start, the main one first. Python imports from `roots`."""

    def read() -> Found:
        folder = os.path.dirname(disk.real(entries[0]))
        project = project_of(disk, folder)
        graph = Graph(disk, folder, project, roots)
        graph.follow_imports(entries)
        former, named = list(graph.sources), {*graph.packages}
        graph.follow_imports(graph.shadows(installed), started=True)
        return _completed(disk, graph, former, folder, project, named)

    return disk.once(("sources", *entries, "", *roots, "", *sorted(installed)), read)


def read_folder(disk: Disk, folder: str) -> Found:
    """A project that a build tool starts: all its source counts."""
    if is_catch_all(disk, folder) or not (files := source_files(disk, folder)):
        raise disk.absent(folder, "no project was found in this folder")
    graph = Graph(disk, folder, folder, [folder, os.path.join(folder, "src")])
    # A Go command imports from anywhere in its module.
    above = project_of(disk, folder) or folder
    whole = above if disk.is_file(os.path.join(above, "go.mod")) else folder
    more = [*project_files(disk, whole), *_scripted(disk, folder)]
    graph.follow_imports([*files, *more], started=True)
    return _completed(disk, graph, files, folder, folder, set())


def read_tasks(disk: Disk, path: str) -> Found | None:
    """A task runner's file or folder. Among unrelated things, only what the file names counts."""
    folder, named = (path, []) if disk.is_folder(path) else (os.path.dirname(path), [path])
    if not is_catch_all(disk, folder):
        files = [*named, *project_files(disk, folder)]
    else:
        files = named or [os.path.join(folder, n) for n in disk.names(folder) if n in TASK_FILES]
    disk.watch.update(os.path.join(folder, name) for name in TASK_FILES)
    if not (files := [*filter(disk.is_file, files)]):
        return None
    graph = Graph(disk, folder, folder, [folder, os.path.join(folder, "src")])
    graph.follow_imports([*files, *_scripted(disk, folder)], started=True)
    return _completed(disk, graph, [*graph.sources] or files, folder, folder, set())


def _scripted(disk: Disk, folder: str) -> list[str]:
    """The files that `npm run` may start, even in a hidden folder or with no suffix."""
    scripts = table(disk.json(os.path.join(folder, "package.json")).get("scripts"))
    words = sorted(
        {*re.findall(r"(?<![\w./-])[\w.-]+/[\w./-]+", " ".join(map(str, scripts.values())))}
    )
    paths = (os.path.normpath(os.path.join(folder, each)) for each in words[:MAX_SCRIPTED])
    runnable = (p for p in paths if p.endswith(SOURCE) or not os.path.splitext(p)[1])
    return [p for p in runnable if "node_modules" not in p[len(folder) :] and disk.is_file(p)]


def _completed(
    disk: Disk, graph: Graph, former: list[str], folder: str, project: str | None, named: set[str]
) -> Found:
    """`former` and `named` are the files and packages that scheme 1 found."""
    root = project or folder
    by_node = project and any(path.endswith(JAVASCRIPT) for path in graph.sources)
    maps, targets = remapped(disk, root) if by_node else ({}, [])
    local = [os.path.join(root, target) for target in targets if target.startswith(".")]
    graph.packages.update(targets)
    wide = source_files(disk, root) if any("*" in target for target in local) else []
    graph.follow_the_rest([*(file for t in local for file in javascript_file(disk, t)), *wide])

    secret = {path for path in graph.data if holds_secrets(disk, path)}
    found = _as_artifact(disk, former, root)
    more = {_named(p, root): scanned(disk, p).digest for p in graph.sources.keys() - former}
    more |= {_named(path, root): _data_digest(disk, path) for path in graph.data - secret}
    more |= {name: trees.total({name: json.dumps(value)}) for name, value in maps.items()}
    more = {name: digest for name, digest in more.items() if name not in found.files}
    for path in (*graph.sources, *graph.data):
        # A new neighbour can shadow an import, but in a catch-all most changes are to other things.
        disk.watch.add(path if is_catch_all(disk, os.path.dirname(path)) else os.path.dirname(path))
    disk.watch.update(os.path.join(root, name.partition("#")[0]) for name in maps)
    found = replace(
        found.gaining(more),
        settings=tuple(sorted(graph.settings | secret)),
        gaps=tuple(Gap(path=path, reason=UNFOLLOWED) for path in graph.unfollowed[:1]),
    )
    if more and found.artifact.kind == "script":
        found = found.noting(kind="project", path=former[0] if is_catch_all(disk, root) else root)
    return _with_packages(disk, found, folder, project, graph.packages, named)


def _named(path: str, root: str) -> str:
    inside = path.removeprefix(root + os.sep)
    return (os.path.relpath(path, root) if inside == path else inside).replace(os.sep, "/")


def _data_digest(disk: Disk, path: str) -> str:
    stats = disk.stats(path)
    size = stats[path].st_size if stats else 0
    return disk.cache.remember(
        f"data:{path}", stats, lambda: trees.digests_of(disk, path, size, checkout=True)[0]
    )


def _as_artifact(disk: Disk, sources: list[str], root: str) -> Found:
    read = {_named(path, root): scanned(disk, disk.real(path)) for path in sources}
    files = {name: each.digest for name, each in read.items()}
    unlike = {name: each.former for name, each in read.items() if each.former != each.digest}
    alone, first = len(sources) == 1, next(iter(read.values()))
    artifact = Artifact(
        kind="script" if alone else "project",
        path=sources[0] if alone or is_catch_all(disk, root) else root,
        version=disk.once(("version", root), lambda: _version(disk, root)),
        sha256=first.digest if alone else trees.total(files),
        former_sha256=first.former if alone else trees.total(files | unlike) if unlike else None,
    )
    return Found(artifact=artifact, files=files, root=root, unlike=unlike)


def _version(disk: Disk, root: str) -> str | None:
    if is_catch_all(disk, root):
        return None
    stated = re.search(
        r"""^version *= *["']([\w.+-]+)""", disk.text(os.path.join(root, "pyproject.toml")), re.M
    )
    return (
        stated[1] if stated else word(disk.json(os.path.join(root, "package.json")).get("version"))
    )


def _with_packages(
    disk: Disk, found: Found, folder: str, project: str | None, named: set[str], former: set[str]
) -> Found:
    manifest = disk.json(os.path.join(project, "package.json")) if project else {}

    def needs(names: set[str]) -> dict[str, list[object]]:
        valid = filter(PACKAGE_NAME.fullmatch, sorted(names))
        return {name: ["", False] for name in (*valid, *closure.declared(manifest))}

    def read() -> tuple[Dependencies, bool]:
        parts, busy = closure.closure(disk, folder, needs(named))
        if needs(named).keys() != needs(former).keys():
            older = closure.closure(disk, folder, needs(former))[0]
            facts = {name: part.former or part.facts for name, part in older.items()}
            parts = {name: p._replace(former=facts.get(name, "")) for name, p in parts.items()}
        return parts, busy

    roots = modules_above(disk, folder) if needs(named) else []
    if not roots:
        return found
    roots = [*roots, *(os.path.join(each, ".package-lock.json") for each in roots)]
    return with_dependencies(disk, found, roots, read)
