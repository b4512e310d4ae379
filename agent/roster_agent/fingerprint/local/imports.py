"""The local files that a source file loads, found by reading its text.

A pattern can match inside a comment or a string. That errs towards counting a file.
"""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from roster_agent.fingerprint.reading import trees
from roster_agent.fingerprint.reading.disk import Disk, table, upwards, word
from roster_inventory.redaction.patterns import lazy

JAVASCRIPT = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
PYTHON = (".py", ".pyw")
# Stands for a name that is only worked out at run time.
COMPUTED = "*"

_MODULE_SUFFIX = lazy(r"(\.[\w-]+)?\.(so|pyd)$|\.pyc?$")
_JS_IMPORT = lazy(
    r"""(?<!\w)(?:from|(?:import|require)(?:\.resolve)?\s{0,9}\(?)\s{0,40}['"`]([^'"`\n]{1,300})"""
)
_JS_COMPUTED = lazy(
    r"""(?<![.\w])(?:import|require)\((?!\s{0,40}['"`][^'"`$\n]{1,300}['"`]\s{0,40}[,)])"""
    r"""|from ['"](?:[@~]/|#)"""
)
_PY_IMPORT = lazy(
    r"(?:^|[;:])[ \t]{0,200}(?:from[ \t]+([\w.]{1,200})[ \t]+)?import[ \t]{0,20}"
    r"(\([^()]{0,5000}\)|(?:[^\n;\\]|\\\n){1,1000})",
    re.MULTILINE,
)
_PY_COMPUTED = lazy(
    r"import_module\(|__import__\(|spec_from_file_location|pkgutil\.|runpy\.|sys\.path\.(insert|append)"
)
_PATH = lazy(r"[\w./~-]{1,300}")
SOURCE = (
    *JAVASCRIPT,
    *PYTHON,
    ".sh",
    ".bash",
    ".ps1",
    ".cmd",
    ".bat",
    ".rb",
    ".php",
    ".pl",
    ".jar",
)


class Scanned(NamedTuple):
    """What one file's bytes say. It is cached, so it holds no word that could be a secret."""

    language: str
    imports: list[str]
    # The other paths that it spells out, each with what it does with it.
    paths: dict[str, str]
    # As git committed it, and as it lies here.
    digest: str
    former: str


def scanned(disk: Disk, path: str) -> Scanned:
    def read() -> Scanned:
        return Scanned(*disk.cache.remember(f"scanned:{path}", stats, lambda: _scan(disk, path)))

    stats = disk.stats(path)
    return disk.once(("scanned", path), read)


def language(disk: Disk, path: str) -> str:
    if path.endswith(JAVASCRIPT + PYTHON):
        return "python" if path.endswith(PYTHON) else "javascript"
    return disk.cache.remember(f"language:{path}", disk.stats(path), lambda: _sniffed(disk, path))


def _sniffed(disk: Disk, path: str) -> str:
    head = disk.read(path, 200)
    first_line = head.partition(b"\n")[0] if head.startswith(b"#!") else b""
    if re.search(rb"python|\buv\b", first_line):
        return "python"
    if re.search(rb"node|bun|deno|tsx", first_line):
        return "javascript"
    return "binary" if b"\0" in head else "other"


def imported(disk: Disk, path: str, roots: Sequence[str]) -> tuple[list[str], list[str], bool]:
    """The files that `path` loads, the packages that it names, and whether it computes any."""
    kind, named, *_ = scanned(disk, path)
    folder = os.path.dirname(path)
    names = [name for name in named if name != COMPUTED]
    packages = []
    if kind == "python":
        files = [file for name in names for file in _python_import(disk, name, folder, roots)]
    elif kind == "javascript":
        local = [name for name in names if name.startswith((".", "/"))]
        files = [
            file for name in local for file in javascript_file(disk, os.path.join(folder, name))
        ]
        packages = ["/".join(n.split("/")[: 1 + n.startswith("@")]) for n in {*names} - {*local}]
    else:
        files = [file for name in names for file in mentioned(disk, name, folder)]
    return files, packages, COMPUTED in named


