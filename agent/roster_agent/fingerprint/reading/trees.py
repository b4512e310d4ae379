"""The files below a folder, and the digests of those that are code."""

import hashlib
import os
import stat
import time
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from roster_agent.fingerprint.reading.disk import MAX_TEXT_BYTES, Disk, NoCodeError
from roster_agent.host.files.reader import Child, UnreadableError
from roster_inventory.digests import as_committed, is_bytecode, with_unix_shebang
from roster_inventory.digests import total as total
from roster_inventory.digests.selection import select

MAX_FILES = 100_000
MAX_TREE_BYTES = 8 * 2**30
MAX_DEPTH = 64
# A file this large keeps a digest of its own, so that an edit beside it does not rehash it.
_LARGE_BYTES = 2**20

# How a dependency came to differ from its last complete reading.
SHRUNK, EDITED = "shrunk", "edited"
_MARK = 8

Files = dict[str, str]
Stats = Mapping[str, os.stat_result]


class Listing(NamedTuple):
    files: Files
    # Where scheme 1 differs: a file's other digest, or nothing if it left the file out.
    unlike: Files
    settings: list[str]
    written: list[str]

    @property
    def former(self) -> Files:
        return {name: digest for name, digest in (self.files | self.unlike).items() if digest}


class Tree(NamedTuple):
    digest: str
    former: str
    change: str = ""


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


def digests_of(disk: Disk, path: str, size: int, *, checkout: bool) -> list[str]:
    """A file's digest, less what an installer or a checkout does to line endings, then as it is."""

    def read() -> list[str]:
        chunks = disk.chunks(path)
        head = b"".join(chunks) if checkout and size <= MAX_TEXT_BYTES else next(chunks, b"")
        plain = with_unix_shebang(as_committed(head) if checkout else head)
        digests = [hashlib.sha256(each) for each in dict.fromkeys((plain, head))]
        for chunk in chunks:
            for digest in digests:
                digest.update(chunk)
        return [digests[0].hexdigest(), digests[-1].hexdigest()]

    if size <= _LARGE_BYTES:
        return read()
    return disk.cache.remember(f"large:{checkout:d}:{path}", disk.stats(path), read)


def hash_files(disk: Disk, root: str, stats: Stats) -> Files:
    return {
        name: (disk.digest if status.st_size > _LARGE_BYTES else disk.hash)(join(root, name))
        for name, status in stats.items()
    }


def hash_code(
    disk: Disk, root: str, stats: Stats, listed: Collection[str] = (), *, checkout: bool = False
) -> Listing:
    modes = {name: status.st_mode for name, status in stats.items() if not is_bytecode(name)}
    chosen = select(modes, lambda name, size: disk.read(join(root, name), size), listed)
    both = {
        name: digests_of(disk, join(root, name), stats[name].st_size, checkout=checkout)
        for name in {*chosen.code, *chosen.former}
    }
    files = {name: both[name][0] for name in chosen.code}
    former = {name: both[name][1] for name in chosen.former}
    unlike = {name: former.get(name, "") for name in both if former.get(name) != files.get(name)}
    return Listing(files, unlike, chosen.settings, chosen.written)


def own_files(disk: Disk, root: str, stats: Stats, *, checkout: bool = False) -> Listing:
    """The digest of each file of code. Their folders are watched."""
    # Also those that hold only folders: a new `lib/a.js` is loaded before `lib/a/index.js`.
    folders = {name[:at] for name in stats for at, letter in enumerate(name) if letter == "/"}
    disk.watch.update({root}, (join(root, folder) for folder in folders))

    def read() -> Listing:
        return hash_code(disk, root, stats, checkout=checkout)

    return Listing(*disk.cache.remember(f"listing:{checkout:d}:{root}", stats, read))


def read_tree(
    disk: Disk,
    root: str,
    stats: Stats,
    listed: Callable[[], Collection[str]] = tuple,
) -> Tree:
    """One digest for a dependency, which is not watched. Of each file only a mark is kept.

    `listed` gives the files that it is known to have been shipped with.
    """
    key = f"marks:{root}"

    def read() -> list[Any]:
        listing = hash_code(disk, root, stats, shipped := listed())
        marks = {total({name: digest})[:_MARK]: name for name, digest in listing.files.items()}
        *_, kept, since = disk.cache.get(key) or ("", 0)
        known = {kept[at : at + _MARK] for at in range(0, len(kept), _MARK)}
        # An empty file is one that an installer has only just opened.
        novel = any(stats[marks[mark]].st_size for mark in marks.keys() - known)
        digests = [total(listing.files), total(listing.former)]
        lacking = any(name not in stats and not is_bytecode(name) for name in shipped)
        if novel and any(stats[name].st_ctime < since for name in listing.files):
            return [*digests, EDITED, "".join(marks), time.time()]
        if (not novel and known - marks.keys()) or (lacking and known):
            return [*digests, SHRUNK, kept, since]
        return [*digests, SHRUNK if lacking else "", "".join(marks), time.time()]

    tree = Tree(*disk.cache.remember(key, stats, read)[:3])
    # Only a reader of code asks, and every file's status is a lot to hold on to.
    if disk.cache.read_only:
        disk.trees[root] = tree.digest, lambda: hash_code(disk, root, stats, listed()).files
    return tree


def tree_digest(disk: Disk, root: str, skip: Callable[[str], bool] = lambda _: False) -> str:
    """For a launcher's own folder. It has no former digest beside it, so it keeps to scheme 1."""
    stats = walk(disk, root, skip)

    def read() -> str:
        return total(hash_code(disk, root, stats).former)

    return disk.cache.remember(f"tree:{root}", stats, read)


def join(root: str, name: str) -> str:
    return os.path.join(root, name.replace("/", os.sep))
