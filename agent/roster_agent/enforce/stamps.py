"""Tell, without reading it, whether a file has changed. The hook loads this for every call."""

import hashlib
import os
import stat
from collections.abc import Iterable


def path_state(path: str, timed: bool) -> tuple[str, os.stat_result | None]:
    target = ""
    try:
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            # Stores share files between versions, so an equal file may have other neighbours.
            target = f"{os.path.realpath(path)} {status.st_mtime_ns}"
            status = os.stat(path)
    except (OSError, ValueError) as error:
        return f"{target} {type(error).__name__}", None
    times = (status.st_size, status.st_mtime_ns, status.st_ctime_ns) if timed else ()
    return f"{target} {status.st_ino} {status.st_mode} {times}", status


def stamp(path: str) -> str:
    return path_state(path, True)[0]


def digest_of(texts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="surrogatepass")).hexdigest()[:32]
