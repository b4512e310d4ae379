"""How much one device or token may ask of the collector. Pure.

Each limit is a burst that refills steadily. What was spent is stored with the spender, so the
limits hold across replicas and restarts.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

DAY = 86_400


@dataclass(frozen=True)
class Rate:
    burst: int
    per_day: int


RATES = {
    # A laptop that was offline for a month drains its spool in one go.
    "reports": Rate(burst=3000, per_day=5 * DAY),
    "bytes": Rate(burst=128 * 2**20, per_day=32 * 2**20),
    # Bytes of facts read from code. Past this they wait on the laptop.
    "facts": Rate(burst=128 * 2**20, per_day=32 * 2**20),
    # Records of tool calls. Past this they wait on the laptop.
    "calls": Rate(burst=50_000, per_day=20_000),
    # Servers that no other laptop has reported, and alerts that interrupt someone.
    "servers": Rate(burst=500, per_day=20),
    "alarms": Rate(burst=20, per_day=10),
    # Per token, and per address at each replica.
    "enrolments": Rate(burst=2000, per_day=5 * DAY),
    "attempts": Rate(burst=300, per_day=20 * DAY),
}


class RateLimits:
    def __init__(self, stored: Mapping[str, float], now: float) -> None:
        self._now = now
        days = (now - stored.get("at", now)) / DAY
        # What was spent under a clock that ran far ahead must not wait for that day to come.
        days = -days if days < -1 else max(0, days)
        self._spent = {
            name: max(0, stored[name] - days * RATES[name].per_day)
            for name in stored.keys() & RATES.keys()
        }

    def left(self, name: str) -> int:
        return math.floor(RATES[name].burst - self._spent.get(name, 0))

    def wait(self, *names: str) -> int:
        """Seconds until there is some of each of these."""
        waits = ((1 - self.left(name)) * DAY / RATES[name].per_day for name in names)
        return max(0, *map(math.ceil, waits))

    def spend(self, name: str, amount: int = 1) -> None:
        self._spent[name] = self._spent.get(name, 0) + amount

    def stored(self) -> dict[str, float]:
        return {name: spent for name, spent in self._spent.items() if spent} | {"at": self._now}
