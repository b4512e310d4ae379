"""Batches of calls that wait for the collector, one file each, named by home and then by age."""

import os
import re

from roster_agent.host.state.folder import StateFolder

FOLDER = "calls"
_BATCH = re.compile(r"[0-9a-f]{16}-[0-9]{12}\.batch")


def waiting_batches(state: StateFolder) -> list[str]:
    """Their paths, each home's oldest first."""
    folder = state.file(FOLDER)
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return [os.path.join(folder, name) for name in sorted(filter(_BATCH.fullmatch, names))]