def _scan(disk: Disk, path: str) -> list[Any]:
    from roster_agent.fingerprint.local.spelt import paths_in

    kind = language(disk, path)
    text = "" if kind == "binary" else disk.text(path)
    if kind == "javascript":
        # A URL can hold a credential, and names are kept in the cache.
        names = {name for name in _JS_IMPORT.findall(text) if re.fullmatch(r"[\w@./-]+", name)}
        computed = _JS_COMPUTED.search(text)
    elif kind == "python":
        names, computed = set(_python_names(text)), _PY_COMPUTED.search(text)
    else:
        names, computed = {name for name in _PATH.findall(text) if name.endswith(SOURCE)}, None
    size = max((status.st_size for status in disk.stats(path).values()), default=0)
    return [
        kind,
        sorted(names | ({COMPUTED} if computed else set())),
        paths_in(disk, os.path.dirname(path), kind, text),
        *trees.digests_of(disk, path, size, checkout=True),
    ]


def _python_names(text: str) -> Iterator[str]:
    for package, listed in _PY_IMPORT.findall(text):
        joint = "" if package.endswith(".") or not package else "."
        for item in re.sub(r"#.*", "", listed).split(","):
            name = re.match(r"[\s(\\]*([\w.]*)", item)
            yield f"{package}{joint}{name[1] if name else ''}"


def _python_import(disk: Disk, name: str, folder: str, roots: Sequence[str]) -> list[str]:
    dots = len(name) - len(name.lstrip("."))
    if not dots:
        return python_module(disk, name, roots)
    package = os.path.normpath(os.path.join(folder, *[".."] * (dots - 1)))
    return [*_named(disk, package, "__init__"), *python_module(disk, name[dots:], [package])]


def python_module(disk: Disk, name: str, roots: Sequence[str]) -> list[str]:
    """The files that importing a dotted name runs, outermost first."""
    for folder in roots:
        disk.spend(folder)
        files = []
        for part in filter(None, name.split(".")):
            files += _named(disk, folder, part)
            if part not in disk.names(folder):
                break
            folder = os.path.join(folder, part)
            files += _named(disk, folder, "__init__")
        if files:
            return files
    return []


def _named(disk: Disk, folder: str, module: str) -> list[str]:
    def index() -> dict[str, list[str]]:
        modules: dict[str, list[str]] = {}
        for name in disk.names(folder):
            if module_name(name) != name:
                modules.setdefault(module_name(name), []).append(os.path.join(folder, name))
        return modules

    return list(filter(disk.is_file, disk.once(("modules", folder), index).get(module, ())))


def javascript_file(disk: Disk, path: str) -> list[str]:
    """The file that a relative import means, as a list of one or none."""
    disk.spend(path)
    path = os.path.normpath(path)
    # TypeScript imports `./a.js` to mean `a.ts`.
    stem = re.sub(r"\.[cm]?jsx?$", "", path)
    spellings = [path, *(stem + suffix for suffix in (*JAVASCRIPT, ".node"))]
    if disk.is_folder(path):
        main = word(disk.json(os.path.join(path, "package.json")).get("main")) or "index"
        for start in (os.path.join(path, main), os.path.join(path, "index")):
            spellings += [os.path.normpath(start + suffix) for suffix in ("", *JAVASCRIPT)]
    return next(([each] for each in spellings if disk.is_file(each)), [])


def package_entry(disk: Disk, folder: str) -> list[str]:
    """What starting a folder as a package runs: its command, else its main file."""
    named = disk.json(os.path.join(folder, "package.json")).get("bin")
    commands = filter(None, map(word, [named, *table(named).values()]))
    files = [
        file for each in commands for file in javascript_file(disk, os.path.join(folder, each))
    ]
    return files or javascript_file(disk, folder)


def mentioned(disk: Disk, name: str, folder: str) -> list[str]:
    """A shell script names files by paths that start with a variable, which is dropped."""
    disk.spend(folder)
    tail = name.partition("/")[2]
    bases = [*list(upwards(folder))[:2], disk.home.path]
    places = [os.path.join(folder, name), *(os.path.join(base, tail) for base in bases if tail)]
    return next(([os.path.normpath(each)] for each in places if disk.is_file(each)), [])


def module_name(file_name: str) -> str:
    return _MODULE_SUFFIX.sub("", file_name)
