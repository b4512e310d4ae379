"""What a probe saw, unjudged, and the limits within which it looks."""

import json
from dataclasses import dataclass, field
from typing import Any

from roster_audit.offering import member

Json = dict[str, Any]

MODERN = "2026-07-28"
LEGACY = "2025-11-25"
CLIENT = {"name": "mcp-roster", "version": "1"}
HELLO = {"protocolVersion": LEGACY, "capabilities": {}, "clientInfo": CLIENT}
META = "io.modelcontextprotocol/"
UNSUPPORTED_VERSION = -32022
METHOD_NOT_FOUND = -32601
SESSION_HEADER = "mcp-session-id"
MAX_DEPTH = 100
# Why the guard refuses a URL, where its address is not the reason.
PLAIN_HTTP, NOT_WEB = "plain http", "not a web address"


@dataclass(frozen=True, kw_only=True)
class Limits:
    request_seconds: float = 10
    total_seconds: float = 45
    # Beyond the total, for ending sessions or a process.
    closing_seconds: float = 5
    reply_bytes: int = 8 * 2**20
    metadata_bytes: int = 256 * 1024
    total_bytes: int = 32 * 2**20
    pages: int = 100
    items: int = 5000
    redirects: int = 3


@dataclass(frozen=True, kw_only=True)
class Request:
    # Empty on stdio.
    url: str = ""
    verb: str = "POST"
    headers: dict[str, str] = field(default_factory=dict)
    message: Json | None = None


@dataclass(frozen=True, kw_only=True)
class Reply:
    request: Request
    status: int | None = None
    headers: dict[str, str] = field(default_factory=dict)
    # The JSON object that answered, if one did.
    body: Json | None = None
    # Why there is no whole answer.
    failure: str | None = None

    @property
    def result(self) -> Json | None:
        found = (self.body or {}).get("result")
        return found if isinstance(found, dict) else None

    @property
    def code(self) -> object:
        return member(self.body, "error").get("code")

    @property
    def summary(self) -> str:
        parts = (self.status and f"HTTP {self.status}", self.failure)
        answer = "a result" if self.result is not None else self.code and f"error {self.code}"
        return ", ".join(str(part) for part in (*parts, answer) if part) or "no result"


@dataclass(kw_only=True)
class Conversation:
    """One handshake that worked, and the lists that followed."""

    revision: str
    greeting: Json
    lists: dict[str, list[Any]] = field(default_factory=dict)
    # The first reply to `tools/list`.
    listing: Reply | None = None
    # Lists that were not read to their end, and why.
    cut: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Refusal:
    """A URL that the server chose and the guard did not allow."""

    url: str
    named_by: str
    kind: str
    # The request whose reply named it.
    source: Request


@dataclass(kw_only=True)
class Discovery:
    challenge_scope: str | None = None
    resource: Reply | None = None
    # By the issuer that was asked for.
    issuers: dict[str, Reply | None] = field(default_factory=dict)
    # False if a document could not be fetched, as opposed to not being there.
    complete: bool = False
    # True if a URL that a document names could not be placed, as when its name does not resolve.
    unplaced: bool = False


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """A deliberately wrong request, by the name of its row in `NEGATIVE_TESTS`."""

    test: str
    revision: str
    reply: Reply


@dataclass(kw_only=True)
class Observation:
    """Filled in as the probe goes, so that what was seen outlives a limit being reached."""

    url: str = ""
    transport: str = "Streamable HTTP"
    conversations: list[Conversation] = field(default_factory=list)
    # Every reply to a handshake or a list.
    replies: list[Reply] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list)
    # One for each legacy handshake, in order.
    session_ids: list[str] = field(default_factory=list)
    sessions_left: int = 0
    discovery: Discovery = field(default_factory=Discovery)
    refusals: list[Refusal] = field(default_factory=list)


def decoded(data: bytes) -> Json | None:
    """The JSON object in the bytes, if it is one of no more than MAX_DEPTH levels."""
    try:
        document = json.loads(data)
    except (ValueError, RecursionError):
        return None
    if not isinstance(document, dict):
        return None
    level: list[Any] = [document]
    for _ in range(MAX_DEPTH):
        if not level:
            return document
        inside = (item for one in level for item in (one.values() if type(one) is dict else one))
        level = [item for item in inside if isinstance(item, dict | list)]
    return None


def words(value: object) -> list[str]:
    """The strings of what should be a list of them."""
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str)]
