"""Which files of a package are code, and one digest for them all."""

import hashlib
import os
import posixpath
import re
import stat
from collections.abc import Callable, Collection, Mapping

from roster_agent.fingerprint.reading.disk import MAX_TEXT_BYTES, Disk, NoCodeError
from roster_agent.host.files.reader import Child, UnreadableError
from roster_inventory.redaction.patterns import lazy

MAX_FILES = 100_000
MAX_TREE_BYTES = 8 * 2**30
MAX_DEPTH = 64
# A file this large keeps a digest of its own, so that an edit beside it does not rehash it.
_LARGE_BYTES = 2**20

_DATA = lazy(
    r"\.(json|jsonl|ndjson|log|log\.\d+|txt|csv|tsv|(db|sqlite3?)(-wal|-shm|-journal)?"
    r"|pid|lock|tmp|bak|swp|cache|png|jpe?g|gif|webp|pdf)$"
    r"|(^|/)\.(ds_store|gitignore|npmignore)$",
    re.IGNORECASE,
)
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
_RELATIVE = re.compile(rb"""\.\.?/[^'"`\s]{1,200}+(?=['"`])""")
_LOADER = re.compile(rb"""(?:require\s*\(|import\s*\(?|from)\s*['"`]$""")
_PATH_FIELD = re.compile(rb'"([^"\s]{1,200})"')

Files = dict[str, str]


def is_data(name: str) -> bool:
    return _DATA.search(name) is not None and posixpath.basename(name) != "package.json"


def is_secret(name: str) -> bool:
    return _SECRET.search(name) is not None


def total(files: Mapping[str, str]) -> str:
    """A digest of names and contents alone, so that it is the same wherever the files lie."""
    listing = "".join(f"{digest}  {name}\0" for name, digest in sorted(files.items()))
    return hashlib.sha256(listing.encode("utf-8", "surrogatepass")).hexdigest()


def walk(
    disk: Disk, root: str, skip: Callable[[str], bool] = lambda _: False
) -> dict[str, os.stat_result]:
    """Every regular file below `root`, by POSIX path. Links are followed, as a loader would."""
    found: dict[str, os.stat_result] = {}
    followed = {disk.real(root)}
    pending, seen = [(root, "")], 0
    while pending:
        folder, prefix = pending.pop()
        entries = disk.entries(folder)
        seen += len(entries)
        if seen > MAX_FILES or prefix.count("/") > MAX_DEPTH:
            raise NoCodeError(root, f"over the limit of {MAX_FILES} files or {MAX_DEPTH} levels")
        for entry in entries:
            name = prefix + entry.name
            if skip(name):
                continue
            if entry.is_dir(follow_symlinks=False):
                pending.append((entry.path, name + "/"))
            elif status := _status(disk, entry):
                if stat.S_ISREG(status.st_mode):
                    found[name] = status
                elif stat.S_ISDIR(status.st_mode) and disk.real(entry.path) not in followed:
                    followed.add(disk.real(entry.path))
                    pending.append((entry.path, name + "/"))
    if sum(status.st_size for status in found.values()) > MAX_TREE_BYTES:
        raise NoCodeError(root, f"over the limit of {MAX_TREE_BYTES >> 30} GiB")
    return found


def _status(disk: Disk, entry: Child) -> os.stat_result | None:
    if entry.is_symlink():
        return disk.stat(entry.path)
    try:
        return entry.stat(follow_symlinks=False)
    except FileNotFoundError:
        return None
    except UnreadableError as error:
        raise NoCodeError(entry.path, error.reason) from None


def select_code(modes: Mapping[str, int], read: Callable[[str, int], bytes]) -> list[str]:
    """Leave out secrets, and data files that nothing marks or loads as code."""
    inert = {n for n, mode in modes.items() if not mode & 0o111 and (is_data(n) or is_secret(n))}
    inert = {name for name in inert if not read(name, 4).startswith(_PROGRAM_MAGIC)}
    if inert:
        loaded = _loaded(modes.keys() - inert, read)
        inert -= {name for name in loaded if not is_secret(name)}
    return [name for name in modes if name not in inert]


def _loaded(code: Collection[str], read: Callable[[str, int], bytes]) -> set[str]:
    """The files that JavaScript imports or a manifest names. Node runs any suffix as code."""
    loaded = set()
    for name in code:
        if name.endswith((".js", ".mjs", ".cjs")):
            text = read(name, MAX_TEXT_BYTES)
            named = [
                match[0]
                for match in _RELATIVE.finditer(text)
                if _LOADER.search(text[max(match.start() - 16, 0) : match.start()])
            ]
        elif name == "package.json":
            named = [
                n for n in _PATH_FIELD.findall(read(name, MAX_TEXT_BYTES)) if b".json" not in n
            ]
        else:
            continue
        for target in named:
            path = posixpath.join(posixpath.dirname(name), target.decode(errors="replace"))
            loaded |= {posixpath.normpath(path), posixpath.normpath(path + ".json")}
    return loaded


def hash_files(disk: Disk, root: str, stats: Mapping[str, os.stat_result]) -> Files:
    return {
        name: (disk.digest if status.st_size > _LARGE_BYTES else disk.hash)(join(root, name))
        for name, status in stats.items()
    }


def hash_code(disk: Disk, root: str, stats: Mapping[str, os.stat_result]) -> Files:
    modes = {name: status.st_mode for name, status in stats.items()}
    code = select_code(modes, lambda name, size: disk.read(join(root, name), size))
    return hash_files(disk, root, {name: stats[name] for name in code})


def own_files(disk: Disk, root: str, stats: Mapping[str, os.stat_result]) -> Files:
    """The digest of each file of code. Their folders are watched."""
    disk.watch.update({root}, (os.path.dirname(join(root, name)) for name in stats))
    return dict(disk.cache.remember(f"own:{root}", stats, lambda: hash_code(disk, root, stats)))


def tree_digest(disk: Disk, root: str, skip: Callable[[str], bool] = lambda _: False) -> str:
    """One digest for a dependency, which is neither watched nor remembered file by file."""
    stats = walk(disk, root, skip)
    digest = disk.cache.remember(f"tree:{root}", stats, lambda: total(hash_code(disk, root, stats)))
    disk.trees[root] = digest, lambda: hash_code(disk, root, walk(disk, root, skip))
    return digest


def join(root: str, name: str) -> str:
    return os.path.join(root, name.replace("/", os.sep))
