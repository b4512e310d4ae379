"""`yarn dlx` deletes its project at exit. Only the package's zip stays, in Yarn's cache."""

import hashlib
import os
import re
import zipfile
import zlib
from dataclasses import replace

from roster_agent.fingerprint.npm.ranges import fits
from roster_agent.fingerprint.programs.search import by_version
from roster_agent.fingerprint.reading import trees
from roster_agent.fingerprint.reading.disk import HALF_INSTALLED, Disk, NoCodeError
from roster_agent.fingerprint.start import Found, Start, differing, listed
from roster_inventory.digests import is_bytecode, with_unix_shebang
from roster_inventory.digests.selection import select

MAX_ZIP_BYTES = 256 * 2**20


def cached_zip(start: Start) -> Found:
    disk, package = start.disk, start.plan.packages[0]
    caches = start.folders(
        start.below("YARN_GLOBAL_FOLDER", "cache"),
        *("~/.yarn/berry/cache", "~/AppData/Local/Yarn/Berry/cache"),
    )
    prefix = f"{package.name.replace('/', '-')}-npm-"
    versions = {
        path: match[1]
        for cache in caches
        for path in disk.children(cache, prefix)
        if (match := re.search(r"-npm-(\d.*?)-[0-9a-f]{10}-\w+\.zip$", os.path.basename(path)))
        and fits(match[1], package.requested)
    }
    if not versions:
        raise disk.absent(caches[0])
    path, *others = sorted(versions, key=lambda each: by_version(versions[each]), reverse=True)
    disk.watch.add(os.path.dirname(path))
    prefix = f"node_modules/{package.name}/"
    files, unlike = disk.cache.remember(
        f"zipped:{path}", disk.stats(path), lambda: _files(disk, path, prefix)
    )
    found = listed(
        trees.Listing(files, unlike, [], []),
        "",
        kind="package",
        path=path,
        version=versions[path],
        confidence="exact" if start.plan.pin == "pinned" and not others else "inferred",
        alternatives=tuple(others),
    )
    return replace(found, interpreter="node")


def _files(disk: Disk, path: str, prefix: str) -> list[trees.Files]:
    try:
        with disk.open(path, MAX_ZIP_BYTES) as file, zipfile.ZipFile(file) as archive:
            members = {
                name: member
                for member in archive.infolist()
                if not member.is_dir()
                and not (name := member.filename.removeprefix(prefix)).startswith("node_modules/")
                and not is_bytecode(name)
            }
            size = sum(member.file_size for member in members.values())
            # Python inflates the other methods without bound.
            methods = {member.compress_type for member in members.values()}
            usual = methods <= {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}
            if len(members) > trees.MAX_FILES or size > MAX_ZIP_BYTES or not usual:
                raise NoCodeError(path, f"over the limit of {MAX_ZIP_BYTES >> 20} MiB unpacked")

            def read(name: str, size: int) -> bytes:
                disk.spend(path)
                with archive.open(members[name]) as content:
                    return content.read(size)

            modes = {name: member.external_attr >> 16 for name, member in members.items()}
            chosen = select(modes, read)
            files = {n: _sha256(with_unix_shebang(read(n, size))) for n in chosen.code}
            former = {n: _sha256(read(n, size)) for n in chosen.former}
            return [files, {name: former.get(name, "") for name in differing(files, former)}]
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError):
        raise disk.absent(path, HALF_INSTALLED) from None


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
