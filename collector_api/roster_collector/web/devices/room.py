"""How many laptops' connections one process can keep open between their polls."""

import os
import sys
from contextlib import suppress
from pathlib import Path

# With TLS, 32 to 39 KiB were measured.
CONNECTION_BYTES = 40 * 1024
_MEMORY_SHARE = 0.25
# Left for reports, the console and the database.
_SPARE_DESCRIPTORS = 4096
_MOST_DESCRIPTORS = 2**17
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def connection_room() -> int:
    """It raises the process's soft limit on descriptors, as far as the hard one allows."""
    if sys.platform == "win32":
        return 0
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MOST_DESCRIPTORS if hard < 0 else min(hard, _MOST_DESCRIPTORS)
    if 0 <= soft < wanted:
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            soft = wanted
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            memory = min(memory, int(Path(path).read_text()))
    descriptors = max(soft // 2, soft - _SPARE_DESCRIPTORS) if soft >= 0 else wanted
    return min(descriptors, int(memory * _MEMORY_SHARE / CONNECTION_BYTES))


def is_crowded(room: int) -> bool:
    """A new descriptor is the lowest free one, so all below it are in use."""
    try:
        os.close(lowest := os.dup(2))
    except OSError:
        return True
    return lowest >= room
