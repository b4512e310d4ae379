"""Whose files a scan is looking at."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field

from roster_inventory.records.fields import Platform


@dataclass(frozen=True, kw_only=True)
class Home:
    path: str
    user: str
    # The account whose rights bound what may be read on this home's behalf; None on Windows.
    uid: int | None
    # The account on Windows.
    sid: str | None = None
    # Picks the path table, whatever system the agent runs on.
    platform: Platform
    # The user's variables, known only when they scan their own home.
    environ: Mapping[str, str] = field(default_factory=dict, repr=False)
    # With --home: look for configs in this folder alone.
    confined: bool = False
    # Where machine-wide client settings such as /etc/claude-code are looked for.
    system_root: str = os.environ.get("SYSTEMDRIVE", "") + os.sep
    # The setting that moves those, and nothing else of the system.
    managed_root: str | None = None
