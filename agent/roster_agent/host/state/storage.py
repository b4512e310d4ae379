"""Write state so that a crash leaves the old file or the new one, and read it back."""

import errno
import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from roster_cli.errors import CommandError

FORMAT_VERSION = 1
DISK_FULL = (errno.ENOSPC, errno.EDQUOT)

Record = TypeVar("Record")


class DamagedFileError(CommandError):
    """A state file is not what we wrote."""


def write_file(path: str, data: bytes, mode: int = 0o600, group: int | None = None) -> None:
    with _staged(path, data, mode) as staged:
        if sys.platform != "win32" and group not in (None, os.stat(staged).st_gid):
            os.chown(staged, -1, group or 0)
        os.replace(staged, path)


def write_once(path: str, data: bytes) -> None:
    """Of two processes that make the same file, the first wins."""
    with _staged(path, data, 0o600) as staged, suppress(FileExistsError):
        os.link(staged, path)


def save(path: str, record: object, mode: int = 0o600) -> None:
    write_file(path, _encoded(record), mode)


def save_even_if_full(path: str, record: object, mode: int = 0o600) -> None:
    """For a small record that we can do without: on a full disk, reuse the block that it has."""
    try:
        save(path, record, mode)
    except OSError as error:
        if error.errno not in DISK_FULL or not os.path.exists(path):
            raise
        with open(path, "r+b") as file:
            file.write(_encoded(record).ljust(os.path.getsize(path)))


def load(path: str, kind: type[Record]) -> Record | None:
    """None if there is no file. Fields that a newer agent added are ignored."""
    try:
        with open(path, "rb") as file:
            stored: dict[str, Any] = json.load(file)
        if stored["version"] > FORMAT_VERSION:
            raise CommandError(f"{path} was written by a newer agent; upgrade this one.")
        return kind(**{name: stored[name] for name in kind.__annotations__ if name in stored})
    except FileNotFoundError:
        return None
    except (ValueError, TypeError, KeyError):
        raise DamagedFileError(f"{path} is damaged; delete it and enrol again.") from None


def remove_leftovers(folder: str) -> None:
    """Remove what a killed writer had staged. A live one takes far less than an hour."""
    for name in os.listdir(folder):
        path = os.path.join(folder, name)
        with suppress(FileNotFoundError):
            if name.endswith(".tmp") and abs(time.time() - os.path.getmtime(path)) > 3600:
                os.unlink(path)


def _encoded(record: object) -> bytes:
    return json.dumps({"version": FORMAT_VERSION, **vars(record)}, indent=1).encode()


@contextmanager
def _staged(path: str, data: bytes, mode: int) -> Iterator[str]:
    staged = f"{path}.{os.urandom(6).hex()}.tmp"
    try:
        with open(staged, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.chmod(staged, mode)
        yield staged
    finally:
        with suppress(FileNotFoundError):
            os.unlink(staged)
    if sys.platform != "win32":
        folder = os.open(os.path.dirname(path), os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
