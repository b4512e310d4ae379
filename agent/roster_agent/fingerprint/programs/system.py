"""The release of the system package behind a program."""

import os
import re

from roster_agent.fingerprint.programs.versions import plist_text
from roster_agent.fingerprint.reading.disk import Disk

_DPKG_STATUS = "/var/lib/dpkg/status"
_DPKG_LISTS = "/var/lib/dpkg/info"
_MACOS_RELEASE = "/System/Library/CoreServices/SystemVersion.plist"
_MAX_STATUS_BYTES = 64 * 2**20


def system_build(disk: Disk, path: str) -> str | None:
    if keg := re.search(r"/Cellar/[^/]+/([^/]+)/", path):
        # Homebrew adds a revision to the version, as in 22.14.0_1.
        return keg[1]
    if not path.startswith(("/usr/", "/bin/", "/opt/")) or path.startswith("/usr/local/"):
        return None
    if disk.is_file(_DPKG_STATUS):
        stats = disk.stats(_DPKG_STATUS)
        return disk.cache.remember(f"dpkg:{path}", stats, lambda: _debian_version(disk, path))
    if path.startswith("/opt/"):
        return None
    return plist_text(disk, _MACOS_RELEASE, "ProductBuildVersion")


def _debian_version(disk: Disk, path: str) -> str | None:
    # With a merged /usr, a package may list /bin/sh for /usr/bin/sh.
    lines = [os.fsencode(f"\n{spelling}\n") for spelling in (path, path.removeprefix("/usr"))]
    lists = [name for name in disk.names(_DPKG_LISTS) if name.endswith(".list")]
    hint = "nodejs" if "node" in path else os.path.basename(path)
    for name in sorted(lists, key=lambda name: not name.startswith((hint, "coreutils"))):
        listed = disk.read(os.path.join(_DPKG_LISTS, name))
        if any(line in listed for line in lines):
            package = re.escape(name.removesuffix(".list").partition(":")[0])
            status = "\n" + disk.text(_DPKG_STATUS, _MAX_STATUS_BYTES)
            match = re.search(rf"\nPackage: {package}\n(?:.+\n)*?Version: (\S+)", status)
            return match[1] if match else None
    return None
