"""Whether a block has stopped one install, by what its agent says that it wrote. Pure."""

from dataclasses import dataclass
from typing import NamedTuple

from roster_inventory.records.enforcement import OBSTACLES, Stop

# An agent that is awake has applied a block by then.
_HEARD_SECONDS = 120
WHY = {
    "asleep": "asleep or offline: it has not been heard from since the block",
    "pending": "it has not said yet that it applied the block",
    "old-agent": "its agent reports no enforcement, so it needs an upgrade",
    "running": "the deny list holds from the client's next start, and the server still runs",
    "restart": "the client needs a restart: it is not known to have started after the hook was set",
    "unlisted": "its agent has the block, but does not list this entry as stopped",
    **{str(name): words for name, words in OBSTACLES.items()},
}


@dataclass(frozen=True, kw_only=True)
class Standing:
    """One laptop, as of the newest block."""

    # None if its agent has never said what it wrote.
    enforce: bool | None
    has_block: bool
    # From the block to its last report. Negative if that came before.
    heard_after: int


class Outcome(NamedTuple):
    stopped_by: tuple[str, ...] = ()
    # A key of `WHY`, if it is not stopped.
    why: str | None = None
    detail: str = ""


def outcome(laptop: Standing, stop: Stop | None, *, running: bool) -> Outcome:
    # A stop under an older policy says nothing of what has been blocked since.
    if stop and stop.by and laptop.has_block:
        return _held(stop, running=running)
    if stop and not stop.by:
        return Outcome(why=stop.obstacle or "unknown", detail=stop.detail)
    if laptop.enforce is False:
        return Outcome(why="enforce-off")
    if laptop.has_block:
        return Outcome(why="unlisted")
    if laptop.heard_after <= 0:
        return Outcome(why="asleep")
    is_old = laptop.enforce is None and laptop.heard_after > _HEARD_SECONDS
    return Outcome(why="old-agent" if is_old else "pending")


def _held(stop: Stop, *, running: bool) -> Outcome:
    if running and set(stop.by) == {"list"}:
        return Outcome(why="running")
    # A server that runs has a client, even if the agent did not see one.
    may_lack_hook = running if stop.is_hook_loaded is None else not stop.is_hook_loaded
    if may_lack_hook and "hook" in stop.by and "wrapper" not in stop.by:
        return Outcome(why="restart")
    return Outcome(stop.by)
