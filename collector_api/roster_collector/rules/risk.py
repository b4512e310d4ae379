"""The evidence that an install gives against itself. Pure, and quiet about ordinary power."""

import hashlib
from collections.abc import Iterable, Iterator

from roster_audit.access import access_of
from roster_audit.entries.capabilities import risk
from roster_audit.report import Finding
from roster_collector.rules.context import DEFERRED, Context
from roster_collector.rules.model import MAX_KEY, UNJUDGED, Evidence, Tracked
from roster_inventory.records.fields import SEVERITIES, Severity

ALERTING = ("medium", "high", "critical")
# Of each kind, for one install. The server's page shows the rest.
_MAX_ROWS = 10


def tool_risk(tracked: Tracked, context: Context) -> Iterator[Evidence]:
    install = tracked.install
    if install.enabled and install.tool_lists:
        judged = context.judge.audit(install.tool_lists)
        report = judged.report
        if judged is DEFERRED:
            summary = f"The tools of {context.server.label} have not been judged yet."
            yield Evidence(
                kind="tool-risk",
                reason=UNJUDGED,
                severity="medium",
                summary=summary,
                cause=UNJUDGED,
            )
        elif report.coverage["tool-poisoning"] == "inconclusive":
            summary = f"{context.server.label} has more tool text than can be judged in full."
            yield Evidence(kind="tool-risk", reason="too-large", severity="medium", summary=summary)
        for finding in worst(filter(_is_notable, report.findings)):
            is_urgent = finding.check == "tool-poisoning" and finding.confidence != "low"
            severity: Severity = "high" if is_urgent else "medium"
            yield evidence_of(finding, context.server.label, "tool-risk", finding.check, severity)


def risky_access(tracked: Tracked, context: Context) -> Iterator[Evidence]:
    if tracked.install.enabled:
        # Giving a server a folder is what people install it for.
        lines = (line for line in access_of(tracked.install) if line.severity in ALERTING)
        for line in [line for line in lines if line.kind != "path"][:_MAX_ROWS]:
            yield Evidence(
                kind="risky-access",
                reason=line.kind,
                severity="medium",
                summary=risk(line, context.server.label).summary,
                cause=f"{line.kind} {line.detail}"[:MAX_KEY],
            )


def worst(findings: Iterable[Finding]) -> list[Finding]:
    """Poisoned text comes first, so that a flood of lesser findings cannot crowd it out."""
    return sorted(
        findings, key=lambda one: (one.check != "tool-poisoning", -SEVERITIES.index(one.severity))
    )[:_MAX_ROWS]


def evidence_of(
    finding: Finding, label: str, kind: str, reason: str, severity: Severity
) -> Evidence:
    # With the words in it, acknowledging one text does not cover the next.
    cause = ascii((finding.check, finding.tool, finding.evidence)).encode()
    return Evidence(
        kind=kind,
        reason=reason,
        severity=severity,
        summary=f"{label}: {finding.summary} Evidence: {finding.evidence}",
        cause=hashlib.sha256(cause).hexdigest()[:32],
    )


def _is_notable(finding: Finding) -> bool:
    """Of the dangerous tools, only a shell or an interpreter is out of the ordinary."""
    if finding.check == "dangerous-tool":
        return finding.severity == "high"
    return finding.severity in ALERTING
