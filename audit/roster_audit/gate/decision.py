"""Hold an audit to the terms of an approval."""

from collections.abc import Iterator

from roster_audit.evidence import quote
from roster_audit.gate.attestations import Attestations, Group
from roster_audit.gate.conditions import Condition, hard_gate, listed, statements
from roster_audit.gate.terms import Terms, Use, denied, uses_in
from roster_audit.report import Finding, Report, Status, merge


def decide(report: Report, terms: Terms, attestations: Attestations) -> Report:
    uses = [Use("tool", row.name) for row in report.tools]
    uses += uses_in((line.kind, line.detail) for line in report.capabilities)
    conditions = hard_gate(terms, attestations, uses) if terms.gate else []
    told = [*conditions, *statements(terms.attested)]
    traffic = attestations.traffic or ()
    unseen = any(
        limit is not None and report.coverage.get(check) != "ok"
        for limit, check in ((terms.tools, "dangerous-tool"), (terms.scopes, "scope-creep"))
        if report.coverage.get(check, "not_applicable") != "not_applicable"
    )
    gate: Status = "inconclusive" if any(c.standing == "unverified" for c in conditions) else "ok"
    passed = "passes" if all(condition.met for condition in conditions) else "does not pass"
    part = Report(
        findings=(
            *(_outside(kind, values) for kind, values in denied(terms, uses).items()),
            *_strays(traffic),
            *(_unmet(condition) for condition in conditions if not condition.met),
        ),
        coverage={
            "outside-terms": "inconclusive" if unseen else "ok",
            "unapproved-traffic": "ok" if traffic else "not_applicable",
            "hard-gate": gate if conditions else "not_applicable",
        },
        read=(
            *(f"Capture: {_share(group, traffic)}." for group in traffic),
            *(_line(one) for one in told if one.standing != "unverified"),
            *([f"The hard gate {passed}."] if conditions else []),
        ),
        untested=tuple(_line(one) for one in told if one.standing == "unverified"),
    )
    return merge([report, part])


def _line(condition: Condition) -> str:
    return f"{condition.name}: {condition.standing} ({condition.detail})."


def _share(group: Group, traffic: tuple[Group, ...]) -> str:
    total = sum(one.requests for one in traffic)
    verdict = "allowed by" if group.allowed else "denied, as"
    return f"{group.requests:,} of {total:,} requests are {verdict} {quote(group.name, 120)}"


def _outside(kind: str, values: list[str]) -> Finding:
    return Finding(
        check="outside-terms",
        severity="critical",
        summary=f"The terms allow no such {kind.replace('-', ' ')}: {listed(values)}.",
        confidence="high",
        evidence=listed(values, 50),
        place="the terms",
        impact="The server has more than was approved.",
        fix="Take it from the server, or add it to the terms.",
    )


def _strays(traffic: tuple[Group, ...]) -> Iterator[Finding]:
    for group in traffic:
        if not group.allowed:
            yield Finding(
                check="unapproved-traffic",
                severity="critical",
                summary=f"{_share(group, traffic)}: {listed(group.hosts)}.",
                confidence="high",
                evidence=listed(group.hosts, 50),
                place="the capture",
                impact="Data can leave for a place that nobody approved.",
                fix="Stop that traffic, or list each host in the terms with its reason.",
            )


def _unmet(condition: Condition) -> Finding:
    return Finding(
        check="hard-gate",
        severity="critical" if condition.standing == "fails" else "high",
        summary=_line(condition),
        confidence="high",
        evidence=condition.detail,
        place="the hard gate",
        impact="The gate does not pass.",
        fix="Meet the condition, and hand in the evidence or an attestation.",
    )
