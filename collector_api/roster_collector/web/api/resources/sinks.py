"""Where alerts are sent."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from roster_collector.integrations.sinks import sinks
from roster_collector.values import Document
from roster_collector.web.api.operation import Call, Input, Operation, Text
from roster_inventory.records.fields import Severity


class SinkRequest(Input):
    kind: Annotated[Text, Field(examples=list(sinks.KINDS))]
    url: Annotated[str, Field(max_length=4096)]
    min_severity: Severity = "info"
    label: Text = ""
    token: Annotated[Text | None, Field(description="Splunk's.")] = None
    digest: Annotated[bool, Field(description="Give a webhook the daily digest, as chat has.")] = (
        False
    )
    digest_hour: Annotated[int, Field(ge=0, le=23)] | None = None


class Sink(BaseModel):
    id: str
    kind: str
    label: str
    host: str
    min_severity: Severity
    digest_hour: int | None
    state: Literal["new", "ok", "failing", "disabled"]
    waiting: int
    refused: int
    dropped: int
    created_at: str
    last_sent_at: str | None
    last_error: str | None
    last_error_at: str | None
    retry_at: str | None


class NewSink(Sink):
    secret: Annotated[str | None, Field(description="A webhook's signing secret, shown only now.")]


class Trial(BaseModel):
    failure: Annotated[str | None, Field(description="Null if the sink took the message.")]


def list_sinks(call: Call) -> list[Document]:
    """List sinks and how each is doing. Their URLs and secrets never come back out."""
    return sinks.sink_documents(call.tx)


def add_sink(call: Call, args: SinkRequest) -> Document:
    """Add a sink."""
    return sinks.add_sink(call.tx, call.actor, **args.model_dump())


def test_sink(call: Call) -> Document:
    """Send a test message now."""
    return {"failure": sinks.try_sink(call.database, call.path["id"])}


def remove_sink(call: Call) -> None:
    """Remove a sink, and what waits for it."""
    sinks.remove_sink(call.tx, call.actor, call.path["id"])


OPERATIONS = [
    Operation("GET", "/sinks", list_sinks, list[Sink]),
    Operation("POST", "/sinks", add_sink, NewSink),
    Operation("POST", "/sinks/{id}/test", test_sink, Trial),
    Operation("DELETE", "/sinks/{id}", remove_sink),
]
