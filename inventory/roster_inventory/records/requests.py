"""A user's requests for servers, and the security team's answers."""

from dataclasses import dataclass
from typing import Annotated, Literal

from roster_inventory.records.fields import (
    Digest,
    Given,
    Identity,
    Limit,
    Otherwise,
    Prose,
    Version,
    Word,
)
from roster_inventory.records.install import Package

REQUESTS_ROUTE = "/v1/requests"
REQUESTS_TYPE = "application/vnd.mcp-roster.requests.v1+json"
# Open at once, for one person.
MAX_REQUESTS = 20


@dataclass(frozen=True, kw_only=True)
class ServerRequest:
    # Random. The answer is known by it.
    token: Digest
    server: Identity
    package: Package | None = None
    version: Version | None = None
    # The registry that the laptop would get it from. Empty for the default.
    origin: Word = ""
    reason: Prose


@dataclass(frozen=True, kw_only=True)
class RequestBatch:
    # Whose home they were in. The files have no say in this.
    user: Given
    requests: Annotated[tuple[ServerRequest, ...], Limit(max_length=MAX_REQUESTS)]


@dataclass(frozen=True, kw_only=True)
class RequestAnswer:
    state: Annotated[Literal["open", "approved", "declined"], Otherwise("open")]
    note: Prose = ""
    # What to paste into a config.
    line: Word = ""


@dataclass(frozen=True, kw_only=True)
class RequestReceipt:
    """By token. A request that is missing was over a limit, and is sent again later."""

    answers: dict[Digest, RequestAnswer]
