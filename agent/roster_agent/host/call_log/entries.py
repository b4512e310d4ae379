"""What a line of the call log holds."""

from dataclasses import dataclass, replace
from typing import Literal

from roster_inventory.codec import fit
from roster_inventory.records.calls import MAX_NAME, MAX_PATH, Call
from roster_inventory.records.fields import Count, Digest


@dataclass(frozen=True, kw_only=True)
class LogEntry:
    version: Literal[1] = 1
    log: Digest
    number: Count
    previous: Digest
    user: str
    call: Call
    # The ids that the server may have in the inventory.
    server_ids: tuple[str, ...]
    # Only on request, and never shipped.
    arguments: str | None = None


def bounded(call: Call) -> Call:
    """With its text cut to the record's limits."""
    limits = dict.fromkeys(("client", "tool", "violation", "version"), MAX_NAME) | {
        "path": MAX_PATH
    }
    cut = {name: text[:limit] for name, limit in limits.items() if (text := vars(call)[name])}
    return fit(replace(call, **cut))
