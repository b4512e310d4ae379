"""An npm tarball, a wheel or an sdist to its files, in memory and within limits.

Nothing is written to disk, so no name or link in an archive can lead anywhere.
"""

import gzip
import io
import posixpath
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator

MAX_ARCHIVE_BYTES = 256 * 2**20
MAX_UNPACKED_BYTES = 512 * 2**20
MAX_FILES = 50_000
MAX_NAME = 1024
# Code packs about 5 to 1 and a bomb 1000 to 1. A small archive may pack as well as it likes.
MAX_RATIO = 100
ANY_RATIO_BYTES = 64 * 2**20
_MAX_HEADER_BYTES = 16 * 2**10
_MAX_GLOBAL_HEADERS = 32
_DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    OSError,
    EOFError,
    ValueError,
    IndexError,
    OverflowError,
    # An encrypted member, an unknown zip version, or headers chained too deep.
    RuntimeError,
)


class UnreadableArchiveError(Exception):
    """The message completes "The archive ...", and quotes nothing from it."""


class Files(dict[str, bytes]):
    """Each regular file by its path."""

    executable: frozenset[str] = frozenset()


def unpack(data: bytes) -> Files:
    """A tarball's top folder is dropped, as installers drop it."""
    if len(data) > MAX_ARCHIVE_BYTES:
        raise UnreadableArchiveError(f"is over {MAX_ARCHIVE_BYTES // 2**20} MiB")
    room = min(MAX_UNPACKED_BYTES, max(ANY_RATIO_BYTES, MAX_RATIO * len(data)))
    read = {b"\x1f\x8b": _tarball, b"PK": _zip}.get(data[:2])
    if read is None:
        raise UnreadableArchiveError("is neither a gzipped tarball nor a wheel")
    try:
        # Of two members with one name, installers keep the last.
        found = {_path(name): (content, mode) for name, content, mode in read(data, room)}
    except _DAMAGE as error:
        raise UnreadableArchiveError("is damaged or cut short") from error
    files = Files({name: content for name, (content, _) in found.items()})
    files.executable = frozenset(name for name, (_, mode) in found.items() if mode & 0o111)
    return files


def _path(name: str) -> str:
    if len(name) > MAX_NAME:
        raise UnreadableArchiveError(f"holds a name of over {MAX_NAME} characters")
    if ".." in name.replace("\\", "/").split("/"):
        raise UnreadableArchiveError("holds a path that leads out of the package")
    return posixpath.normpath(name.lstrip("/"))


def _too_large(room: int) -> UnreadableArchiveError:
    return UnreadableArchiveError(f"unpacks to over {room // 2**20} MiB, the limit for its size")


def _too_many() -> UnreadableArchiveError:
    return UnreadableArchiveError(f"holds over {MAX_FILES:,} files")


class _Stream(gzip.GzipFile):
    """Bounds what tarfile reads by itself: headers, of any declared length, and padding."""

    allowance = 4 * MAX_FILES * tarfile.BLOCKSIZE

    def read(self, size: int | None = -1) -> bytes:
        if size is None or not 0 <= size <= min(_MAX_HEADER_BYTES, self.allowance):
            raise UnreadableArchiveError("has headers or padding over the limit")
        self.allowance -= size
        return super().read(size)

    def content(self, member: tarfile.TarInfo) -> bytes:
        self.seek(member.offset_data)
        found = super().read(member.size)
        if len(found) != member.size:
            raise EOFError
        return found


def _tarball(data: bytes, room: int) -> Iterator[tuple[str, bytes, int]]:
    stream = _Stream(fileobj=io.BytesIO(data))
    # npm reads on past an empty block, so a file behind one must not be hidden from us.
    with tarfile.TarFile(fileobj=stream, ignore_zeros=True, errors="replace") as archive:
        for count, member in enumerate(archive):
            if count >= MAX_FILES:
                raise _too_many()
            if max(archive.offset, member.offset_data + member.size) > room:
                raise _too_large(room)
            odd = member.size < 0 or archive.offset < member.offset_data or member.issparse()
            if odd or len(archive.pax_headers) > _MAX_GLOBAL_HEADERS:
                raise tarfile.ReadError
            # npm installs no links or devices.
            if member.isreg() and (name := member.name.lstrip("/").partition("/")[2]):
                yield name, stream.content(member), member.mode
        if not archive.getmembers():
            raise tarfile.ReadError


def _zip(data: bytes, room: int) -> Iterator[tuple[str, bytes, int]]:
    # zipfile builds every directory entry before we could count them.
    if data.count(b"PK\x01\x02") > 2 * MAX_FILES:
        raise _too_many()
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = [each for each in archive.infolist() if not each.filename.endswith("/")]
        if len(members) > MAX_FILES:
            raise _too_many()
        if sum(each.file_size for each in members) > room:
            raise _too_large(room)
        if sum(each.compress_size for each in members) > len(data):
            raise zipfile.BadZipFile
        for member in members:
            # Only deflate is unpacked a bounded piece at a time.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise UnreadableArchiveError("is compressed with something other than deflate")
            with archive.open(member) as file:
                # Asking for one more byte reaches the end, where the checksum is compared.
                yield member.filename, file.read(member.file_size + 1), member.external_attr >> 16
