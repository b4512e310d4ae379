"""Where a blocked server is stopped, and who has had it."""

from pydantic import BaseModel

from roster_collector.admin.queries.incident import incident
from roster_collector.admin.review.subjects import find_server
from roster_collector.values import Document
from roster_collector.web.api.operation import Call, Operation


class IncidentBlock(BaseModel):
    subject: str
    reason: str
    by: str
    at: str


class BlockedEntry(BaseModel):
    user: str
    client: str
    name: str
    has_blocked_code: bool
    stopped_by: list[str]
    why: str | None
    explanation: str | None


class IncidentLaptop(BaseModel):
    device: str
    hostname: str
    person: str | None
    last_seen: str
    stopped: bool
    entries: list[BlockedEntry]


class Exposure(BaseModel):
    device: str
    hostname: str
    person: str | None
    user: str
    versions: list[str]
    since: str
    until: str | None
    ran: bool
    running: bool | None
    calls: int
    credentials: list[str]


class CredentialToRotate(BaseModel):
    name: str
    users: int


class Incident(BaseModel):
    server: str
    label: str
    blocks: list[IncidentBlock]
    stopped: int
    total: int
    laptops: list[IncidentLaptop]
    exposed: list[Exposure]
    credentials: list[CredentialToRotate]


def get_incident(call: Call) -> Document:
    """Say where a blocked server is stopped, who ran it, and which credentials to rotate."""
    return incident(call.tx, find_server(call.tx, call.path["server"]))


OPERATIONS = [Operation("GET", "/servers/{server}/incident", get_incident, Incident)]
