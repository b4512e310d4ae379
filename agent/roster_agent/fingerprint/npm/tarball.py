"""The files that a package was published with, from the tarball in npm's cache."""

import base64
import hashlib
import os
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

from roster_agent.fingerprint.reading.disk import MAX_TEXT_BYTES, Disk, as_object, table, word
from roster_agent.fingerprint.reading.trees import MAX_FILES, Files
from roster_inventory.digests import with_unix_shebang

MAX_UNPACKED_BYTES = 2**30
INSTALL_SCRIPTS = ("preinstall", "install", "postinstall")
_INTEGRITY = re.compile(r"sha512-([A-Za-z0-9+/]{86}==)")


@dataclass(frozen=True)
class Published:
    files: Files
    version: str | None
    # A script that runs at install may add files of its own.
    builds: bool


def published(
    disk: Disk, caches: Sequence[str], name: str, version: str, locked: dict[str, object]
) -> Published | None:
    """The lock file names the tarball. Where it is missing or stale, the cache's index does."""
    for cache in caches:
        store = os.path.join(cache, "_cacache")
        named = [str(locked.get("integrity"))]
        if locked.get("version") != version:
            named.insert(0, _indexed(disk, store, name, version))
        for integrity in _INTEGRITY.findall(" ".join(named)):
            digest = base64.b64decode(integrity).hex()
            path = _sharded(os.path.join(store, "content-v2", "sha512"), digest)
            if found := _remembered(disk, path, digest):
                return found
    return None


def _sharded(folder: str, digest: str) -> str:
    return os.path.join(folder, digest[:2], digest[2:4], digest[4:])


def _indexed(disk: Disk, store: str, name: str, version: str) -> str:
    url = f"https://registry.npmjs.org/{name}/-/{name.rpartition('/')[2]}-{version}.tgz"
    key = f"make-fetch-happen:request-cache:{url}".encode(errors="replace")
    rows = disk.text(_sharded(os.path.join(store, "index-v5"), hashlib.sha256(key).hexdigest()))
    return " ".join(f"sha512-{each}" for each in _INTEGRITY.findall(rows)[-1:])


def _remembered(disk: Disk, path: str, digest: str) -> Published | None:
    def read() -> dict[str, object] | None:
        found = _unpack(disk, path) if disk.hash(path, "sha512") == digest else None
        return vars(found) if found else None

    # What a tarball held is still true once the cache has been cleared.
    key = f"tarball:{path}"
    present = disk.is_file(path)
    fields = disk.cache.get(key) or (present and disk.cache.remember(key, disk.stats(path), read))
    return Published(**fields) if fields else None


def _unpack(disk: Disk, path: str) -> Published | None:
    import gzip
    import tarfile

    class Bounded(gzip.GzipFile):
        # tarfile reads a header of any declared length into memory.
        def read(self, size: int | None = -1) -> bytes:
            if not 0 <= (size or 0) <= MAX_TEXT_BYTES or self.tell() > MAX_UNPACKED_BYTES:
                raise tarfile.ReadError
            return super().read(size)

    files: Files = {}
    manifest: dict[str, object] = {}
    try:
        with disk.open(path) as file, tarfile.TarFile(fileobj=Bounded(fileobj=file)) as archive:
            for count, member in enumerate(archive):
                disk.spend(path)
                if count > MAX_FILES or member.offset_data + member.size > MAX_UNPACKED_BYTES:
                    return None
                if not (member.isreg() and (content := archive.extractfile(member))):
                    continue
                name = os.path.normpath(member.name.partition("/")[2]).replace(os.sep, "/")
                head = content.read(MAX_TEXT_BYTES)
                manifest = as_object(head) if name == "package.json" else manifest
                digests = [hashlib.sha256(each) for each in {head, with_unix_shebang(head)}]
                while chunk := content.read(2**20):
                    for digest in digests:
                        digest.update(chunk)
                files[name] = " ".join(sorted(digest.hexdigest() for digest in digests))
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, RecursionError):
        return None
    builds = "binding.gyp" in files or bool(install_scripts(manifest))
    return Published(files, word(manifest.get("version")), builds)


def install_scripts(manifest: dict[str, object]) -> tuple[str, ...]:
    return tuple(name for name in INSTALL_SCRIPTS if table(manifest.get("scripts")).get(name))
