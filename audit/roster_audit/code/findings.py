"""Facts and verdicts as parts of an audit's report."""

from collections.abc import Sequence

from roster_audit.code.verdict import NOTHING_NEW, Gain, Verdict, abilities
from roster_audit.evidence import quote
from roster_audit.report import Capability, Finding, Report
from roster_inventory.records.facts import PackageFacts
from roster_inventory.records.fields import Severity

# Honest servers do these all the time. Only gaining one is a finding.
_EVERYDAY = ("sent", "endpoint", "started")
_LIMITS = "Behaviour: nothing was run or contacted, and code can hide from being read."


def audit_build(build: Sequence[PackageFacts]) -> Report:
    """What the code can do. What honest code seldom does is also a finding."""
    found = [gain for gain in abilities(build) if gain.severity != "low"]
    rare = [
        gain
        for gain in found
        if gain.severity == "high"
        and not (gain.fact.kind in ("destination", "program") and gain.fact.role in _EVERYDAY)
    ]
    unread = any(gain.fact.kind == "unreadable" for gain in found)
    return Report(
        findings=tuple(_finding("code-risk", "medium", "The code", gain) for gain in rare),
        coverage={"code-risk": "inconclusive" if unread else "ok"},
        untested=(_LIMITS,),
        capabilities=tuple(
            Capability(server=quote(build[0].name, 128), kind=gain.fact.kind, detail=_safe(gain))
            for gain in found
        ),
    )


def audit_change(verdict: Verdict, *, changed: bool) -> Report:
    gains = [gain for gain in verdict.gains if gain.severity != "low"]
    findings = [_finding("code-change", gain.severity, "The new code", gain) for gain in gains]
    routine = Finding(
        check="code-change",
        severity="low",
        summary=f"The code changed: {NOTHING_NEW}.",
        confidence="medium",
        evidence="; ".join(map(_safe, verdict.gains[:3])),
        place="",
        impact="A routine release, as far as reading can tell.",
        fix="Read the diff if the server is a sensitive one.",
    )
    unread = any(gain.fact.kind == "unreadable" for gain in gains)
    return Report(
        findings=tuple(findings or [routine] * changed),
        coverage={"code-change": "inconclusive" if unread else "ok"},
    )


def _safe(gain: Gain) -> str:
    """A file's name is the publisher's text."""
    return quote(gain.text, 600)


def _finding(check: str, severity: Severity, subject: str, gain: Gain) -> Finding:
    fact = gain.fact
    return Finding(
        check=check,
        severity=severity,
        summary=f"{subject} {_safe(gain)}.",
        confidence="high" if fact.loaded and fact.role != "named" else "medium",
        evidence=quote(f"{fact.kind}, {fact.role}: {fact.value}"),
        place=quote(f"{fact.file}:{fact.line}" if fact.line else fact.file),
        impact="A server's code runs with all of its user's rights.",
        fix="Read that code, or have its publisher explain it, before you approve this version.",
        server=quote(fact.package, 128) or None,
        file=fact.file or None,
        line=fact.line,
    )
