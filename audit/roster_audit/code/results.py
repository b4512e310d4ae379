"""What reading one file gives, and which files are parsed. This module loads no parser."""

import hashlib
from typing import Any

# Raise it whenever the same bytes would give another result.
VERSION = 1
MAX_FILE_BYTES = 16 << 20

# Plain JSON, and empty for a file with nothing to say. `facts` holds rows of
# [kind, role, value, line, digest], and `imports` the modules that the file loads.
Result = dict[str, Any]

_SUFFIXES = {
    **dict.fromkeys(("js", "mjs", "cjs", "jsx"), "javascript"),
    **dict.fromkeys(("ts", "mts", "cts"), "typescript"),
    **dict.fromkeys(("py", "pyw"), "python"),
    **dict.fromkeys(("sh", "bash", "zsh", "ps1", "bat", "cmd"), "shell"),
    **{suffix: suffix for suffix in ("tsx", "pth", "json", "pyc")},
}
_MANIFESTS = ("package.json", "METADATA", "entry_points.txt", "pyproject.toml", "binding.gyp")
_MANIFESTS_TOO = ("requirements.txt", "npm-shrinkwrap.json")


def form_of(name: str) -> str:
    """All that a file's name decides. `other` is told by its first bytes."""
    base = name.rpartition("/")[2]
    if base in _MANIFESTS or base in _MANIFESTS_TOO:
        return base
    if base.endswith((".d.ts", ".d.mts", ".d.cts")):
        return "other"
    return _SUFFIXES.get(base.rpartition(".")[2].lower(), "other")


def cache_key(name: str, sha256: str) -> str:
    """Files with one key have one result."""
    return f"{VERSION}:{form_of(name)}:{sha256}"


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def unread(reason: str, sha256: str) -> Result:
    """The result for a file that was not read: `too-large`, `crashed`, `timeout` or `pending`."""
    return {"facts": [["unreadable", "gap", reason, 0, sha256[:16]]]}
