"""The files behind an artifact's digests, and their bytes if those still match."""

import hashlib
import os
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from roster_agent.fingerprint.facts.cache import ResultCache
from roster_agent.fingerprint.origins import listed, origins_of
from roster_agent.fingerprint.reading import trees
from roster_agent.fingerprint.reading.disk import Disk, NoCodeError, upwards
from roster_agent.fingerprint.start import Found
from roster_audit.code.archives import MAX_ARCHIVE_BYTES, UnreadableArchiveError, unpack
from roster_audit.code.results import MAX_FILE_BYTES
from roster_inventory.digests import as_committed, with_unix_shebang

_CHANGED = "it changed while it was read"


@dataclass(frozen=True)
class Source:
    """One package. For each file by name: its digest, and where it may lie."""

    name: str
    version: str
    files: Mapping[str, tuple[str, list[str]]]


class Sources:
    """Raises `NoCodeError` when the files are no longer those that were digested."""

    def __init__(self, disk: Disk, found: Found, cache: ResultCache, since: float) -> None:
        """`since` is when the scan that gave `found` began."""
        self._disk, self._found, self._cache, self._since = disk, found, cache, since

    def own(self, name: str) -> Source:
        artifact = self._found.artifact
        roots = [self._found.root] if self._found.root else list(upwards(artifact.path))
        files = {
            file: (digest, [trees.join(root, file) for root in roots])
            for file, digest in self._found.files.items()
        }
        return Source(name, artifact.version or "", files)

    def dependencies(self) -> Iterator[Source]:
        for name, (version, digest, *_) in sorted((self._found.dependencies or {}).items()):
            origins = origins_of(self._disk, name, digest)
            if not origins and listed(self._disk, {name: (version, digest)}):
                raise NoCodeError(self._found.artifact.path, _CHANGED)
            for each, places in {each.sha256: (each, places) for each, places in origins}.values():
                files: dict[str, tuple[str, list[str]]] = {}
                for prefix, path in places.items():
                    files |= self._below(prefix, path)
                yield Source(each.name, each.version, files)
            # What an installer writes has a version. Anything else stays unread, by its digest.
            if not origins and not version:
                yield Source(name, "", {name: (digest, [])})

    def data(self, digest: str, paths: list[str]) -> bytes | str:
        """The file's bytes, or the word for why they cannot be read."""
        if digest in self._zipped:
            return self._zipped[digest]
        for path in paths:
            if not (status := self._disk.stat(path)) or not self._disk.is_file(path):
                continue
            if status.st_size > MAX_FILE_BYTES:
                return "too-large"
            data = self._disk.read(path, MAX_FILE_BYTES)
            # A digest leaves out what installers and checkouts do to line endings.
            for each in {data, with_unix_shebang(data), with_unix_shebang(as_committed(data))}:
                if hashlib.sha256(each).hexdigest() == digest:
                    return each
            if self._disk.digest(path) == digest or self._since - 1 < status.st_ctime < time.time():
                raise NoCodeError(path, _CHANGED)
        # The digest is not of a file as it lies, as with a launcher's script.
        return "pending"

    def _below(self, prefix: str, path: str) -> dict[str, tuple[str, list[str]]]:
        if path not in self._disk.trees:
            return {prefix: (self._disk.digest(path), [path])} if self._disk.is_file(path) else {}
        digest, list_files = self._disk.trees[path]
        if (files := self._cache.get(f"tree:{digest}")) is None:
            if trees.total(files := list_files()) != digest:
                raise NoCodeError(path, _CHANGED)
            self._cache.put(f"tree:{digest}", files)
        return {
            f"{prefix}/{name}".lstrip("/"): (each, [trees.join(path, name)])
            for name, each in files.items()
        }

    @cached_property
    def _zipped(self) -> dict[str, bytes]:
        """Yarn keeps a package as a zip. Its files, by their digests."""
        artifact = self._found.artifact
        if artifact.kind != "package" or os.path.splitext(artifact.path)[1] != ".zip":
            return {}
        try:
            files = unpack(self._disk.read(artifact.path, MAX_ARCHIVE_BYTES))
        except UnreadableArchiveError:
            return {}
        plain = map(with_unix_shebang, files.values())
        return {hashlib.sha256(data).hexdigest(): data for data in plain}
