"""How a call joins the one that came before it from the same log. Pure."""

from typing import NamedTuple

from roster_inventory.records.calls import Link

INTACT = "intact"
FAULTS = {
    "altered": "this record was edited",
    "restarted": "the log was deleted and began again",
    "gap": "records before this one are missing",
    "cut": "the end of the log was cut off and written again",
    "broken": "the record before this one was replaced",
}


class Head(NamedTuple):
    log: str
    number: int
    hash: str


def join(head: Head | None, link: Link) -> tuple[str, int]:
    """The chain's state at this link, and how many records are missing before it."""
    if head is None or head.log != link.log:
        missing = max(0, link.number - 1)
        state = "restarted" if head else "gap" if missing else INTACT
    elif missing := max(0, link.number - head.number - 1):
        state = "gap"
    elif link.number <= head.number:
        state = "cut"
    else:
        state = INTACT if link.previous == head.hash else "broken"
    return "altered" if link.altered else state, missing
