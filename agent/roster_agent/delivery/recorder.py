"""Spool an inventory when it differs from the last one. Callers hold the scan lock."""

import hashlib
import os
import time
from collections.abc import Sequence

from roster_agent.delivery.compose import Part, compose, this_machine
from roster_agent.delivery.shares import Shares
from roster_agent.host.settings.keys import Settings
from roster_agent.host.state.batches import waiting_batches
from roster_agent.host.state.checkpoint import Checkpoint
from roster_agent.host.state.folder import StateFolder
from roster_agent.host.state.spool import Entry, Spool
from roster_agent.host.state.storage import remove_leftovers
from roster_inventory.records.install import Gap

# They may have named clients or folders anywhere, whose servers must not look removed.
_BROKEN_SETTINGS = Part(
    gaps=(Gap(path=os.path.abspath(os.sep), reason="the agent's settings cannot be read"),)
)


class Recorder:
    def __init__(self, state: StateFolder) -> None:
        self._state = state
        self.spool = Spool(state)
        self.problem: str | None = None
        self._batches: set[str] = set()
        self._shares = Shares()
        remove_leftovers(state.path)
        remove_leftovers(state.folder("spool"))

    def record(self, parts: Sequence[Part], settings: Settings) -> bool:
        """Whether there is something new to send."""
        if not settings.complete:
            parts = [*parts, _BROKEN_SETTINGS]
        inventory, servers = compose(this_machine(settings), self._shares.paced(parts))
        digest = hashlib.sha256(inventory).hexdigest()
        newest = self.spool.newest()
        changed = newest is None or newest.digest != digest
        if changed:
            entry = Entry(
                position=self._last_position() + 1,
                created_at=max(0, int(time.time())),
                digest=digest,
                servers=servers,
                inventory=inventory,
            )
            self.spool.add(entry)
        try:
            self.spool.flush(settings.spool_megabytes * 2**20)
            self.problem = None
        except OSError as error:
            self.problem = (
                f"Reports are kept in memory only ({error.strerror}); "
                f"make room in {self._state.path}."
            )
        known, self._batches = self._batches, set(waiting_batches(self._state))
        return changed or not self._batches <= known

    def _last_position(self) -> int:
        checkpoint = Checkpoint.load(self._state)
        return max(checkpoint.settled, checkpoint.numbered or 0, *self.spool.positions())
