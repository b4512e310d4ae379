"""How the server met wrong requests, and whether its errors are well formed."""

from collections.abc import Iterator

from roster_audit.offering import member
from roster_audit.probe.judge.wording import Breach
from roster_audit.probe.negative_tests import ENDED_SESSION, NEGATIVE_TESTS, ORIGIN
from roster_audit.probe.record import Attempt, Observation, Reply
from roster_audit.report import Finding, Report, Status, merge

_MALFORMED_ERROR = Breach(
    check="error-shape",
    severity="low",
    rule="A JSON-RPC error has an integer `code` and a string `message`, and no `result`.",
    impact="A client may take a failure for a success.",
    fix="Send errors as JSON-RPC 2.0 has them.",
)


def boundaries(seen: Observation) -> Report:
    unmet: Status = "not_applicable" if seen.conversations else "inconclusive"
    parts = [Report(coverage={test.check: unmet for test in NEGATIVE_TESTS.values()})]
    tried = {attempt.test for attempt in seen.attempts}
    if seen.conversations and ORIGIN not in tried:
        parts.append(Report(coverage={NEGATIVE_TESTS[ORIGIN].check: "inconclusive"}))
    # One finding for each test, though it ran in both eras.
    findings: dict[str, Finding] = {}
    for attempt in seen.attempts:
        status: Status = "ok" if _is_telling(attempt.reply) else "inconclusive"
        parts.append(Report(coverage={NEGATIVE_TESTS[attempt.test].check: status}))
        for finding in _judged(attempt) if status == "ok" else ():
            findings.setdefault(finding.summary, finding)
    return merge([*parts, Report(findings=tuple(findings.values())), error_shapes(seen)])


def error_shapes(seen: Observation) -> Report:
    replies = [*seen.replies, *(attempt.reply for attempt in seen.attempts)]
    # A refusal by the HTTP layer, such as OAuth's, need not be JSON-RPC.
    errors = [
        reply
        for reply in replies
        if reply.body
        and reply.body.get("error") is not None
        and ("jsonrpc" in reply.body or (reply.status or 200) < 300)
    ]
    revision = seen.conversations[-1].revision if seen.conversations else "unknown"
    summary = "An error is not in JSON-RPC's shape."
    bad = [reply for reply in errors if not _is_well_formed(reply)][:1]
    return Report(
        findings=tuple(_MALFORMED_ERROR.found(summary, str(r.body), revision, r) for r in bad),
        coverage={"error-shape": "ok" if errors else "not_applicable"},
    )


def _is_well_formed(reply: Reply) -> bool:
    has_message = isinstance(member(reply.body, "error").get("message"), str)
    return type(reply.code) is int and has_message and "result" not in (reply.body or {})


def _is_telling(reply: Reply) -> bool:
    """A demand for a token, or for patience, comes before the check that was being tried."""
    return reply.failure is None and reply.status not in (None, 401, 429, 502, 503, 504)


def _judged(attempt: Attempt) -> Iterator[Finding]:
    test, reply = NEGATIVE_TESTS[attempt.test], attempt.reply
    # A server with no tools has let the request in, too, if it says so with 200.
    let_in = reply.status == 200 and (attempt.test == ORIGIN and reply.code in (None, -32601))
    accepted = reply.result is not None or let_in
    exact = reply.status == test.status and test.code in (None, reply.code)
    if not accepted and (exact or attempt.revision < test.exact_since):
        return
    answer = {"HTTP": test.status, "error": test.code}
    wanted = " and ".join(f"{part} {number}" for part, number in answer.items() if number)
    breach = Breach(
        check=test.check,
        severity=test.severity if accepted else "low",
        # Which origins are valid is the server's choice, and a session may end a moment later.
        confidence="medium" if attempt.test in (ORIGIN, ENDED_SESSION) else "high",
        rule=test.rule,
        impact=test.impact if accepted else "A client cannot tell why it was refused.",
        fix=f"Answer it with {wanted}.",
    )
    summary = f"accepts {test.what}" if accepted else f"refuses {test.what}, but not with {wanted}"
    yield breach.found(f"The server {summary}.", reply.summary, attempt.revision, reply)
