"""Every local file that a server's first files lead to."""

import os
import re
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any

from roster_agent.fingerprint.local import imports
from roster_agent.fingerprint.local.imports import JAVASCRIPT, PYTHON, imported, scanned
from roster_agent.fingerprint.reading import trees
from roster_agent.fingerprint.reading.disk import Disk, NoCodeError, is_within, table, upwards
from roster_inventory.digests.selection import is_data, is_secret, is_shipped_kind

MAX_SOURCES = 10_000
_MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "deno.json", "go.mod", "Cargo.toml")
_CODE = (*JAVASCRIPT, *PYTHON, ".go", ".rs", ".cs", ".java", ".kt", ".rb", ".php", ".sh", ".node")
# What scheme 2 adds: more languages, the files that say how to build, and where those keep output.
_MORE_CODE = """.pl .pm .lua .r .jl .ex .exs .clj .cljc .bb .dart .swift .groovy .scala .kts .fs
    .c .cc .cpp .h .bash .ps1 .cmd .bat .mk .just .rake .gradle .sbt .csproj .fsproj .props"""
TASK_FILES = """Makefile makefile GNUmakefile justfile Justfile .justfile Taskfile.yml Taskfile.yaml
    taskfile.yml taskfile.yaml Rakefile mise.toml .mise.toml""".split()  # noqa: SIM905
_BUILD_FILES = "Cargo.toml go.mod pom.xml deno.json deno.jsonc Gemfile composer.json".split()  # noqa: SIM905
_BUILT = ("vendor", "storage", "cache", "deps", "_build")
# Python finds these in a script's folder first, whoever imports them.
_SHADOWED = {*sys.stdlib_module_names, "sitecustomize", "usercustomize"}
_NOT_SOURCE = ("node_modules", "__pycache__", "site-packages", "venv", "target", "obj", "tests")
_INSTALLED = ("node_modules", ".venv", "venv")
# Folders that hold unrelated things side by side.
_CATCH_ALLS = ("downloads", "desktop", "documents", "onedrive", "bin", "tmp", "temp")


class Graph:
    """Imports are followed first, since scheme 1 counted those alone."""

    def __init__(self, disk: Disk, folder: str, project: str | None, roots: Sequence[str]) -> None:
        self._disk, self._project, self._roots = disk, project, roots or [folder]
        self.sources: dict[str, None] = {}
        self.packages: set[str] = set()
        # Files that are read and not run, and files of secrets, which count under a key.
        self.data: set[str] = set()
        self.settings: set[str] = set()
        # Files that load what cannot be told, in a folder too mixed to count whole.
        self.unfollowed: list[str] = []
        self._widened: set[str] = set()
        self._secret: list[str] = []
        self._written: set[str] = set()

    def follow_imports(self, entries: Sequence[str], *, started: bool = False) -> None:
        """A file that is `started` on its own imports from its own folder too."""
        disk, pending = self._disk, [*entries]
        main = disk.real(entries[0]) if entries and not started else None
        while pending:
            path = disk.real(pending.pop())
            if path in self.sources:
                continue
            if path != main and (is_secret(path) or path.endswith(".json")):
                self.data.add(path)
                # Its name is no sign that it is not code, which loads more.
                self._secret += [path] if is_secret(path) else []
                continue
            self.add(path)
            roots = [*self._roots, os.path.dirname(path)] if started else self._roots
            files, named, computed = imported(disk, path, roots)
            pending += files + (self._around(path, source_files) if computed else [])
            self.packages.update(named)

    def add(self, path: str) -> None:
        self.sources[path] = None
        if len(self.sources) + len(self.data) > MAX_SOURCES:
            raise NoCodeError(path, f"over the limit of {MAX_SOURCES} source files")

    def follow_the_rest(self, more: Sequence[str]) -> None:
        """What is started, sourced or read, and what all that imports in turn."""
        done: set[str] = set()
        self.follow_imports(more, started=True)
        while fresh := [path for path in (*self.sources, *self._secret) if path not in done]:
            done.update(fresh)
            run = [file for path in fresh for file in self._runs(path)]
            self.follow_imports(run, started=True)
        self.data = {
            path
            for path in self.data - self.sources.keys()
            if self._written.isdisjoint((path, os.path.dirname(path)))
        }

    def shadows(self, installed: Collection[str]) -> list[str]:
        """Local modules that would be loaded in place of Python's own, or of `installed` ones."""
        if not any(path.endswith(PYTHON) for path in self.sources):
            return []
        disk = self._disk
        roots = [root for root in self._roots if not root.endswith("-packages")]
        names = {imports.module_name(name) for root in roots for name in disk.names(root)}
        taken = sorted(name for name in names if name in _SHADOWED or name in installed)
        return [file for name in taken for file in imports.python_module(disk, name, roots)]

    def _around(self, path: str, list_files: Callable[[Disk, str], list[str]]) -> list[str]:
        """What is worked out at run time could mean any file nearby."""
        project = self._project
        around = project if project and is_within(path, project) else os.path.dirname(path)
        if is_catch_all(self._disk, around):
            self.unfollowed.append(path)
        elif around not in self._widened:
            self._widened.add(around)
            return list_files(self._disk, around)
        return []

    def _runs(self, path: str) -> Iterator[str]:
        disk, folder = self._disk, os.path.dirname(path)
        if path not in self.sources:
            self.settings.add(path)
            # Nothing of a file of secrets is cached.
            for name in re.findall(r"(?<![\w.])\.{1,2}/[\w./-]{1,200}", disk.text(path)):
                yield from imports.javascript_file(disk, os.path.join(folder, name))
            return
        found = scanned(disk, path)
        if found.language == "javascript":
            # `require("./tools")` may mean `tools.json`.
            bare = (n for n in found.imports if n.startswith(".") and not n.endswith(JAVASCRIPT))
            named = (os.path.normpath(os.path.join(folder, f"{name}.json")) for name in bare)
            self.data.update(filter(disk.is_file, named))
        for name, role in found.paths.items():
            if role == "computed":
                yield from self._around(path, project_files)
            elif role == "module":
                yield from imports.python_module(disk, f"{name}.__main__", [folder, *self._roots])
            elif place := self._place(name, folder, role, found.language):
                yield from self._sorted(place, role, path)

    def _place(self, name: str, folder: str, role: str, language: str) -> str | None:
        """A path is from the file's folder, its parent or the project, or ends in one that is."""
        disk, parts = self._disk, name.lstrip("/").split("/")
        bases = [folder, self._project or folder, os.path.dirname(folder)]
        if role in ("run", "env"):
            if os.path.isabs(name) and disk.is_file(name):
                return name
            bases += [disk.home.path] if language == "other" else []
        elif is_catch_all(disk, bases[2]):
            del bases[2]
        tails = [parts, parts[1:]] if role == "run" or parts[0] == ".." else [parts]
        places = (os.path.join(base, *tail) for tail in tails if tail for base in bases)
        if role == "run":
            return next((file for p in places for file in self._file(p, language)), None)
        return next(filter(disk.stat, map(os.path.normpath, places)), None)

    def _file(self, path: str, language: str) -> list[str]:
        if language == "javascript":
            return imports.javascript_file(self._disk, path)
        return [path] if self._disk.is_file(path := os.path.normpath(path)) else []

    def _sorted(self, path: str, role: str, user: str) -> Iterator[str]:
        """Yield the path if it is run, and otherwise note what it is."""
        disk = self._disk
        if role == "write":
            self._written.add(disk.real(path))
        elif disk.is_folder(path):
            if role == "read" and not is_within(user, path) and not is_catch_all(disk, path):
                names = trees.walk(disk, path, _is_skipped)
                self.data.update(trees.join(path, name) for name in names if _is_read(name))
        elif not disk.is_file(path):
            return
        elif role == "env" or (role == "run" and is_set_up(disk, path)):
            self.settings.add(path)
        elif role == "run" or (disk.stats(path)[path].st_mode & 0o111 and not is_data(path)):
            # What an environment or a package holds counts with the dependencies.
            if role == "run" or not any(f"{os.sep}{n}{os.sep}" in path for n in _INSTALLED):
                yield path
        elif role == "read" and _is_read(path):
            self.data.add(disk.real(path))


