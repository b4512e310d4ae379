"""What an audit finds, what it covered, and the outcome that follows from both."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from roster_inventory.records.fields import SEVERITIES, Severity

Confidence = Literal["low", "medium", "high"]
# `ok` says that the check ran to its end, whether or not it found something.
Status = Literal["ok", "inconclusive", "not_applicable"]
Coverage = Mapping[str, Status]
Effect = Literal["read", "create", "modify", "delete", "send", "approve", "execute"]
Reach = Literal["url", "path", "query"]

AVOID = "avoid connection"
REVIEW = "review required"
NO_BLOCKER = "no blocking issue found in reviewed scope"

_NAMED_CHECKS = (
    *("tool-poisoning", "tool-shadowing", "dangerous-tool", "lethal-trifecta", "risky-access"),
    *("missing-auth", "session-predictability", "ssrf-metadata", "scope-creep"),
)
# When two parts of an audit speak of one check, the earlier status here stands.
_PRECEDENCE: tuple[Status, ...] = ("inconclusive", "ok", "not_applicable")


@dataclass(frozen=True, kw_only=True)
class Exchange:
    """What a protocol finding rests on."""

    revision: str
    request: str
    reply: str
    rule: str
    # A command that shows the same reply.
    reproduce: str


@dataclass(frozen=True, kw_only=True)
class Finding:
    check: str
    severity: Severity
    summary: str
    confidence: Confidence
    # Already redacted: see `roster_audit.evidence.quote`.
    evidence: str
    place: str
    impact: str
    fix: str
    tool: str | None = None
    server: str | None = None
    exchange: Exchange | None = None
    # For a finding in code: the path inside the package, and the line (0 for the whole file).
    file: str | None = None
    line: int = 0


@dataclass(frozen=True, kw_only=True)
class ToolRow:
    """What one tool can do, as far as its definition shows. No effects means unknown."""

    name: str
    effects: tuple[Effect, ...]
    # The kinds of argument that its schema leaves unrestricted.
    takes_any: tuple[Reach, ...]
    # For a tool that was read from code. The handler is its name, if it has one, and its place.
    description: str | None = None
    file: str | None = None
    line: int = 0
    handler: str | None = None

    @property
    def writes(self) -> bool:
        """Unknown counts as yes."""
        return self.effects != ("read",)


@dataclass(frozen=True, kw_only=True)
class Capability:
    """One line of a server's capability map."""

    server: str
    kind: str
    detail: str


@dataclass(frozen=True, kw_only=True)
class Change:
    """One difference between two revisions."""

    subject: str
    before: str | None
    after: str | None


@dataclass(frozen=True, kw_only=True)
class Report:
    findings: tuple[Finding, ...] = ()
    coverage: Coverage = field(default_factory=dict)
    # Sentences: what was taken from files or from the server's own claims, what the server was
    # seen to do, and what nobody checked.
    read: tuple[str, ...] = ()
    observed: tuple[str, ...] = ()
    untested: tuple[str, ...] = ()
    tools: tuple[ToolRow, ...] = ()
    capabilities: tuple[Capability, ...] = ()
    changes: tuple[Change, ...] = ()
    # The server's own objects by label, for comparing revisions. Unredacted, so never printed.
    definitions: Mapping[str, object] = field(default_factory=dict, repr=False)

    @property
    def outcome(self) -> str:
        if any(_blocks(finding) for finding in self.findings):
            return AVOID
        if self.reaches("medium") or "inconclusive" in self.coverage.values():
            return REVIEW
        return NO_BLOCKER

    def reaches(self, severity: Severity) -> bool:
        failing = SEVERITIES[SEVERITIES.index(severity) :]
        return any(finding.severity in failing for finding in self.findings)


def merge(reports: Iterable[Report]) -> Report:
    """One report of several parts, with the worst findings first."""
    parts = list(reports)
    coverage: dict[str, Status] = {}
    for check, status in (item for part in parts for item in part.coverage.items()):
        coverage[check] = min(status, coverage.get(check, status), key=_PRECEDENCE.index)
    findings = dict.fromkeys(finding for part in parts for finding in part.findings)
    return Report(
        findings=tuple(sorted(findings, key=lambda item: -SEVERITIES.index(item.severity))),
        coverage=coverage,
        read=tuple(dict.fromkeys(line for part in parts for line in part.read)),
        observed=tuple(dict.fromkeys(line for part in parts for line in part.observed)),
        untested=tuple(dict.fromkeys(line for part in parts for line in part.untested)),
        tools=tuple(row for part in parts for row in part.tools),
        capabilities=tuple(line for part in parts for line in part.capabilities),
        changes=tuple(change for part in parts for change in part.changes),
        definitions={label: item for part in parts for label, item in part.definitions.items()},
    )


def with_every_check(report: Report) -> Report:
    """Scripts may look up any of the named checks, whatever was audited."""
    return merge([Report(coverage=dict.fromkeys(_NAMED_CHECKS, "not_applicable")), report])


def _blocks(finding: Finding) -> bool:
    """Power alone, such as a shell tool, is for a person to weigh. Hostility is not."""
    hostile = finding.check in ("tool-poisoning", "tool-shadowing", "ssrf-metadata")
    return finding.severity == "critical" or (finding.severity == "high" and hostile)
