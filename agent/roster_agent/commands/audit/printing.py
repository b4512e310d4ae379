"""Print a report as a table, JSON, Markdown or SARIF."""

import re
from collections.abc import Iterator, Sequence

from roster_agent.commands.audit.sarif import as_sarif
from roster_audit.report import Finding, Report, with_every_check
from roster_cli.output import print_json, print_table, printable

Section = tuple[str, Sequence[str], Sequence[Sequence[str]]]

_STYLES = {"critical": "bold red", "high": "red", "medium": "yellow", "inconclusive": "yellow"}
_MARKUP = re.compile(r"[\\`*_\[\]<>|&#@~$!:]|(?<=www)\.")


def print_report(report: Report, form: str, path: str | None) -> None:
    """`path` is the file that was audited, or else the terms that a live server was held to."""
    report = with_every_check(report)
    if form == "json":
        fields = {name: value for name, value in vars(report).items() if name != "definitions"}
        print_json({"schema_version": 1, "outcome": report.outcome, **fields})
    elif form == "sarif":
        print_json(as_sarif(report, path))
    elif form == "markdown":
        print("\n".join(_markdown(report)))
    else:
        _print_tables(report)


def _print_tables(report: Report) -> None:
    """The verdict comes last, where a terminal leaves it in view."""
    for title, columns, rows in _sections(report):
        print(title)
        print_table(columns, rows, styles=_STYLES)
        print()
    for finding in report.findings:
        print(printable(f"{finding.severity.upper()} {finding.check}: {finding.summary}"))
        for label, value in _details(finding):
            print(printable(f"  {label:<11}{value}"))
        print()
    print(f"Outcome: {report.outcome}")


def _markdown(report: Report) -> Iterator[str]:
    yield f"# MCP server audit\n\n**Outcome: {report.outcome}**"
    yield from ["\n## Findings"] if report.findings else []
    for finding in report.findings:
        yield f"\n### {finding.severity}: {_escaped(finding.check)}\n"
        yield f"{_escaped(finding.summary)}\n"
        yield from (f"- **{label}:** {_escaped(value)}" for label, value in _details(finding))
    for title, columns, rows in _sections(report):
        yield f"\n## {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}"
        yield from (f"| {' | '.join(map(_escaped, row))} |" for row in rows)


def _escaped(text: str) -> str:
    """A server's words must not become links, images or mentions in a ticket."""
    return _MARKUP.sub(r"\\\g<0>", printable(text))


def _details(finding: Finding) -> Iterator[tuple[str, str]]:
    details = {"Server": finding.server, "Place": finding.place, "Evidence": finding.evidence}
    if finding.exchange:
        details |= {name.title(): value for name, value in vars(finding.exchange).items()}
    details |= {"Confidence": finding.confidence, "Impact": finding.impact, "Fix": finding.fix}
    return ((label, value) for label, value in details.items() if value)


def _sections(report: Report) -> list[Section]:
    tools = [
        (row.name, ", ".join(row.effects) or "unknown", ", ".join(row.takes_any))
        for row in report.tools
    ]
    declared = [
        (row.name, f"{row.file}:{row.line}", row.handler or "", (row.description or "")[:100])
        for row in report.tools
        if row.file
    ]
    access = [(line.server, line.kind, line.detail) for line in report.capabilities]
    changes = [(one.subject, one.before or "", one.after or "") for one in report.changes]
    basis = {"read": report.read, "observed": report.observed, "untested": report.untested}
    sections: list[Section] = [
        ("Capabilities", ("Server", "Kind", "Detail"), access),
        ("Tools", ("Tool", "Effects", "Takes any"), tools),
        ("Tools in code", ("Tool", "Declared", "Handler", "Text"), declared),
        ("Changes", ("What", "Before", "After"), changes),
        ("Coverage", ("Check", "Status"), list(report.coverage.items())),
        ("Scope", ("Basis", "What"), [(kind, line) for kind in basis for line in basis[kind]]),
    ]
    return [section for section in sections if section[2]]
