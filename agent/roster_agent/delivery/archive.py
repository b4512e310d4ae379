"""Keep what has left the spool, for a collector that is restored or a proxy that relents.

Nothing here goes by age, so a wrong clock deletes nothing. Callers hold the delivery lock.
"""

from contextlib import suppress

from roster_agent.host.state.checkpoint import Checkpoint, Journal
from roster_agent.host.state.folder import StateFolder
from roster_agent.host.state.spool import Spool

MAX_KEPT = 500


class Archive:
    def __init__(self, state: StateFolder) -> None:
        self._state = state
        self.delivered, self.postponed = Spool(state, "delivered"), Spool(state, "postponed")

    def note(self, sequence: int, position: int, *, late: bool = False) -> None:
        journal = Journal.load(self._state)
        numbers = journal.late if late else journal.in_turn
        numbers[str(sequence)] = position
        for old in list(numbers)[: -2 * MAX_KEPT]:
            del numbers[old]
        # Without the note, a restored collector is only sent more than it lacks.
        with suppress(OSError):
            journal.save(self._state)

    def take_from(self, spool: Spool, settled: int, max_bytes: int) -> None:
        """All that is settled but the last, which still describes the laptop."""
        if not (done := [position for position in spool.positions() if position < settled]):
            return
        # Positions begin again when the spool and the ledger are both lost.
        for position in self.delivered.positions(after=settled):
            self.delivered.discard(position)
        for position in done:
            # A full disk must not fail a delivery.
            with suppress(OSError):
                spool.move(position, self.delivered)
        for kept in (self.delivered, self.postponed):
            kept.trim(max_bytes // 2, MAX_KEPT)

    def rewind(self, checkpoint: Checkpoint, sequence: int) -> None:
        """Make all that left after the report with this number wait again, in its first order."""
        journal, spool = Journal.load(self._state), Spool(self._state)
        known = [(int(n), place) for n, place in journal.in_turn.items() if int(n) <= sequence]
        held = min(max(known)[1], checkpoint.settled) if known else 0
        for kept in (self.delivered, self.postponed):
            for position in kept.positions(after=held):
                kept.move(position, spool)
        for number, position in journal.late.items():
            if int(number) > sequence:
                self.delivered.move(position, self.postponed)
        checkpoint.settled, checkpoint.delivered = held, held or None

    def clear(self) -> None:
        for position in self.delivered.positions():
            self.delivered.discard(position)
        Journal().save(self._state)
