"""Which files the entry points lead to, through imports, in a package and its dependencies."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from glob import escape
from typing import Any

from roster_audit.code.flow.values import HOLE
from roster_audit.code.results import Result, form_of

Files = Mapping[str, Result]
# A package, by its position in the build, and a path in it.
Place = tuple[int, str]

_CODE = ("javascript", "typescript", "tsx", "python")
_ENDINGS = ("", ".js", ".json", ".node", ".mjs", ".cjs", ".ts", ".tsx", "/index.js", "/index.ts")
# Where an installer or the interpreter acts on a file by its place alone.
_TOP = r"(?:[^/]+\.data/(?:pure|plat)lib/)?"
_MANIFEST = re.compile(
    r"package\.json|npm-shrinkwrap\.json|binding\.gyp|pyproject\.toml|requirements\.txt"
    rf"|[^/]+\.dist-info/(?:METADATA|entry_points\.txt)|{_TOP}[^/]+\.pth"
)
START_UP = re.compile(rf"{_TOP}((?:site|user)customize)(?:/__init__)?\.py")
_MODULE = re.compile(rf"(?:{_TOP}|src/)([\w/-]+?)(?:/__init__)?\.(?:pyc?|(?:[\w-]+\.)?(?:so|pyd))")
_STARTABLE = re.compile(r"(?:src/)?[^/]+/__main__\.py|[^/]+\.data/scripts/.*")
_NO_START = re.compile(r"(?:^|[/_.])(?:tests?|specs?|examples?|docs?|fixtures|conftest)[/_.]")
# Patterns cost a pass over a package's files each.
_MAX_PATTERNS = 500


def manifest_of(files: Files) -> dict[str, Any]:
    merged: dict[str, Any] = {"starts": [], "hooks": []}
    for path in sorted(filter(_MANIFEST.fullmatch, files)):
        for key, value in files[path].get("manifest", {}).items():
            merged[key] = (
                merged[key] + value if key in ("starts", "hooks") else merged.get(key) or value
            )
    return merged


class Loader:
    """The first package is the server's own."""

    def __init__(self, packages: Sequence[tuple[str, Files]]) -> None:
        self._files = [files for _, files in packages]
        self._manifests = [manifest_of(files) for files in self._files]
        self._by_name: dict[str, list[int]] = defaultdict(list)
        self._modules: dict[str, list[Place]] = defaultdict(list)
        self._by_base: dict[tuple[int, str], list[str]] = defaultdict(list)
        self._patterns = [_MAX_PATTERNS] * len(packages)
        for index, (name, files) in enumerate(packages):
            self._by_name[name].append(index)
            for path in files:
                self._by_base[index, posixpath.basename(path)].append(path)
                for module in _module_names(path):
                    self._modules[module].append((index, path))

    def loaded(self, entries: Iterable[str]) -> set[Place]:
        found = self._starts({(0, path) for path in entries if path in self._files[0]})
        for index, files in enumerate(self._files):
            found |= {(index, p) for p in files if _MANIFEST.fullmatch(p) or START_UP.fullmatch(p)}
            found |= {
                one for hook in self._manifests[index]["hooks"] for one in self._file(index, hook)
            }
        queue = list(found)
        for index, path in queue:
            for wanted in self._files[index][path].get("imports", ()):
                fresh = set(self._resolve(index, path, wanted)) - found
                found |= fresh
                queue += fresh
        return found

    def _starts(self, found: set[Place]) -> set[Place]:
        files, manifest = self._files[0], self._manifests[0]
        exported = [path for paths in manifest.get("exports", {}).values() for path in paths]
        for start in filter(None, [*manifest["starts"], manifest.get("main"), *exported]):
            found |= {*self._file(0, start.replace("*", HOLE)), *self._module(start)}
        code = [path for path in files if form_of(path) in _CODE]
        if any(index == 0 and form_of(path) != "package.json" for index, path in found):
            return found | {(0, path) for path in files if _STARTABLE.fullmatch(path)}
        # With no entry point to go by, any file may be one. Tests count if another loads them.
        return {(0, path) for path in [p for p in code if not _NO_START.search(p)] or code}

    def _resolve(self, index: int, path: str, wanted: str) -> Iterable[Place]:
        folder = posixpath.dirname(path)
        if wanted.startswith("file:"):
            return self._named_file(index, wanted.removeprefix("file:"))
        if form_of(path) in ("python", "pth"):
            return self._python(index, folder, wanted)
        if wanted.startswith((".", "/", HOLE)):
            beside = self._file(index, posixpath.join(folder, wanted.lstrip(f"/{HOLE}")))
            return beside or self._named_file(index, wanted)
        if wanted.startswith("#"):
            return self._exported(index, wanted)
        name = "/".join(wanted.split("/")[: 1 + wanted.startswith("@")])
        if vendored := self._file(index, f"node_modules/{wanted}"):
            return vendored + self._file(index, f"node_modules/{name}/{HOLE}")
        inside = "." + wanted.removeprefix(name)
        found = [one for at in self._by_name.get(name, ()) for one in self._exported(at, inside)]
        # A script without a suffix may be Python, and TypeScript has aliases such as `@/tools`.
        if not found and form_of(path) == "other":
            return self._python(index, folder, wanted)
        return found or self._file(index, re.sub(r"^[@~]/", "src/", wanted))

    def _named_file(self, index: int, name: str) -> list[Place]:
        """A file that a string names, as for a worker or a child process."""
        paths = self._by_base.get((index, posixpath.basename(name)), [])
        tail = re.sub(rf"^.*(?:{HOLE}|\./)/?", "", name)
        usable = (path for path in paths if index == 0 or form_of(path) == "javascript")
        return [(index, path) for path in usable if path.endswith(tail)]

    def _exported(self, index: int, inside: str) -> list[Place]:
        manifest = self._manifests[index]
        exports = manifest.get("exports", {})
        targets = list(exports.get(inside, ()))
        for key, paths in exports.items() if not targets else ():
            before, star, after = key.partition("*")
            if star and inside.startswith(before) and inside.endswith(after):
                middle = inside.removeprefix(before).removesuffix(after)
                targets += [path.replace("*", middle) for path in paths]
        targets = targets or [manifest.get("main") or "index" if inside == "." else inside]
        return [one for target in targets for one in self._file(index, target)]

    def _file(self, index: int, path: str) -> list[Place]:
        files, path = self._files[index], posixpath.normpath(path)
        if HOLE in path:
            code = (one for one in self._matching(index, files, path) if form_of(one) in _CODE)
            return [(index, one) for one in code]
        main = files.get(f"{path}/package.json", {}).get("manifest", {}).get("main")
        tried = [path + ending for ending in _ENDINGS]
        tried += [re.sub(r"\.([cm]?)js$", r".\1ts", path), f"{path}/{main}", f"{path}/{main}.js"]
        return [(index, one) for one in map(posixpath.normpath, tried) if one in files][:1]

    def _matching(self, index: int, names: Iterable[str], pattern: str) -> list[str]:
        self._patterns[index] -= 1
        if self._patterns[index] < 0:
            return list(names) if self._patterns[index] == -1 else []
        return [name for name in names if fnmatchcase(name, escape(pattern).replace(HOLE, "*"))]

    def _python(self, index: int, folder: str, wanted: str) -> Iterator[Place]:
        name = wanted.lstrip(".")
        package = [part for part in folder.split("/") if part]
        if dots := len(wanted) - len(name):
            names = [".".join(filter(None, [*package[: max(len(package) - dots + 1, 0)], name]))]
        else:
            # A script's own folder is on the path.
            is_script = index == 0 and f"{folder}/__init__.py" not in self._files[0]
            names = [name, *[".".join([*package, name])] * is_script]
        for one in names:
            if HOLE not in one:
                yield from self._module(one)
            elif index == 0 or not one.startswith(HOLE):
                for match in self._matching(index, self._modules, one):
                    yield from (place for place in self._module(match) if place[0] == index)

    def _module(self, name: str) -> Iterator[Place]:
        """Importing `a.b` runs `a` first."""
        steps = name.split(".")[:30]
        for end in range(len(steps)):
            yield from self._modules.get(".".join(steps[: end + 1]), ())


def _module_names(path: str) -> set[str]:
    if "__pycache__" in path or not (found := _MODULE.fullmatch(path)):
        return set()
    name = found[1].replace("/", ".")
    return {name, name.removeprefix("src.")}
