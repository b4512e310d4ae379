"""Tool calls that passed a wrapper, and the policy that wrappers follow."""

from typing import Annotated

from pydantic import BaseModel, Field

from roster_cli.errors import CommandError
from roster_collector.admin.queries.calls import CallFilter, call_document, select_calls
from roster_collector.admin.queries.preview import preview
from roster_collector.admin.review.policy import Terms, set_terms, terms_document
from roster_collector.values import Document
from roster_collector.web.api.operation import Call, Input, Operation, Text
from roster_collector.web.api.paging import Page, Paged
from roster_inventory.records.policy import MAX_RATE, Mode

# A cursor is a call's time and its id, in this many hex digits each.
_DIGITS = 15


class CallParams(Paged):
    server: Text | None = None
    device: Text | None = None
    damaged: Annotated[bool, Field(description="Only where a log's chain is not intact.")] = False


class NewTerms(Input):
    mode: Mode
    enforced: Annotated[
        list[Text],
        Field(max_length=100, description="With the mode `report`: the violations to refuse."),
    ] = Field(default_factory=list)
    rate: Annotated[int, Field(ge=1, le=MAX_RATE)] | None = None
    contact: Text = ""


class ToolCall(BaseModel):
    id: int
    at: str
    device: str
    hostname: str
    person: str | None
    user: str
    client: str
    server: str
    server_name: str
    tool: str
    outcome: str
    count: int
    milliseconds: int
    violation: str | None
    version: str | None
    sha256: str | None
    path: str | None
    hash: str
    chain: str
    missing: int


class WrapperPolicy(BaseModel):
    mode: Mode
    enforced: list[str]
    rate: int | None
    contact: str
    devices: int
    devices_holding: int
    devices_all_or_nothing: int


class Refused(BaseModel):
    device: str
    hostname: str
    person: str | None
    user: str
    server: str
    server_name: str
    calls: int
    last_at: str


class ViolationPreview(BaseModel):
    violation: str
    calls: int
    people: int
    servers: int
    who: list[Refused]


class PolicyPreview(BaseModel):
    items: list[ViolationPreview]


def list_calls(call: Call, args: CallParams) -> Document:
    """List tool calls, newest first."""
    place = None
    if cursor := args.cursor:
        if len(cursor) != 2 * _DIGITS:
            raise CommandError("that cursor is not from this list; pass on its `next` unchanged.")
        place = int(cursor[:_DIGITS], 16), int(cursor[_DIGITS:], 16)
    wanted = CallFilter(server=args.server, device=args.device, damaged=args.damaged, before=place)
    rows = select_calls(call.tx, wanted).rows(args.limit + 1)
    last = rows[-2] if len(rows) > args.limit else None
    return {
        "items": [call_document(row) for row in rows[: args.limit]],
        "next": f"{last.at:0{_DIGITS}x}{last.id:0{_DIGITS}x}" if last else None,
    }


def get_policy(call: Call) -> Document:
    """Give the wrappers' policy, and how many devices have fetched it."""
    return terms_document(call.tx)


def set_policy(call: Call, args: NewTerms) -> Document:
    """Replace what is enforced, the cap on calls per tool per minute, and whom to ask."""
    given: Document = {**args.model_dump(), "enforced": tuple(args.enforced)}
    set_terms(call.tx, call.actor, Terms(**given))
    return terms_document(call.tx)


def preview_policy(call: Call) -> Document:
    """Give, for each violation, who would have been refused in the last week."""
    return {"items": preview(call.tx)}


OPERATIONS = [
    Operation("GET", "/calls", list_calls, Page[ToolCall]),
    Operation("GET", "/policy", get_policy, WrapperPolicy),
    Operation("GET", "/policy/preview", preview_policy, PolicyPreview),
    Operation("PUT", "/policy", set_policy, WrapperPolicy),
]
