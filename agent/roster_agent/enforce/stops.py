"""Where a block is stopped, and where it is only reported, and why. Pure."""

from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

from roster_agent.enforce.hook.clients import FAMILIES
from roster_agent.enforce.managed.rules import LISTS
from roster_agent.enforce.managed.targets import BORROWERS, TARGETS
from roster_inventory.codec import serialize
from roster_inventory.records.enforcement import MAX_ENFORCEMENT_BYTES, Means, Obstacle, Stop
from roster_inventory.records.fields import MAX_ITEMS

# By "client kind", as in "codex hook": what keeps that from working, and the details.
Hindrances = dict[str, tuple[Obstacle, str]]
# The others read their hooks only as they start.
_RELOADING = ("cursor",)
_NAMING = ("client", "user", "name", "config_path", "project", "server")


def is_hooked(client: str, scope: str, hindrances: Hindrances) -> bool:
    return client in FAMILIES and scope != "process" and f"{client} hook" not in hindrances


def means_of(root: str, hindrances: Hindrances) -> Iterator[Means]:
    for target in TARGETS:
        borrowers = [client for client, lender in BORROWERS.items() if lender == target.client]
        rows = [(it, "list") for it in (target.client, *borrowers) if target.list_key]
        for client, kind in rows + [(target.client, "hook")] * bool(target.hook):
            obstacle, detail = _hindrance(client, kind, hindrances) or (None, "")
            path = target.path(root)
            yield Means(client=client, kind=kind, path=path, obstacle=obstacle, detail=detail)


def hooks_loaded(since: dict[str, float], homes: list[dict[str, Any]]) -> dict[str, bool]:
    """By client that may be running in these homes, whether it surely started after its hook."""
    starts = [home.get("starts") for home in homes] or [None]
    loaded = {}
    for client, written in since.items():
        # Where processes cannot be seen, a client may have run since any time.
        times = [it[client] if it else 0 for it in starts if it is None or client in it]
        if times:
            loaded[client] = min(times) > written
    return loaded | dict.fromkeys(_RELOADING, True)


def stop_of(
    denied: dict[str, Any], view: dict[str, Any], hindrances: Hindrances, loaded: dict[str, bool]
) -> Stop:
    """`view` is of the entry that a client starts: the denied one, or its gateway."""
    client = view["client"]
    lender = BORROWERS.get(client, client)
    # None for each means that works.
    tried: dict[str, tuple[Obstacle, str] | None] = {}
    if view["scope"] == "process":
        tried["hook"] = ("no-means", "it was started outside any config that the agent reads")
    else:
        if client in FAMILIES:
            tried["hook"] = _hindrance(client, "hook", hindrances)
        if lender in LISTS:
            is_listed = lender in view.get("lists", ())
            hindrance = _hindrance(client, "list", hindrances)
            tried["list"] = hindrance or (None if is_listed else ("ambiguous", ""))
    if view["ruling"]["is_wrapper_refusing"]:
        tried["wrapper"] = None
    by = tuple(sorted(kind for kind, hindrance in tried.items() if not hindrance))
    obstacle, detail = next(filter(None, tried.values()), ("no-means", ""))
    named = {key: denied[key] for key in _NAMING}
    if by:
        return Stop(**named, by=by, is_hook_loaded=loaded.get(client))
    return Stop(**named, obstacle=obstacle, detail=detail)


def fair_share(homes: Iterable[list[Stop]]) -> tuple[Stop, ...]:
    """As many as a record holds. The home that has taken the least room goes next."""
    queue: list[tuple[int, int, Stop]] = []
    for stops in homes:
        sizes = [len(serialize(stop)) for stop in stops]
        queue += zip(accumulate(sizes), sizes, stops, strict=True)
    queue = sorted(queue, key=lambda item: item[0])[:MAX_ITEMS]
    totals = accumulate(size for _, size, _ in queue)
    # Base64 makes the body a third larger.
    room = MAX_ENFORCEMENT_BYTES // 2
    return tuple(item[2] for item, total in zip(queue, totals, strict=True) if total <= room)


def _hindrance(client: str, kind: str, hindrances: Hindrances) -> tuple[Obstacle, str] | None:
    lender = BORROWERS.get(client, client)
    return hindrances.get(f"{lender} {kind}") or hindrances.get(f"{client} {kind}")
