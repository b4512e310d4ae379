"""What reading one file gives, and which files are parsed. This module loads no parser."""

import hashlib
from typing import Any

# Raise it whenever the same bytes would give another result.
VERSION = 8
MAX_FILE_BYTES = 16 << 20

# Plain JSON. `facts` holds rows of [kind, role, value, line, digest], `imports` the modules that
# the file loads, and `manifest` a package's name and entry points. `effects/found.py` has the rest.
Result = dict[str, Any]

_OTHER_LANGUAGES = "go rb php cs fs java kt scala rs swift dart lua pl ex exs clj vbs applescript"
_SUFFIXES = {
    **dict.fromkeys(("js", "mjs", "cjs", "jsx"), "javascript"),
    **dict.fromkeys(("ts", "mts", "cts"), "typescript"),
    **dict.fromkeys(("py", "pyw"), "python"),
    **dict.fromkeys(("sh", "bash", "zsh", "ps1", "bat", "cmd"), "shell"),
    **dict.fromkeys(("json", "yaml", "yml", "toml"), "data"),
    **dict.fromkeys(_OTHER_LANGUAGES.split(), "unparsed"),
    **{suffix: suffix for suffix in ("tsx", "pth", "pyc")},
}
_MANIFESTS = ("package.json", "METADATA", "entry_points.txt", "pyproject.toml", "binding.gyp")
_LOCKS = ("requirements.txt", "npm-shrinkwrap.json")


def form_of(name: str) -> str:
    """All that a file's name decides. `other` is told by its first bytes."""
    base = name.rpartition("/")[2]
    if base in _MANIFESTS or base in _LOCKS:
        return base
    if base.endswith((".d.ts", ".d.mts", ".d.cts")):
        return "other"
    return _SUFFIXES.get(base.rpartition(".")[2].lower(), "other")


def cache_key(name: str, sha256: str, own: bool = True) -> str:
    """Files with one key have one result. `own` is False for `read_dependency`."""
    return f"{VERSION}:{own:d}:{form_of(name)}:{sha256}"


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def unread(reason: str, sha256: str) -> Result:
    """The result for a file that was not read: `too-large`, `crashed`, `timeout` or `pending`."""
    return {"facts": [["unreadable", "gap", reason, 0, sha256[:16]]]}
