"""Catching a `.pyc` that was swapped while its source stayed the same.

Python trusts a `.pyc` whose header matches its source. An honest one uses only names that its
source spells out, and one interpreter always compiles one source to the same code, so the code is
remembered when first seen. Python's own `marshal` and `compile` are unsafe on hostile bytes, and
neither is used.
"""

import hashlib
import json
import re
import struct
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

from roster_agent.fingerprint.reading import trees
from roster_agent.fingerprint.reading.cache import is_settled
from roster_agent.fingerprint.reading.disk import MAX_TEXT_BYTES, Disk
from roster_agent.fingerprint.reading.trees import Files, Stats

_CACHED = re.compile(r"(.*)__pycache__/([^/.]+)\.cpython-3(\d\d?)(\.opt-\d)?\.pyc")
# The layout below is that of CPython 3.10 to 3.14.
_KNOWN_MINORS = range(10, 15)
_HEADER_BYTES = 16
_REFERENCED = 0x80
_WORD = re.compile(rb"[A-Za-z_\x80-\xff][\w\x80-\xff]*")
# Words that the compiler itself puts in strings.
_COMPILERS = frozenset(
    b"locals lambda genexpr listcomp dictcomp setcomp module generic parameters format return "
    b"defaults kwdefaults type params base name qualname annotate class classdict".split()
)
_FOLDED = re.compile(rb"""\\[xuUN0-7]|['"][ )]{0,9}\*|\*[ (]{0,9}['"]""")
_JOINT = re.compile(
    rb"""\\[\s\S]|['"][\s\\+]{0,200}+(?:#[^\n]{0,200}+\s{0,200}+){0,9}+[rbfuRBFU]{0,2}['"]"""
)
_MAX_ODD_WORDS = 2000
# Strings and bytes, by their tag: what they are digested as, and the bytes that give their size.
_SIZED = {
    ord(kind): (b"s" if kind == "s" else b"u", 1 if kind in "zZ" else 4) for kind in "sutaAzZ"
}
_REFERENCE = ord("r")
_FIXED_SIZES = {"N": 0, "F": 0, "T": 0, "S": 0, ".": 0, "i": 4, "g": 8, "y": 16}


def compiler_of(disk: Disk, python: str | None) -> str:
    return disk.digest(disk.real(python))[:16] if python and disk.is_file(python) else ""


def cached_beside(disk: Disk, root: str, sources: Collection[str]) -> Iterator[str]:
    """The names of the bytecode files that lie beside these sources."""
    for folder in {name[: name.rfind("/") + 1] for name in sources if name.endswith(".py")}:
        cache = trees.join(root, f"{folder}__pycache__")
        if disk.is_folder(cache):
            disk.watch.add(cache)
            yield from (f"{folder}__pycache__/{name}" for name in disk.names(cache))


def swapped_bytecode(
    disk: Disk, compiler: str, root: str, names: Collection[str], sources: Files
) -> Files:
    """The `.pyc` files that Python would load, and that their sources did not give."""
    swapped = {}
    for name, source, minor, level in _paired(names, sources):
        paths = trees.join(root, name), trees.join(root, source)
        stats = disk.stats(*paths)
        read = partial(_loadable, disk, *paths, minor)
        if len(stats) == 2 and (loadable := disk.cache.remember(f"pyc:{paths[0]}", stats, read)):
            code, plausible = loadable
            key = f"bytecode:{sources[source][:24]}:{compiler}:{minor}{level}"
            if plausible and disk.cache.get(key) is None:
                disk.cache.put(key, code)
            if disk.cache.get(key) != code:
                swapped[name] = code
    return swapped


def swapped_in_dependency(disk: Disk, compiler: str, root: str, top: str, stats: Stats) -> Files:
    """The same, for thousands of files: what is remembered of them is unpacked only on a change."""
    key, cached = f"compiled:{root}:{top}", [n for n in stats if n.endswith(".pyc")]
    if not cached:
        return {}
    memory = f"{key}:memory"
    # Asking for it keeps it from expiring.
    packed = disk.cache.get(memory) or "{}"

    def read() -> Files:
        # By name: the two files' stamp, the source and compiler, the honest code and today's.
        rows: dict[str, list[str]] = json.loads(packed)
        pairs = list(_paired(cached, stats))
        try:
            for name, source, minor, _ in pairs:
                pair = {each: stats[each] for each in (name, source)}
                stamp = disk.cache.stamp(pair)[:12] if all(map(is_settled, pair.values())) else ""
                last, origin, honest, _ = rows.get(name) or ("", "", "", "")
                if stamp and stamp == last:
                    continue
                paths = trees.join(root, name), trees.join(root, source)
                code, plausible = _loadable(disk, *paths, minor) or ("", False)
                now = disk.hash(paths[1])[:12] + compiler[:4]
                honest = (honest if origin == now else "") or (code[:24] if plausible else "")
                rows[name] = [stamp, now, honest, "" if code[:24] == honest else code]
        finally:
            # A scan that runs out of time leaves the rest to the next.
            disk.cache.put(memory, json.dumps(rows, separators=(",", ":")))
        return {name: rows[name][3] for name, *_ in pairs if rows[name][3]}

    return disk.cache.remember(key, stats, read)


def _paired(
    names: Collection[str], sources: Collection[str]
) -> Iterator[tuple[str, str, int, str]]:
    """Each `.pyc` with its source, Python's minor version and the level of optimising."""
    for match in filter(None, map(_CACHED.fullmatch, names)):
        source = f"{match[1]}{match[2]}.py"
        if source in sources and int(match[3]) in _KNOWN_MINORS:
            yield match[0], source, int(match[3]), match[4] or ""