def _is_read(name: str) -> bool:
    return is_shipped_kind(name) or not is_data(name)


def is_set_up(disk: Disk, path: str) -> bool:
    """Whether it is a shell's profile or an environment's `activate`, which no project ships."""
    hidden = path.startswith(os.path.join(disk.home.path, "."))
    shallow = path[len(disk.home.path) :].count(os.sep) <= 2
    return (hidden and shallow) or os.path.basename(path) == "activate"


def remapped(disk: Disk, project: str) -> tuple[dict[str, Any], list[str]]:
    """What `#name` and `@/name` mean to Node and TypeScript, and the files and packages named."""
    mapping = disk.json(os.path.join(project, "package.json")).get("imports")
    aliases = table(disk.json(os.path.join(project, "tsconfig.json")).get("compilerOptions"))
    maps = {"package.json#imports": mapping, "tsconfig.json#paths": aliases.get("paths")}
    maps["deno.json#imports"] = disk.json(os.path.join(project, "deno.json")).get("imports")
    targets, pending = [], [mapping, maps["deno.json#imports"]]
    while pending:
        item = pending.pop()
        targets += [item] if isinstance(item, str) else []
        pending += item if isinstance(item, list) else table(item).values()
    return {name: value for name, value in maps.items() if value}, targets


def source_files(disk: Disk, folder: str) -> list[str]:
    names = trees.walk(disk, folder, _is_skipped)
    return [trees.join(folder, name) for name in sorted(names) if name.endswith(_CODE)]


def project_files(disk: Disk, folder: str) -> list[str]:
    """Its source in any language, and the files that say how it is built and started."""

    def is_skipped(name: str) -> bool:
        return _is_skipped(name) or name.rpartition("/")[2] in _BUILT

    suffixes = (*_CODE, *_MORE_CODE.split())
    names = [
        name for name in trees.walk(disk, folder, is_skipped) if name.lower().endswith(suffixes)
    ]
    names += {*TASK_FILES, *_BUILD_FILES}.intersection(disk.names(folder))
    return [trees.join(folder, name) for name in sorted(names)]


def _is_skipped(name: str) -> bool:
    last = name.rpartition("/")[2]
    return last.startswith(".") or last in _NOT_SOURCE


def project_of(disk: Disk, folder: str) -> str | None:
    def is_project(each: str) -> bool:
        manifests = (os.path.join(each, name) for name in _MANIFESTS)
        return not is_catch_all(disk, each) and any(map(disk.is_file, manifests))

    found = (f for f in upwards(folder) if disk.once(("project", f), partial(is_project, f)))
    return next(found, None)


def is_catch_all(disk: Disk, folder: str) -> bool:
    home = disk.real(disk.home.path)
    shallow = os.path.dirname(folder) in (home, os.sep, os.path.join(home, ".local"), "/usr/local")
    return is_within(home, folder) or (shallow and os.path.basename(folder).lower() in _CATCH_ALLS)
