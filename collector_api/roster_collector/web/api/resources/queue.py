"""The queue."""

from typing import Annotated

from pydantic import BaseModel, Field

from roster_collector.admin.queries.queue import Action, queue_documents, select_queue
from roster_collector.values import Document
from roster_collector.web.api.operation import Call, Operation, Text
from roster_collector.web.api.paging import Page, Paged
from roster_collector.web.api.resources.servers import Status
from roster_inventory.records.fields import Severity


class QueueParams(Paged):
    search: Annotated[Text, Field(description="As for servers.")] = ""


class Waiting(BaseModel):
    kind: Annotated[
        str, Field(description="A kind of alert, `request`, `changed` or `handed-over`.")
    ]
    severity: Severity
    summary: str
    alert: int | None


class QueueRow(BaseModel):
    id: str
    label: str
    status: Status
    owner: str | None
    device_count: int
    severity: Severity
    waiting: list[Waiting]
    action: Annotated[Action, Field(description="What settles the first of `waiting`.")]
    suggested_owner: str | None
    place: Annotated[str, Field(description="As a `cursor`, it gives the rows after this one.")]


def list_queue(call: Call, args: QueueParams) -> Document:
    """List the servers that wait for a decision: the worst first, and then the most used."""
    rows = select_queue(call.tx, args.search, args.cursor).rows(args.limit + 1)
    items = list(queue_documents(call.tx, rows[: args.limit]))
    has_more = items and len(rows) > args.limit
    return {"items": items, "next": items[-1]["place"] if has_more else None}


OPERATIONS = [Operation("GET", "/queue", list_queue, Page[QueueRow])]
