"""Which build of its version a program is.

A security update or a rebuild changes a program's bytes and leaves its own version alone.
"""

import os
import re
from itertools import islice

from roster_agent.fingerprint.programs.search import command_name
from roster_agent.fingerprint.programs.system import system_build
from roster_agent.fingerprint.programs.versions import folder_version
from roster_agent.fingerprint.reading.disk import HEAD_BYTES, Disk, upwards
from roster_inventory.redaction.patterns import lazy

# Nix and snap keep each build in a folder of its own, which nobody can write to.
_STORE_FOLDER = lazy(r"^/(?:nix/store/([0-9a-z]{32})-|snap/[^/]+/(x?\d+)/)")
_CONDA_PACKAGES = {"node": "nodejs", "npx-cli.js": "nodejs", "npm-cli.js": "nodejs", "uvx": "uv"}
_SYSTEM_FOLDERS = ("/usr/", "/bin/", "/opt/local/")


def build_of(disk: Disk, path: str) -> str | None:
    stored = _STORE_FOLDER.search(path)
    marks = [
        stored[1] or stored[2] if stored else system_build(disk, path) or folder_version(path),
        _receipt(disk, path),
    ]
    return " ".join(filter(None, marks)) or _dated(disk, path)


def _receipt(disk: Disk, path: str) -> str | None:
    """What Homebrew, conda or uv noted of the build, at the root of the install."""
    name = re.sub(r"(?<=python)[\d.]*w?$", "", command_name(path))
    for root in islice(upwards(os.path.dirname(path)), 7):
        if os.path.basename(os.path.dirname(os.path.dirname(root))) == "Cellar":
            # A bottle that is built again keeps even its revision.
            poured = disk.json(os.path.join(root, "INSTALL_RECEIPT.json")).get("time")
            return f"poured {poured}" if isinstance(poured, int) else None
        if disk.is_folder(records := os.path.join(root, "conda-meta")):
            own = re.compile(rf"{re.escape(_CONDA_PACKAGES.get(name, name))}-(\d[^-]*-[^-]+)\.json")
            return next((m[1] for m in map(own.fullmatch, disk.names(records)) if m), None)
        if name == "python" and os.path.basename(root).startswith("cpython-"):
            date = re.match(r"\d{8}", disk.text(os.path.join(root, "BUILD"), HEAD_BYTES))
            return date[0] if date else None
    return None


def _dated(disk: Disk, path: str) -> str | None:
    """rpm, pacman and MacPorts date a file by its build, and only root can change such a file."""
    status = disk.stat(path)
    packaged = path.startswith(_SYSTEM_FOLDERS) and not path.startswith("/usr/local/")
    if status and packaged and status.st_uid == 0 and not status.st_mode & 0o022:
        return f"of {status.st_mtime:.0f}"
    return None
