"""Keep macOS from prompting the user or downloading files on our account."""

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
# Opening this never prompts, and works only with Full Disk Access.
_PRIVACY_DATABASE = "/Library/Application Support/com.apple.TCC/TCC.db"
_MATERIALIZE_DATALESS_FILES, _PROCESS_SCOPE, _OFF = 3, 0, 1


def never_download() -> None:
    """From now on, reading a cloud placeholder fails with EDEADLK."""
    import ctypes

    ctypes.CDLL(None).setiopolicy_np(_MATERIALIZE_DATALESS_FILES, _PROCESS_SCOPE, _OFF)


def denied_folders(home: str, probe: str = _PRIVACY_DATABASE) -> frozenset[str]:
    """The folders to stay out of, in lower case."""
    try:
        os.close(os.open(probe, os.O_RDONLY))
    except OSError:
        home = os.path.realpath(home)
        return frozenset({"/volumes", *(f"{home}/{name}".lower() for name in _PROTECTED)})
    return frozenset()
