"""Tool calls that passed the wrapper, as the agent ships them."""

from dataclasses import dataclass
from typing import Annotated, Literal

from roster_inventory.records.fields import (
    Count,
    Digest,
    Identity,
    Kind,
    Limit,
    Otherwise,
)

CALLS_ROUTE = "/v1/calls"
CALLS_TYPE = "application/vnd.mcp-roster.calls.v1+json"
MAX_CALLS = 500
MAX_NAME = 200
MAX_PATH = 1000
# Tool lists that passed the wrapper have this source, followed by the client's name.
WRAPPER_SOURCE = "wrap:"

Short = Annotated[str, Limit(max_length=MAX_NAME, pattern=r"^[^\x00]*$")]
Name = Annotated[Short, Kind.NAME]
Path = Annotated[str, Limit(max_length=MAX_PATH, pattern=r"^[^\x00]*$"), Kind.PLACE]
Outcome = Literal["ok", "tool-error", "error", "cancelled", "unanswered", "refused", "unknown"]


@dataclass(frozen=True, kw_only=True)
class Call:
    # Seconds since the epoch, by the laptop's clock.
    at: Count
    # As the client named itself.
    client: Name
    tool: Name
    outcome: Annotated[Outcome, Otherwise("unknown")]
    milliseconds: Count = 0
    # Equal refusals in a row are one record, so that a loop cannot flush the log.
    count: Annotated[int, Limit(ge=1, le=10**9)] = 1
    # Why it was refused; or if it was not, why an enforcing policy would have refused it.
    violation: Name | None = None
    # The other violations that held, since each can be enforced by itself.
    also: Annotated[tuple[Name, ...], Limit(max_length=16)] = ()
    # The server's identity, and its code as it was on disk when it started.
    server: Identity = ""
    version: Annotated[Short, Kind.VERSION] | None = None
    sha256: Digest | None = None
    path: Path | None = None


@dataclass(frozen=True, kw_only=True)
class Link:
    """A call and its place in one user's hash chain."""

    # Made anew whenever a log starts from nothing.
    log: Digest
    number: Count
    previous: Digest
    hash: Digest
    call: Call
    # The agent found that the line does not have the hash that it claims.
    altered: bool = False


@dataclass(frozen=True, kw_only=True)
class CallBatch:
    # Whose home the log was in. The log has no say in this.
    user: Annotated[Short, Kind.GIVEN]
    links: Annotated[tuple[Link, ...], Limit(max_length=MAX_CALLS)]
    # It could not be delivered in its turn, and later calls went ahead.
    late: bool = False


@dataclass(frozen=True, kw_only=True)
class CallReceipt:
    """The batch is committed. `new` leaves out the calls that the collector already had."""

    new: Count
