"""Notice when the clock jumps ahead, and keep what cannot be undone from trusting it.

A jump and a long downtime look the same: time has passed that no running collector saw. So that
time does not count towards a deletion, unless an admin says that it really passed.
"""

from dataclasses import dataclass, replace

import sqlalchemy as sa

from roster_collector.fleet.jobs.clock_repair import undo_jump
from roster_collector.store import settings
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.core import devices
from roster_collector.store.tables.settings import clock

DAY = 86_400
# A collector may be off for a weekend.
JUMP = 3 * DAY
# Past this, a whole fleet's approvals would expire at once, so even timers that only alert wait.
LEAP = 120 * DAY
# How long people get to put a clock right.
DOUBT = 7 * DAY
# Replicas' clocks differ a little.
_SLACK = 3600
_MAX_JUMPS = 100


@dataclass(frozen=True)
class Clock:
    now: int
    left_at: int | None = None
    jumps: tuple[tuple[int, int], ...] = ()

    def moved_to(self, now: int) -> "Clock":
        if now - self.now > JUMP:
            if self.left_at is not None and abs(now - self.left_at) <= JUMP:
                return replace(self, now=now, left_at=None)
            return replace(self, now=now, jumps=(*self.jumps, (self.now, now))[-_MAX_JUMPS:])
        if now >= self.now - _SLACK:
            return replace(self, now=now)
        jumps = tuple((start, min(end, now)) for start, end in self.jumps if now - start > JUMP)
        return Clock(now, self.now if jumps == self.jumps else None, jumps)

    @property
    def doubted(self) -> int:
        """The seconds that it has lately jumped by."""
        return sum(end - start for start, end in self.jumps if self.now - end < DOUBT)

    @property
    def has_leapt(self) -> bool:
        return self.doubted > LEAP

    def ago(self, seconds: int) -> int:
        """The moment since which this much time has been seen to pass."""
        moment = self.now - seconds
        for start, end in reversed(self.jumps):
            if moment < end:
                moment -= end - start
        return moment


def read_clock(tx: Transaction) -> Clock:
    return _last_seen(tx).moved_to(tx.now)


def watch_clock(database: Database) -> Clock:
    """Note the time. If a jump has been taken back, undo what it did."""
    with database.write() as tx:
        before = _last_seen(tx)
        after = before.moved_to(tx.now)
        settings.save(tx, clock, seen_at=after.now, left_at=after.left_at, jumps=after.jumps)
        if after.jumps != before.jumps and after.now < before.now:
            undo_jump(tx)
    return after


def trust_clock(tx: Transaction) -> None:
    settings.save(tx, clock, seen_at=tx.now, jumps=[])


def warning(seen: Clock) -> str:
    return (
        f"The clock is {seen.doubted // DAY:,} days ahead of when the collector last ran, so "
        "nothing is pruned. Correct the clock; or if it is right, run `prune --trust-clock`."
    )


def _last_seen(tx: Transaction) -> Clock:
    if row := settings.load(tx, clock):
        return Clock(row.seen_at, row.left_at, tuple((start, end) for start, end in row.jumps))
    return Clock(tx.execute(sa.select(sa.func.max(devices.c.last_seen))).scalar() or tx.now)
