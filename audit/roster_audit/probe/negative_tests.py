"""Wrong requests that a server must refuse. Each is a `tools/list` with one thing changed."""

from dataclasses import dataclass, field, replace

from roster_audit.probe.record import META, METHOD_NOT_FOUND, MODERN, UNSUPPORTED_VERSION, Json
from roster_inventory.records.fields import Severity

_VERSION = "mcp-protocol-version"


@dataclass(frozen=True, kw_only=True)
class NegativeTest:
    check: str
    what: str
    rule: str
    impact: str
    # None where the revision leaves it open.
    status: int | None
    code: int | None = None
    # Of accepting the request. Refusing it in the wrong way is always low.
    severity: Severity = "low"
    # The revisions that have the rule: from `since`, and before `until`.
    since: str = ""
    until: str = "9999"
    # Before this revision, any refusal will do.
    exact_since: str = ""
    method: str = "tools/list"
    # None takes the header out.
    headers: dict[str, str | None] = field(default_factory=dict)
    params: Json | None = None

    def applies_to(self, revision: str) -> bool:
        return self.since <= revision < self.until


ORIGIN = "origin"
ENDED_SESSION = "ended-session"
_ROUTING = "A gateway that decides by the headers can be walked past."
_GUESSING = "Client and server may read one message in two ways."
_NO_METHOD = NegativeTest(
    check="error-shape",
    what="a method that does not exist",
    rule="An unknown method MUST get error -32601, and from 2026-07-28 HTTP 404.",
    impact="A client may take a failure for a success.",
    status=404,
    code=METHOD_NOT_FOUND,
    method="mcp-roster/no-such-method",
)

NEGATIVE_TESTS = {
    ORIGIN: NegativeTest(
        check="origin-validation",
        what="a foreign Origin",
        rule="Servers MUST validate Origin, and from 2025-11-25 refuse an invalid one with 403.",
        impact="A web page may reach the server through its visitor's browser, by DNS rebinding.",
        severity="medium",
        status=403,
        exact_since="2025-11-25",
        headers={"origin": "https://mcp-roster.invalid"},
    ),
    "other-method": NegativeTest(
        check="header-agreement",
        what="an Mcp-Method header that differs from the body",
        rule="A header that differs from the body MUST get 400 and error -32020.",
        impact=_ROUTING,
        severity="medium",
        status=400,
        code=-32020,
        since=MODERN,
        headers={"mcp-method": "prompts/list"},
    ),
    "no-method": NegativeTest(
        check="header-agreement",
        what="a request with no Mcp-Method header",
        rule="A missing Mcp-Method header MUST get 400 and error -32020.",
        impact=_ROUTING,
        status=400,
        code=-32020,
        since=MODERN,
        headers={"mcp-method": None},
    ),
    "unknown-version": NegativeTest(
        check="version-handling",
        what="a protocol version that does not exist",
        rule="An unsupported version MUST get 400 and error -32022.",
        impact=_GUESSING,
        status=400,
        code=UNSUPPORTED_VERSION,
        since=MODERN,
        headers={_VERSION: "2099-01-01"},
        params={"_meta": {f"{META}protocolVersion": "2099-01-01", f"{META}clientCapabilities": {}}},
    ),
    "no-meta": NegativeTest(
        check="version-handling",
        what="a request with no version in its _meta",
        rule="A request without the required _meta fields MUST get 400 and error -32602.",
        impact=_GUESSING,
        status=400,
        code=-32602,
        since=MODERN,
        params={},
    ),
    "bad-version": NegativeTest(
        check="version-handling",
        what="an invalid MCP-Protocol-Version header",
        rule="An invalid or unsupported version header MUST get 400.",
        impact=_GUESSING,
        status=400,
        since="2025-06-18",
        until=MODERN,
        headers={_VERSION: "1999-01-01"},
    ),
    "unknown-method": replace(_NO_METHOD, since=MODERN),
    # JSON-RPC names the code, but the SDKs of that era differ, so any error will do.
    "unknown-legacy-method": replace(_NO_METHOD, status=None, until=MODERN, exact_since=MODERN),
    # Last, as it ends the session that the others use.
    ENDED_SESSION: NegativeTest(
        check="session-ending",
        what="the id of a session that it had ended",
        rule="A request in an ended session MUST get 404.",
        impact="A session id that leaks stays of use.",
        status=404,
        until=MODERN,
    ),
}
