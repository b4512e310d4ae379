"""The key that a fleet shares, so that digests of withheld words compare across laptops.

The collector and every user of every laptop can read it. It hides a word from those who see only
reports, alerts or exports, and is no protection for a secret that could be guessed.
"""

import os
from contextlib import suppress

from roster_agent.host.state.folder import StateFolder, open_public, public_path, published_paths
from roster_agent.host.state.storage import write_file

FILE = "fleet.key"
KEY_BYTES = 32


def fleet_key(state: StateFolder | None = None) -> bytes | None:
    """That agent's key or, for a user's command, this laptop's. None until a collector gave one."""
    own = state and os.path.join(public_path() if state.is_system else state.path, FILE)
    for path in [own] if own else published_paths(FILE):
        with suppress(OSError), open(path, "rb") as file:
            if len(key := file.read(KEY_BYTES + 1)) == KEY_BYTES:
                return key
    return None


def keep_fleet_key(state: StateFolder, digits: str | None) -> bool:
    """Whether the key that a collector sent is news."""
    if not digits or (key := bytes.fromhex(digits)) == fleet_key(state):
        return False
    folder, mode = (open_public(), 0o644) if state.is_system else (state.path, 0o600)
    write_file(os.path.join(folder, FILE), key, mode)
    return True
