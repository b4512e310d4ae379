"""What a finding about an exchange says, and the command that repeats it."""

import json
import shlex
from dataclasses import dataclass, replace

from roster_audit.evidence import quote
from roster_audit.probe.negative_tests import ENDED_SESSION, NEGATIVE_TESTS
from roster_audit.probe.record import HELLO, SESSION_HEADER, Reply, Request
from roster_audit.report import Confidence, Exchange, Finding
from roster_inventory.records.fields import Severity

_USUAL = ("accept", "content-type")


@dataclass(frozen=True, kw_only=True)
class Breach:
    """One way of breaking one rule."""

    check: str
    severity: Severity
    rule: str
    impact: str
    fix: str
    confidence: Confidence = "high"

    def found(
        self, summary: str, evidence: str, revision: str, reply: Reply, tool: str | None = None
    ) -> Finding:
        request = reply.request
        sent = json.dumps(request.message) if request.message else ""
        told = [f"[{k}: {v}]" for k, v in request.headers.items() if k not in _USUAL]
        got = json.dumps(reply.body) if reply.body else ""
        method = (request.message or {}).get("method", "")
        return Finding(
            check=self.check,
            severity=self.severity,
            tool=tool,
            summary=summary,
            confidence=self.confidence,
            evidence=quote(evidence),
            place=quote(f"{request.url} {method}") or "stdio",
            impact=self.impact,
            fix=self.fix,
            exchange=Exchange(
                revision=revision,
                request=quote(
                    f"{request.verb} {request.url} {' '.join(told)} {sent}"
                    if request.url
                    else sent,
                    500,
                ),
                reply=quote(f"{reply.summary} {got}", 500),
                rule=self.rule,
                reproduce=_command(request, self.check),
            ),
        )


def _command(request: Request, check: str) -> str:
    if not request.url:
        plan = "--plan PLAN " if (request.message or {}).get("method") == "tools/call" else ""
        return f"mcp-roster audit --launch {plan}-- COMMAND"
    if "accept" not in request.headers:
        # Over HTTP+SSE the answer comes on another connection.
        return "mcp-roster audit URL"
    if SESSION_HEADER not in request.headers or check == NEGATIVE_TESTS[ENDED_SESSION].check:
        return _curl(request)
    # The probe's own session is gone, so the command opens another.
    headers = {name: value for name, value in request.headers.items() if name != SESSION_HEADER}
    hello = {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": HELLO}
    opening = replace(request, headers={name: headers[name] for name in _USUAL}, message=hello)
    return (
        f"S=$({_curl(opening)} | grep -i ^{SESSION_HEADER}: | tr -d '\\r'); "
        f'{_curl(replace(request, headers=headers))} -H "$S"'
    )


def _curl(request: Request) -> str:
    command = ["curl", "-gsi", "-m", "10", "-X", request.verb]
    for name, value in request.headers.items():
        command += ["-H", f"{name}: {value}"]
    command += ["--data-raw", json.dumps(request.message)] if request.message else []
    # Shortened word by word: a cut after quoting could leave a server's text outside the quotes.
    return shlex.join(quote(word, 1000) for word in (*command, "--url", request.url))
