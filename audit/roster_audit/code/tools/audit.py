"""Judge the tools that code declares."""

from dataclasses import replace

from roster_audit.checks import audit_offering
from roster_audit.code.tools.model import DeclaredTool
from roster_audit.code.tools.survey import Survey
from roster_audit.evidence import quote
from roster_audit.offering import Offering, text_of
from roster_audit.report import Finding, Report, Status, ToolRow, merge
from roster_audit.rules import NO_RULES, Rules

_CHECKS = ("stdout-pollution", "open-listener", "token-passthrough")


def audit_tools(survey: Survey, rules: Rules = NO_RULES) -> Report:
    tools = survey.tools
    # A package that declares none may load them from a dependency, a data file or a service.
    is_whole = bool(tools) and not survey.gap
    report = audit_offering(Offering(tools=[x.definition for x in tools], complete=is_whole), rules)
    first = {quote(tool.name, 128): tool for tool in reversed(tools)}
    # Source beside its compiled copy, or one tool for each mode, is no second tool.
    judged = [x for x in report.findings if not x.summary.endswith("is defined more than once.")]
    rows = {row.name: row for row in map(_row, report.tools[::-1], tools[::-1])}
    report = replace(
        report,
        findings=tuple(_placed(one, first.get(one.tool or "")) for one in judged),
        tools=tuple(rows[name] for name in dict.fromkeys(row.name for row in report.tools)),
        read=(f"Tools are read from code: {len(rows)} declared. The server was not started.",),
        untested=("Tools that are made at run time, or come from a dependency or a data file.",),
    )
    status: Status = "inconclusive" if survey.gap else "ok"
    gaps = (f"Not all tools were read: {survey.gap}.",) if survey.gap else ()
    coverage = dict.fromkeys(_CHECKS, status)
    return merge([report, Report(findings=survey.faults, coverage=coverage, untested=gaps)])


def _row(row: ToolRow, tool: DeclaredTool) -> ToolRow:
    handler = tool.handler
    return replace(
        row,
        description=quote(text_of(tool.definition, "description"), 4000),
        file=quote(tool.file, 300),
        line=tool.line,
        handler=handler and quote(f"{handler.name} {handler.path}:{handler.line}".strip(), 400),
    )


def _placed(finding: Finding, tool: DeclaredTool | None) -> Finding:
    where = f" ({quote(tool.file, 300)}:{tool.line})" if tool else ""
    finding = replace(finding, place=f"{finding.place}, read from code{where}")
    return replace(finding, file=tool.file, line=tool.line) if tool else finding