def _loadable(disk: Disk, path: str, source: str, minor: int) -> list[Any] | None:
    """If Python would load the code: its digest, and whether its source could have given it."""
    data, status = disk.read(path), disk.stat(source)
    if not status or len(data) <= _HEADER_BYTES:
        return None
    header = struct.pack("<III", 0, int(status.st_mtime) % 2**32, status.st_size % 2**32)
    by_hash = data[4:5] in (b"\1", b"\3")
    if not by_hash and data[4:_HEADER_BYTES] != header:
        return None
    if len(data) == MAX_TEXT_BYTES:
        # Too large to take apart, which only a large source explains.
        return [disk.hash(path), status.st_size > MAX_TEXT_BYTES // 4]
    code = _Marshalled(data, minor)
    try:
        digest = code.values(1)[0].hex()
    except (ValueError, LookupError, RecursionError):
        return [hashlib.sha256(data).hexdigest(), False]
    text = disk.read(source)
    spelt = set(_WORD.findall(text))
    named = all(map(_is_implied, code.names() - spelt))
    return [digest, named and _could_say(text, code.words() - spelt)]


def _could_say(source: bytes, words: Collection[bytes]) -> bool:
    """Whether the words of its strings are the source's, once escapes and joints are undone."""
    # The compiler folds what is repeated, or given by number.
    if len(words) > _MAX_ODD_WORDS:
        return b"\\" in source
    odd = [word for word in words if word not in _COMPILERS and word not in source]
    if not odd or _FOLDED.search(source):
        return True
    unescaped = _JOINT.sub(b"", source)
    return all(word in unescaped for word in odd)


def _is_implied(word: bytes) -> bool:
    """The compiler adds dunder names, mangles private ones and normalises Unicode."""
    return not word.isascii() or (b"__" in word and word not in (b"__import__", b"__builtins__"))


class _Marshalled:
    """Digests marshal's format, less what varies between honest runs: paths, sharing, order."""

    def __init__(self, data: bytes, minor: int) -> None:
        self._data, self._minor, self._at = data, minor, _HEADER_BYTES
        self._shared: list[bytes] = []
        self._contents: dict[bytes, bytes] = {}
        self._name_tables: set[bytes] = set()
        self._paths: set[bytes] = set()

    def names(self) -> set[bytes]:
        """The globals, attributes and modules that the code which was read refers to."""
        tables = (self._contents.get(table, b"") for table in self._name_tables)
        members = {table[at : at + 32] for table in tables for at in range(1, len(table), 32)}
        texts = (self._contents.get(each, b"")[1:] for each in members)
        return set(_WORD.findall(b" ".join(texts)))

    def words(self) -> set[bytes]:
        """The plain words in its strings. File names are left out, as they hold this home's."""
        texts = (t[1:] for d, t in self._contents.items() if t[:1] == b"u" and d not in self._paths)
        return set(
            re.findall(rb"(?<![\w\x80-\xff])[A-Za-z]{4,}(?![\w\x80-\xff])", b" ".join(texts))
        )

    def values(self, count: int) -> list[bytes]:
        """Most of the million in an environment are strings or references, which take no call."""
        data, at, shared, digests = self._data, self._at, self._shared, []
        for _ in range(count):
            tag = data[at]
            kind = tag & ~_REFERENCED
            if kind == _REFERENCE:
                digests.append(shared[int.from_bytes(data[at + 1 : at + 5], "little")])
                at += 5
                continue
            slot = len(shared)
            if tag & _REFERENCED:
                shared.append(b"")
            if kind in _SIZED:
                label, width = _SIZED[kind]
                start = at + 1 + width
                at = start + int.from_bytes(data[at + 1 : start], "little")
                content = label + data[start:at]
            else:
                self._at = at + 1
                content, at = self._content(chr(kind)), self._at
            digest = hashlib.sha256(content).digest()
            self._contents[digest] = content
            if tag & _REFERENCED:
                shared[slot] = digest
            digests.append(digest)
        if at > len(data):
            raise ValueError("cut short")
        self._at = at
        return digests

    def _content(self, kind: str) -> bytes:
        if kind in _FIXED_SIZES:
            return kind.encode() + self._take(_FIXED_SIZES[kind])
        if kind in "()":
            return b"(" + b"".join(self.values(self._number(1 if kind == ")" else 4)))
        if kind == "l":
            size = self._take(4)
            return b"l" + size + self._take(2 * abs(int.from_bytes(size, "little", signed=True)))
        if kind == ">":
            return b">" + b"".join(sorted(self.values(self._number(4))))
        if kind == ":":
            return b":" + b"".join(self.values(3))
        if kind == "c":
            return b"c" + self._code()
        raise ValueError(kind)

    def _code(self) -> bytes:
        old = self._minor == 10
        counts, body = self._take(24 if old else 20), self.values(6 if old else 5)
        self._name_tables.add(body[2])
        file_name, *names = self.values(2 if old else 3)
        self._paths.add(file_name)
        return b"".join([counts, *body, *names, self._take(4), *self.values(1 if old else 2)])

    def _number(self, size: int) -> int:
        return int.from_bytes(self._take(size), "little")

    def _take(self, size: int) -> bytes:
        self._at += size
        if self._at > len(self._data):
            raise ValueError("cut short")
        return self._data[self._at - size : self._at]
