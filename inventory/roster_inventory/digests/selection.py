"""Which files of a package are code. Only their names, modes and bytes decide, never a lock file
or a cache, so that every package manager's copy gives the same answer."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

from roster_inventory.redaction.patterns import lazy

MAX_TEXT_BYTES = 8 * 2**20
Read = Callable[[str, int], bytes]

_DATA = lazy(
    r"\.(json|jsonl|ndjson|log|log\.\d+|txt|csv|tsv|(db|sqlite3?)(-wal|-shm|-journal)?"
    r"|pid|lock|tmp|bak|swp|cache|png|jpe?g|gif|webp|pdf)$"
    r"|(^|/)\.(ds_store|gitignore|npmignore)$",
    re.IGNORECASE,
)
# What packages ship to read. The other kinds of data are mostly what programs leave behind.
_SHIPPED = lazy(r"\.(json|jsonl|ndjson|txt|csv|tsv)$", re.IGNORECASE)
_SECRET = lazy(
    r"(^|[/\\])(\.env(\.(?![cm]?[jt]s$|py$|pth$)[^/\\]*)?|\.envrc|\.npmrc|\.netrc|\.pypirc"
    r"|id_(rsa|ecdsa|ed25519)|\.?(secrets?|credentials?)(\.sh)?)$|\.(env|key|p12|pfx)$",
    re.IGNORECASE,
)
# Scripts, ELF, PE, Mach-O, WebAssembly and zip archives, whatever their names say.
_PROGRAM_MAGIC = (
    *(b"#!", b"\x7fELF", b"MZ\x90", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"\0asm"),
    b"PK\3\4",
)
_JAVASCRIPT = (".js", ".mjs", ".cjs")
_SCRIPTS = (*_JAVASCRIPT, ".py", ".ts", ".mts", ".cts")
_SHELL = (".sh", ".bash", ".zsh")
_RELATIVE = re.compile(rb"""\.\.?/[^'"`\s]{1,200}+(?=['"`])""")
_LOADER = re.compile(rb"""(?:require\s*\(|import\s*\(?|from)\s*['"`]$""")
_PATH_FIELD = re.compile(rb'"([^"\s]{1,200})"')
_STATEMENT = lazy(r"""[\w\]]\s?\((?:\)|[^\n]{0,200}["'`/.])|module\.exports|^import """, re.M)
_SOURCED = lazy(
    r"""(?:^|[\s;&|(])(?:\.|source|node|python3?|(?:ba|z)?sh) +"""
    r"""(?:["']?\$(?:\([^\n]{0,80}\)|\{[^\n}]{0,80}\}|\w+))?["']?([\w./-]{1,200})""",
    re.MULTILINE,
)
# Past this many names, looking for each in a text costs more than reading all its strings.
_FEW = 50
_NEAR = 4000
_MAX_EXCERPTS = 20


class Selection(NamedTuple):
    code: list[str]
    # What scheme 1 counted.
    former: list[str]
    # Files of secrets that the code reads. They count apart, under a key.
    settings: list[str]
    # Data that the code itself writes.
    written: list[str]


def is_data(name: str) -> bool:
    return _DATA.search(name) is not None and posixpath.basename(name) != "package.json"


def is_shipped_kind(name: str) -> bool:
    return _SHIPPED.search(name) is not None


def is_secret(name: str) -> bool:
    return _SECRET.search(name) is not None


def sourced(script: str) -> list[str]:
    """The paths that a shell script sources, or hands to an interpreter."""
    return _SOURCED.findall(script)


def select(modes: Mapping[str, int], read: Read, listed: Collection[str] = ()) -> Selection:
    """Every file is code but secrets, and data that no code runs or only reads.

    `listed` are files that the package's own manifest says that it shipped.
    """
    inert = {name for name in modes if is_data(name) or is_secret(name)}
    inert = {name for name in inert if not read(name, 4).startswith(_PROGRAM_MAGIC)}
    seen = [name for name in modes if "__pycache__/" not in name]
    if not inert:
        return Selection([*modes], seen, [], [])
    plain = {name for name in inert if not modes[name] & 0o111}
    imported, declared = _imported(modes.keys() - plain, read)
    former = [n for n in seen if n not in plain or (n in imported and not is_secret(n))]

    inert -= {*imported, *listed}
    # Windows has no modes, so only content can make a marked file count.
    inert -= {n for n in inert if (is_secret(n) or n not in plain) and is_program(n, read)}
    roles = _roles(modes.keys() - inert, inert, read) if inert else {}
    written = {name for name in inert if "write" in roles.get(name, ())}
    taken = {name for name in inert - written if "read" in roles.get(name, ()) or name in declared}
    inert -= {name for name in inert if "run" in roles.get(name, ())}
    inert -= {name for name in taken if is_shipped_kind(name)}
    settings = sorted(filter(is_secret, taken & inert))
    return Selection([n for n in modes if n not in inert], former, settings, sorted(written))


