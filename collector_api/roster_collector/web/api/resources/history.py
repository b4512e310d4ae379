"""History, the logs of decisions and events, and exports."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BaseModel, Field

from roster_collector.admin.history import spans
from roster_collector.admin.history.cyclonedx import (
    MEDIA_TYPE,
    inventory_cyclonedx,
    spans_cyclonedx,
)
from roster_collector.admin.history.limits import limits_of
from roster_collector.admin.history.spreadsheet import spans_csv
from roster_collector.admin.queries.decisions import (
    DecisionFilter,
    decision_document,
    select_decisions,
)
from roster_collector.admin.queries.events import EventFilter, event_document, select_events
from roster_collector.values import Document
from roster_collector.web.api.operation import Call, Input, Operation, Text
from roster_collector.web.api.paging import Page, Paged, PagedAbout, next_rows, page_of
from roster_inventory.records.fields import Severity

Date = Annotated[Text, Field(description="A day in UTC, or a time.", examples=["2025-09-17"])]


class Question(Input):
    server: Annotated[Text, Field(description="An id, package name or URL.")] = ""
    version: Text = ""
    digest: Text = ""
    person: Text = ""
    device: Text = ""
    since: Date = ""
    until: Date = ""


class PagedQuestion(Paged, Question):
    pass


class AsOf(Input):
    as_of: Date = ""


class Span(BaseModel):
    id: int
    server: str
    label: str
    identity: str
    device: str
    hostname: str
    person: str | None
    user: str
    client: str
    name: str
    version: str | None
    sha256: str | None
    pin: str
    enabled: bool
    started_at: str
    ended_at: str | None
    seen_running: bool
    credentials: Annotated[list[str], Field(description="Names, never values.")]
    edit: Annotated[str | None, Field(description="A grave edit, or a replaced credential.")]
    current_owner: str | None
    current_status: str


class Answer(Page[Span]):
    limits: Annotated[list[str], Field(description="What the answer leaves out, in sentences.")]


class Decision(BaseModel):
    id: int
    at: str
    actor: str
    action: str
    server: str | None
    device: str | None
    alert: int | None
    reason: str
    detail: dict[str, Any]


class Event(BaseModel):
    id: int
    at: str
    type: str
    severity: Severity
    server: str | None
    device: str | None
    data: dict[str, Any]


def list_history(call: Call, args: PagedQuestion) -> Document:
    """Say who had a server, version or digest, and when."""
    asked = args.model_dump(include=set(Question.model_fields))
    where = spans.question(call.tx, **asked)
    found = spans.span_documents(call.tx, where, after=args.number, limit=args.limit + 1)
    is_empty = not spans.select_spans(call.tx, where).count_up_to(1)
    return page_of(args, found) | {"limits": limits_of(call.tx, asked, is_empty=is_empty)}


def export_history(call: Call, args: Question) -> Iterator[str]:
    """Export the whole answer to a history question as CSV."""
    return spans_csv(call.database, spans.question(call.tx, **args.model_dump()))


def export_history_cyclonedx(call: Call, args: Question) -> Iterator[str]:
    """Export the whole answer to a history question as CycloneDX 1.6."""
    return spans_cyclonedx(call.database, spans.question(call.tx, **args.model_dump()))


def export_inventory(call: Call, args: AsOf) -> Iterator[str]:
    """Export the inventory, now or as of a date, as CSV."""
    return spans_csv(call.database, spans.present_at(spans.moment(call.tx, args.as_of)))


def export_cyclonedx(call: Call, args: AsOf) -> Iterator[str]:
    """Export the inventory, now or as of a date, as CycloneDX 1.6."""
    return inventory_cyclonedx(call.database, spans.moment(call.tx, args.as_of))


def list_decisions(call: Call, args: PagedAbout) -> Document:
    """List who decided what, oldest first."""
    wanted = DecisionFilter(**args.ids(call.tx), with_access=call.caller.role == "admin")
    found = select_decisions(call.tx, wanted)
    return page_of(args, map(decision_document, next_rows(args, found)))


def list_events(call: Call, args: PagedAbout) -> Document:
    """List what happened, oldest first: alerts, inventory changes and decisions."""
    wanted = EventFilter(**args.ids(call.tx), with_access=call.caller.role == "admin")
    found = select_events(call.tx, wanted)
    return page_of(args, map(event_document, next_rows(args, found)))


OPERATIONS = [
    Operation("GET", "/history", list_history, Answer),
    Operation("GET", "/exports/history.csv", export_history, "text/csv"),
    Operation("GET", "/exports/history.cdx.json", export_history_cyclonedx, MEDIA_TYPE),
    Operation("GET", "/exports/inventory.csv", export_inventory, "text/csv"),
    Operation("GET", "/exports/inventory.cdx.json", export_cyclonedx, MEDIA_TYPE),
    Operation("GET", "/decisions", list_decisions, Page[Decision]),
    Operation("GET", "/events", list_events, Page[Event]),
]
