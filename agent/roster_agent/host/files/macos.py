"""Keep macOS from prompting the user or downloading files on our account."""

import errno
import glob
import os

# Without Full Disk Access, touching one of these raises a dialog or fails.
_PROTECTED = (
    "Desktop",
    "Documents",
    "Downloads",
    "Library/CloudStorage",
    "Library/Containers",
    "Library/Group Containers",
    "Library/Mobile Documents",
)
# Listing these never prompts, and works only with Full Disk Access. The privacy database is no
# test: one release of macOS hides it from all, and another opens it to anyone.
_PROBES = ("Library/Safari", "Library/Mail", "Library/Messages")
_MATERIALIZE_DATALESS_FILES, _PROCESS_SCOPE, _OFF = 3, 0, 1


def never_download() -> None:
    """From now on, reading a cloud placeholder fails with EDEADLK."""
    import ctypes

    ctypes.CDLL(None).setiopolicy_np(_MATERIALIZE_DATALESS_FILES, _PROCESS_SCOPE, _OFF)


def has_full_disk_access(home: str) -> bool:
    """The grant is the program's, so where this home has none of the probes, another's will do."""
    for folder in (home, *glob.glob("/Users/*")):
        answers = {_can_list(f"{folder}/{name}") for name in _PROBES}
        if answers != {None}:
            return True in answers
    return False


def _can_list(path: str) -> bool | None:
    """None if the answer says nothing of the grant."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            os.listdir(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        return False if error.errno == errno.EPERM else None
    return True


def denied_folders(home: str) -> frozenset[str]:
    """The folders to stay out of, in lower case."""
    if has_full_disk_access(home := os.path.realpath(home)):
        return frozenset()
    return frozenset({"/volumes", *(f"{home}/{name}".lower() for name in _PROTECTED)})
