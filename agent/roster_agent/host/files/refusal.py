"""Why a file was not read."""

import errno
import os
import sys
from itertools import islice

from roster_inventory.coverage import NO_FULL_DISK_ACCESS

LINK_LOOP = "its links form a loop"
NOT_THEIRS = "it belongs to another account, and not everyone may read it"
PLACEHOLDER = "it is stored in the cloud, and reading it would download it"
MAX_LINKS = 40
MAX_FOLDER_ENTRIES = 200_000

# A folder's entries, and the names of those that are folders and not links.
Listing = tuple[list[os.DirEntry[str]], list[str]]


class UnreadableError(Exception):
    """`reason` is fit for a report: it never quotes the file."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


def absent() -> FileNotFoundError:
    return FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))


def too_large(limit: int) -> UnreadableError:
    size = f"{limit >> 20:,} MiB" if limit >= 2**20 else f"{limit:,} bytes"
    return UnreadableError(f"it is larger than the limit of {size}")


def translated(error: OSError | ValueError) -> Exception:
    """The system's error as one of our two. A path that no file could have is simply absent."""
    if not isinstance(error, OSError):
        return absent()
    if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG):
        return absent()
    reasons = {errno.ELOOP: LINK_LOOP, errno.EDEADLK: PLACEHOLDER}
    if sys.platform == "darwin":
        # Its privacy rules answer so, and a file's mode answers EACCES.
        reasons[errno.EPERM] = NO_FULL_DISK_ACCESS
    code = error.errno or errno.EIO
    return UnreadableError(reasons.get(code) or os.strerror(code).lower())


def bounded_listing(folder: int | str) -> Listing:
    with os.scandir(folder) as found:
        entries = list(islice(found, MAX_FOLDER_ENTRIES + 1))
    if len(entries) > MAX_FOLDER_ENTRIES:
        raise UnreadableError(f"it holds more than {MAX_FOLDER_ENTRIES:,} entries")
    # Where a file system lists no types, this asks while the folder is open, and entries remember.
    return entries, [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
