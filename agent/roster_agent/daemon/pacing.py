"""When to scan and when to try the collector again. No I/O: callers pass the time."""

import random
import re

DEBOUNCE_SECONDS = 0.05
# npx takes its lock at every start, and a client starts its servers together. One scan sees all.
LOCK_SECONDS = 1.0
# What each scan that found nothing new adds to the wait after the same sort of change.
PATIENCE_STEP = 0.1
# Harmless writes must not buy time for a change to code or to a config. Data can wait longer.
MAX_PATIENCE, MAX_DATA_PATIENCE = 0.8, 5.0
_DATA = re.compile(r"\*\.(log|jsonl?|ndjson|txt|csv|db|sqlite|tmp|lock|)$")
FORGET_SECONDS = 60.0
MAX_SORTS = 1000
MAX_BACKOFF = 300.0


class ScanPacer:
    """A change is scanned at once, unless changes of its sort keep turning out to be nothing.

    A server may write a log beside its code all day. That must cost little, and delay nothing else.
    """

    def __init__(self) -> None:
        self._pending: set[str] = set()
        # Per sort: how many scans in a row were for nothing, and when the last one ended.
        self._fruitless: dict[str, tuple[int, float]] = {}
        # Those whose last scan was for nothing, however long ago.
        self._unpromising: set[str] = set()
        self.due: float | None = None

    def changed(self, sort: str, now: float) -> None:
        count, last = self._fruitless.get(sort, (0, now))
        longest = MAX_DATA_PATIENCE if is_data(sort) else MAX_PATIENCE
        soonest = LOCK_SECONDS if sort.endswith("concurrency.lock") else DEBOUNCE_SECONDS
        due = max(now + soonest, last + min(count * PATIENCE_STEP, longest))
        self.due = due if self.due is None else min(self.due, due)
        if len(self._pending) < MAX_SORTS:
            self._pending.add(sort)

    def is_promising(self, sort: str) -> bool:
        return sort not in self._unpromising

    def begin(self) -> set[str]:
        """Changes that arrive from now on are for the scan after this one."""
        sorts, self._pending, self.due = self._pending, set(), None
        return sorts

    def end(self, sorts: set[str], *, found_news: bool, now: float) -> None:
        recent = list(self._fruitless.items())[-MAX_SORTS:]
        self._fruitless = {sort: past for sort, past in recent if now - past[1] < FORGET_SECONDS}
        known = self._unpromising if len(self._unpromising) < MAX_SORTS else set()
        self._unpromising = known - sorts if found_news else known | sorts
        for sort in sorts:
            count, _ = self._fruitless.pop(sort, (0, now))
            if not found_news:
                self._fruitless[sort] = count + 1, now
        for sort in self.begin():
            self.changed(sort, now)


def is_data(sort: str) -> bool:
    return _DATA.search(sort) is not None


def retry_delay(failures: int, retry_after: float | None) -> float:
    """Jittered, so that a fleet does not return as one; never sooner than the collector asked."""
    if retry_after is not None:
        return retry_after * random.uniform(1, 1.25)  # noqa: S311
    return splayed(min(2.0 ** min(failures, 16), MAX_BACKOFF), 0.5)


def splayed(seconds: float, share: float = 0.1) -> float:
    return seconds * random.uniform(1 - share, 1)  # noqa: S311