def is_program(name: str, read: Read) -> bool:
    """Whether it holds statements, where a secret or data has only values."""
    content = read(name, MAX_TEXT_BYTES)
    if b"\0" in content or name.endswith(".json"):
        return False
    text = re.sub(r"(?m)^[ \t]*+#.*", "", content.decode(errors="replace"))
    return _STATEMENT.search(re.sub(r"""(?m)=\s*("[^"\n]*"|'[^'\n]*')$""", "=", text)) is not None


def _imported(code: Collection[str], read: Read) -> tuple[set[str], set[str]]:
    """What JavaScript imports, as Node runs any suffix, and the JSON that a manifest names."""
    imported, declared = set[str](), set[str]()
    for name in code:
        if name.endswith(_JAVASCRIPT):
            text = read(name, MAX_TEXT_BYTES)
            named = [
                match[0]
                for match in _RELATIVE.finditer(text)
                if _LOADER.search(text[max(match.start() - 16, 0) : match.start()])
            ]
        elif name == "package.json":
            fields = _PATH_FIELD.findall(read(name, MAX_TEXT_BYTES))
            named = [field for field in fields if b".json" not in field]
            declared.update(posixpath.normpath(f.decode(errors="replace")) for f in fields)
        else:
            continue
        for target in named:
            path = posixpath.join(posixpath.dirname(name), target.decode(errors="replace"))
            imported |= {posixpath.normpath(path), posixpath.normpath(path + ".json")}
    return imported, declared


def _roles(code: Collection[str], inert: Collection[str], read: Read) -> dict[str, set[str]]:
    """What the code does with each inert file, which it names by its path or by its folder."""
    from roster_inventory.digests.uses import READ, RUN, WRITE, Source, tail

    files, folders = _by_ending(inert)
    words = {ending.encode(errors="replace") for ending in (*files, *folders) if "/" not in ending}
    roles: dict[str, set[str]] = {}
    carried: dict[str, set[str]] = {}

    def meant(path: str) -> list[str]:
        return files.get(tail(path)) or folders.get(tail(path)) or []

    scripts = [n for n in sorted(code) if n.endswith(_SCRIPTS) and not n.endswith(".d.ts")]
    for name in scripts:
        for text in _excerpts(read(name, MAX_TEXT_BYTES), words):
            source = Source(text)
            for path, found in source.uses(lambda path: bool(meant(path))).items():
                # `require("data")` is a package, and no folder of this one.
                local = tail(path) in files or path.startswith(".")
                for each in meant(path):
                    roles.setdefault(each, set()).update(found if local else found - {RUN})
                    if READ in found and WRITE not in found:
                        carried.setdefault(each, set()).update(source.carriers[path])
    for each in _written_elsewhere(scripts, carried, read):
        roles[each].add(WRITE)
    for name in (name for name in code if name.endswith(_SHELL) or "." not in name[-8:]):
        for path in sourced(read(name, _NEAR * 16).decode(errors="replace")):
            for each in files.get(tail(path), ()):
                roles.setdefault(each, set()).add(RUN)
    return roles


def _written_elsewhere(
    scripts: Collection[str], carried: Mapping[str, set[str]], read: Read
) -> Iterator[str]:
    """One module may define and read a path that another writes. Short names are local ones."""
    from roster_inventory.digests.uses import Source

    shared = {word for names in carried.values() for word in names if word.isupper() or word[8:]}
    for name in scripts if shared else ():
        content = read(name, MAX_TEXT_BYTES)
        for word in sorted(shared)[:_FEW]:
            if any(Source(t).writes_through(word) for t in _excerpts(content, [word.encode()])):
                yield from (each for each, names in carried.items() if word in names)


def _by_ending(names: Collection[str]) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """The files by each ending of their paths, and those of a shipped kind by their folders'."""
    files: dict[str, list[str]] = {}
    folders: dict[str, list[str]] = {}
    for name in names:
        parts = name.split("/")
        for start in range(len(parts)):
            files.setdefault("/".join(parts[start:]), []).append(name)
            if is_shipped_kind(name) and parts[start:-1]:
                folders.setdefault("/".join(parts[start:-1]), []).append(name)
    return files, folders


def _excerpts(content: bytes, words: Collection[bytes]) -> Iterator[str]:
    """The text, if it may spell one of the words. Of a large bundle, only the parts that do."""
    if len(words) > _FEW:
        yield content.decode(errors="replace")
        return
    present = [word for word in words if word in content]
    if present and len(content) <= _NEAR * _MAX_EXCERPTS:
        yield content.decode(errors="replace")
        return
    for word in present:
        ending = re.escape(word) + (rb"""/?['"`]""" if word.islower() else b"")
        for _, match in zip(range(_MAX_EXCERPTS), re.finditer(ending, content), strict=False):
            start = max(match.start() - _NEAR, 0)
            start = content.find(b"\n", start, match.start()) + 1 or start
            yield content[start : match.end() + 4 * _NEAR].decode(errors="replace")
