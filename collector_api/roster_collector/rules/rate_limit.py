"""How much one device, one of its users or a token may ask of the collector. Pure.

Each limit is a burst that refills steadily. What was spent is stored with the spender, so the
limits hold across replicas and restarts.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from roster_collector.rules.model import MAX_KEY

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
    # Requests for servers, from all of a laptop's users.
    "requests": Rate(burst=100, per_day=20),
    # Per token, and per address at each replica.
    "enrolments": Rate(burst=2000, per_day=5 * DAY),
    "attempts": Rate(burst=300, per_day=20 * DAY),
}
# What a device's users cause, and the words for each when one of them has used up their share.
SHARED = {
    "bytes": "changes, so further ones are left out",
    "facts": "facts read from code, so further code counts as unread",
    "calls": "tool calls, so further ones wait on the laptop",
    "servers": "new servers, so further ones are left out",
    "alarms": "notifications, so their further alerts wait for the digest",
    "installs": "entries, so further ones are left out",
}
# In bursts. Shares cannot add up to more, however many users a hostile device invents.
CEILING = 3
# Users past this many count as one.
MAX_SHARES = 200
_REACHED = "reached"


class RateLimits:
    """A burst goes to whoever comes first. Once it is spent, each user still has an equal share.

    What is stored is flat: `NAME` for the device, `NAME USER`, and `reached NAME USER` with a time.
    """

    def __init__(self, stored: Mapping[str, float], now: float) -> None:
        self._now = now
        days = (now - stored.get("at", now)) / DAY
        # What was spent under a clock that ran far ahead must not wait for that day to come.
        days = -days if days < -1 else max(0, days)
        self._spent: dict[str, float] = {}
        self._shares: dict[str, dict[str, float]] = defaultdict(dict)
        self._reached: dict[tuple[str, str], float] = {}
        for key, value in stored.items():
            name, is_share, user = key.partition(" ")
            if name == _REACHED:
                name, _, user = user.partition(" ")
                self._reached[name, user] = value
            elif name in RATES and is_share:
                self._shares[name][user] = value
            elif name in RATES:
                self._spent[name] = max(0, value - days * RATES[name].per_day)
        for name, shares in self._shares.items():
            refill = days * RATES[name].per_day / len(shares)
            self._shares[name] = {user: n - refill for user, n in shares.items() if n > refill}

    def left(self, name: str, user: str | None = None) -> int:
        return math.floor(min(max(room for room, _ in way) for way in self._ways(name, user)))

    def wait(self, *names: str, user: str | None = None) -> int:
        """Seconds until there is some of each of these."""
        ways = (way for name in names for way in self._ways(name, user))
        waits = (min((1 - room) * DAY / per_day for room, per_day in way) for way in ways)
        return max(0, *map(math.ceil, waits))

    def spend(self, name: str, amount: int = 1, user: str | None = None) -> None:
        spent, burst = self._spent.get(name, 0), RATES[name].burst
        self._spent[name] = spent + amount
        if user is not None:
            shares, who = self._shares[name], self._who(name, user)
            own = shares.get(who, 0) + amount
            # Nobody goes into debt for using what the others left.
            shares[who] = min(own, burst) if spent < burst else own

    def take(self, name: str, user: str, amount: int = 1) -> bool:
        """Spend it if the user has any left. If not, note that they have reached the limit."""
        if self.left(name, user) < 1:
            self.reach(name, user)
            return False
        self.spend(name, amount, user)
        return True

    def reach(self, name: str, user: str) -> None:
        key = name, user[:MAX_KEY]
        if key in self._reached or len(self._reached) < MAX_SHARES:
            self._reached[key] = self._now

    def reached(self) -> list[tuple[str, str]]:
        return sorted(self._reached)

    def lapse(self) -> bool:
        """Forget the limits that nobody has reached for a day. Return whether there were any."""
        before = self._reached
        self._reached = {key: at for key, at in before.items() if abs(self._now - at) < DAY}
        return len(before) > len(self._reached)

    def stored(self) -> dict[str, float]:
        return {
            **{name: spent for name, spent in self._spent.items() if spent},
            **{f"{name} {u}": n for name, each in self._shares.items() for u, n in each.items()},
            **{f"{_REACHED} {name} {user}": at for (name, user), at in self._reached.items()},
            "at": self._now,
        }

    def _ways(self, name: str, user: str | None) -> list[list[tuple[float, float]]]:
        """Each room and its daily refill. There must be room in one of each inner list."""
        rate, spent = RATES[name], self._spent.get(name, 0)
        common = (rate.burst - spent, rate.per_day)
        if name not in SHARED:
            return [[common]]
        ceiling = [(CEILING * rate.burst - spent, float(rate.per_day))]
        if user is None:
            return [ceiling]
        shares, who = self._shares[name], self._who(name, user)
        users = len(shares) + (who not in shares)
        own = (max(1, rate.burst // users) - shares.get(who, 0), rate.per_day / users)
        return [ceiling, [common, own]]

    def _who(self, name: str, user: str) -> str:
        shares, user = self._shares[name], user[:MAX_KEY]
        return user if user in shares or len(shares) < MAX_SHARES else ""
