"""The calls that a reviewer has consented to, and what came of them."""

from dataclasses import dataclass, field
from typing import Any, Literal

from roster_audit.documents import InvalidDocumentError, as_record, read_table
from roster_audit.probe.record import Observation, Reply
from roster_inventory.records.fields import Text

MAX_CALLS = 100


@dataclass(frozen=True, kw_only=True)
class Call:
    tool: Text
    arguments: dict[str, Any] = field(default_factory=dict)
    expect: Literal["success", "error"] = "success"
    # `retry` sends it twice. `cancel` sends it once, and cancels it while it runs.
    mode: Literal["once", "retry", "cancel"] = "once"


@dataclass(frozen=True, kw_only=True)
class Called:
    call: Call
    # Empty if the server lists no such tool.
    replies: tuple[Reply, ...] = ()
    # For `cancel`: whether it still ran when cancelled, and whether the server answered afterwards.
    cancelled: bool = False
    survived: bool = True


@dataclass(kw_only=True)
class Launched:
    seen: Observation = field(default_factory=lambda: Observation(transport="stdio"))
    calls: list[Called] = field(default_factory=list)
    # The first few lines of stdout that were no MCP message, and how many there were.
    stray: list[str] = field(default_factory=list)
    stray_count: int = 0
    stderr_tail: str = ""


def parse_plan(data: bytes) -> tuple[Call, ...]:
    table = read_table(data)
    rows = table.pop("call", None)
    if table or not isinstance(rows, list) or not 0 < len(rows) <= MAX_CALLS:
        raise InvalidDocumentError(
            f"a plan is from 1 to {MAX_CALLS} `[[call]]` tables, and no more"
        )
    return tuple(as_record(Call, row) for row in rows)
