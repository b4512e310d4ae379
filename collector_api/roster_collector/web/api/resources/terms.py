"""The terms of an approval, and scheduled probes."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from roster_audit.gate.attestations import Group
from roster_audit.gate.conditions import Condition
from roster_audit.gate.terms import Terms
from roster_collector.admin.review import probes, terms
from roster_collector.admin.review.compliance import compliance_document
from roster_collector.admin.review.subjects import find_server
from roster_collector.values import Document
from roster_collector.web.api.operation import Call, Input, Operation, Text

_FILE = "application/octet-stream"


class Schedule(Input):
    url: Annotated[Text | None, Field(description="If laptops withhold part of it.")] = None
    hours: Annotated[float, Field(ge=probes.MIN_HOURS, le=probes.MAX_HOURS)] = probes.DEFAULT_HOURS
    allow_private: bool = False


class Compliance(BaseModel):
    terms: Terms | None
    traffic: list[Group]
    gate: list[Condition]
    statements: list[Condition]
    obstacles: list[str]


class Probe(BaseModel):
    server: str
    label: str
    hours: float
    allow_private: bool
    due_at: str
    probed_at: str | None
    error: str | None
    result: dict[str, Any] | None


def get_terms(call: Call) -> Document:
    """Show the server's terms and its hard gate. It can be approved if `obstacles` is empty."""
    return compliance_document(call.tx, find_server(call.tx, call.path["server"]))


def set_terms(call: Call) -> Document:
    """Set the terms from a TOML file."""
    terms.set_terms(call.tx, call.actor, find_server(call.tx, call.path["server"]), call.body)
    return get_terms(call)


def clear_terms(call: Call) -> None:
    """Take the terms away."""
    terms.set_terms(call.tx, call.actor, find_server(call.tx, call.path["server"]), None)


def hand_in_capture(call: Call) -> Document:
    """Compare a HAR capture with the terms. Only hosts and counts are kept."""
    terms.hand_in_capture(call.database, call.actor, call.path["server"], call.body)
    return get_terms(call)


def hand_in_read_only_tools(call: Call) -> Document:
    """Hand in the tools/list result that a read-only token gets."""
    terms.hand_in_read_only(call.database, call.actor, call.path["server"], call.body)
    return get_terms(call)


def list_probes(call: Call) -> list[Document]:
    """List the scheduled probes, each with its last result."""
    return probes.probe_documents(call.tx)


def start_probe(call: Call, args: Schedule) -> None:
    """Probe this remote server at once, and then on a schedule."""
    server = find_server(call.tx, call.path["server"])
    probes.turn_on(call.tx, call.actor, server, **args.model_dump())


def stop_probe(call: Call) -> None:
    """Stop probing it, and forget what was seen."""
    probes.turn_off(call.tx, call.actor, find_server(call.tx, call.path["server"]))


_TERMS = "/servers/{server}/terms"
OPERATIONS = [
    Operation("GET", _TERMS, get_terms, Compliance),
    Operation("PUT", _TERMS, set_terms, Compliance, upload=_FILE),
    Operation("DELETE", _TERMS, clear_terms),
    Operation("PUT", f"{_TERMS}/capture", hand_in_capture, Compliance, upload=_FILE),
    Operation(
        "PUT", f"{_TERMS}/read-only-tools", hand_in_read_only_tools, Compliance, upload=_FILE
    ),
    Operation("GET", "/probes", list_probes, list[Probe]),
    Operation("PUT", "/servers/{server}/probe", start_probe),
    Operation("DELETE", "/servers/{server}/probe", stop_probe),
]
