"""The JSON documents in a file, a folder, a zip or a tar archive. Nothing is unpacked to disk."""

import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import IO

from roster_cli.errors import CommandError

MAX_DOCUMENT_BYTES = 32 * 2**20

# Its name, and its bytes, cut off one past the limit.
Source = tuple[str, bytes]

# What the archive readers raise at bad bytes. RuntimeError is for a password or a rare method.
_BROKEN = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, RuntimeError, ValueError),
)


def documents_at(path: Path) -> Iterator[Source]:
    if not path.is_dir():
        with path.open("rb") as file:
            yield from documents_in(file, str(path))
        return
    for folder, folders, names in os.walk(path, onerror=_fail):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if _wanted(name, ".json", ".zip") and Path(folder, name).is_file():
                yield from documents_at(Path(folder, name))


def documents_in(file: IO[bytes], name: str) -> Iterator[Source]:
    """`file` is told by its content, as a download may have lost its name."""
    start = file.read(2)
    file.seek(0)
    try:
        if start == b"PK":
            yield from _zipped(file, name)
        elif tarfile.is_tarfile(file):
            yield from _tarred(file, name)
        else:
            file.seek(0)
            yield name, _bounded(file)
    except _BROKEN:
        raise CommandError(f"{name} is cut short, damaged or encrypted; get it again.") from None


def _zipped(file: IO[bytes], name: str) -> Iterator[Source]:
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            if _wanted(member.filename, ".json"):
                with archive.open(member) as content:
                    yield f"{member.filename} in {name}", _bounded(content)


def _tarred(file: IO[bytes], name: str) -> Iterator[Source]:
    with tarfile.open(fileobj=file) as archive:
        for member in archive:
            wanted = member.isfile() and _wanted(member.name, ".json")
            if wanted and (content := archive.extractfile(member)):
                yield f"{member.name} in {name}", _bounded(content)


def _wanted(path: str, *suffixes: str) -> bool:
    # macOS puts a hidden `._name.json` beside each file that it archives.
    return path.lower().endswith(suffixes) and not PurePath(path).name.startswith(".")


def _bounded(file: IO[bytes]) -> bytes:
    return file.read(MAX_DOCUMENT_BYTES + 1)


def _fail(error: OSError) -> None:
    raise error
