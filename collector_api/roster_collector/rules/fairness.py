"""Keep one account on a shared laptop from crowding out another. Pure."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TypeVar

from roster_collector.rules.rate_limit import CEILING, RateLimits

Item = TypeVar("Item")

_DEEPEST_HOME = 10


def in_turns(items: Iterable[Item], owner: Callable[[Item], Hashable]) -> list[Item]:
    """Each owner's first, then each one's second, so that a cut anywhere is fair."""
    return _dealt(_grouped(items, owner))


def by_folders(items: list[Item], path: Callable[[Item], str], depth: int = 0) -> list[Item]:
    """The same for what has a path and no owner: at each level, the folders take turns."""
    if len(items) < 2 or depth > _DEEPEST_HOME:
        return items
    groups = _grouped(
        items, lambda item: (*path(item).replace("\\", "/").split("/")[depth:], "")[0]
    )
    return _dealt([by_folders(group, path, depth + 1) for group in groups])


def _grouped(items: Iterable[Item], owner: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[owner(item)].append(item)
    return list(groups.values())


def _dealt(groups: list[list[Item]]) -> list[Item]:
    places = ((turn, at) for at, group in enumerate(groups) for turn in range(len(group)))
    return [groups[at][turn] for turn, at in sorted(places)]


def has_room(held: Counter[str], user: str, limit: int) -> bool:
    """For a limit on what is kept, by the same rule as for a rate."""
    total, users = held.total(), len(held) + (user not in held)
    return total < limit or (total < CEILING * limit and held[user] < limit // users)


class Notifications:
    """Whose evidence may still interrupt someone, in one message from a device."""

    def __init__(self, limits: RateLimits, owners: Mapping[int, str], sender: str) -> None:
        """`owners` has the user of each install. Evidence on any other is the `sender`'s doing."""
        self._limits, self._owners, self._sender = limits, owners, sender
        self._paid: set[str] = set()

    def is_crowded_out(self, install_id: int) -> bool:
        """Whether it is another user of this device who has been making all the noise."""
        user = self._owners.get(install_id, self._sender)
        return self._limits.left("alarms", user) >= 1 and any(
            self._limits.left("alarms", other) < 1 for other in set(self._owners.values())
        )

    def pay(self, install_id: int) -> bool:
        user = self._owners.get(install_id, self._sender)
        if user in self._paid or self._limits.take("alarms", user):
            self._paid.add(user)
        return user in self._paid
