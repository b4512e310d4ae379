"""Hold back a home that changes without end.

Each change costs a whole report, in the spool and in the collector. Unchecked, one account could
use up both, and every other account's changes would be lost or refused.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from roster_agent.delivery.compose import Part
from roster_inventory.coverage import HELD_BACK
from roster_inventory.records.install import Gap

# For all homes together. The collector takes more than this from a device.
BURST_BYTES, BYTES_PER_SECOND = 128 * 2**20, 24 * 2**20 / 86_400
# What the collector charges for a changed install, beside its record.
_ROW_BYTES = 2000
_COMPRESSION = 3


@dataclass
class _Account:
    reported: Part
    spent: float = 0
    # Stands from when it is first held back until half of its share is free again.
    gap: Gap | None = None


class Shares:
    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock, self._at = clock, clock()
        self._accounts: dict[str, _Account] = {}

    def paced(
        self,
        parts: Sequence[Part],
    ) -> list[Part]:
        """The parts to report: a home that is over its share stays as it was last reported."""
        before, self._at = self._at, self._clock()
        spenders = [each for each in self._accounts.values() if each.spent]
        for each in spenders:
            refill = max(0, self._at - before) * BYTES_PER_SECOND / len(spenders)
            each.spent = max(0, each.spent - refill)
        size = sum(len(data) for part in parts for _, data in (*part.installs, *part.grants))
        share = BURST_BYTES / max(1, sum(bool(part.installs) for part in parts))
        return [self._paced(part, size, share) if part.home else part for part in parts]

    def _paced(self, part: Part, size: int, share: float) -> Part:
        account = self._accounts.setdefault(part.home, _Account(part))
        last = account.reported
        if account.spent < share / 2:
            account.gap = None
        if part != last and account.spent >= share:
            path = last.installs[0][0] if last.installs else part.home
            account.gap = account.gap or Gap(path=path, reason=HELD_BACK)
        elif part != last:
            changed = {*part.installs, *part.grants} - {*last.installs, *last.grants}
            notes = sum(len(gap.path) + len(gap.reason) for gap in (*part.problems, *part.gaps))
            account.spent += (size + notes) / _COMPRESSION + _ROW_BYTES
            account.spent += sum(len(data) + _ROW_BYTES for _, data in changed)
            account.reported = part
        shown = account.reported
        return replace(shown, problems=(account.gap, *shown.problems)) if account.gap else shown
