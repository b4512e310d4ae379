"""Batches of calls, one file each, named by home and then by age.

One that waits ends in `.batch`, and its halves add `-0` and `-1` to its name. One that later calls
have passed ends in `.late`. One that has left is kept in `delivered`, under the number of the
report before it.
"""

import os
import re
from contextlib import suppress

from roster_agent.host.state.folder import StateFolder

FOLDER = "calls"
WAITING, LATE = ".batch", ".late"
MAX_KEPT, MAX_KEPT_BYTES = 2000, 16 * 2**20
_DELIVERED = os.path.join(FOLDER, "delivered")
_BATCH = re.compile(r"[0-9a-f]{16}-[0-9]{12}(-[01])*\.[a-z]+")


def waiting_batches(state: StateFolder, suffix: str = WAITING) -> list[str]:
    """Their paths, each home's oldest first."""
    paths = _paths(state.file(FOLDER))
    return [p for p in paths if p.endswith(suffix) and _BATCH.fullmatch(os.path.basename(p))]


def keep(state: StateFolder, path: str, sequence: int) -> None:
    try:
        name = f"{sequence:020d}_{os.path.basename(path)}"
        os.replace(path, os.path.join(state.folder(_DELIVERED), name))
    except OSError:
        # On a full disk it must still stop waiting.
        os.unlink(path)


def trim(state: StateFolder) -> None:
    for paths in (_paths(state.file(_DELIVERED)), waiting_batches(state, LATE)):
        room = MAX_KEPT_BYTES
        for count, path in enumerate(reversed(paths)):
            room -= os.path.getsize(path)
            if room < 0 or count >= MAX_KEPT:
                os.unlink(path)


def send_again(state: StateFolder, sequence: int) -> None:
    """For a collector that was restored to this report. It ignores the calls that it has."""
    for path in _paths(state.file(_DELIVERED)):
        number, _, name = os.path.basename(path).partition("_")
        with suppress(ValueError):
            if int(number) >= sequence:
                os.replace(path, os.path.join(state.file(FOLDER), name))


def _paths(folder: str) -> list[str]:
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return [os.path.join(folder, name) for name in sorted(names)]
