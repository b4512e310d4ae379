"""A report as SARIF 2.1.0, for code scanning."""

import hashlib
from pathlib import Path
from typing import Any
from urllib.parse import quote

from roster_audit.report import Finding, Report
from roster_cli import __version__

# The level, and the score by which GitHub ranks security results.
_RANKS = {
    "info": ("note", "0.0"),
    "low": ("note", "2.0"),
    "medium": ("warning", "5.5"),
    "high": ("error", "8.0"),
    "critical": ("error", "9.5"),
}
# Code scanning wants a file for every result, and takes no URL for one.
_NO_FILE = "live-mcp-server"


def as_sarif(report: Report, path: str | None) -> dict[str, Any]:
    # Findings come worst first, and a rule is ranked by its worst.
    worst = {finding.check: finding for finding in reversed(report.findings)}
    rules = [
        {
            "id": check,
            "shortDescription": {"text": check},
            "help": {"text": finding.fix},
            "properties": {"security-severity": _RANKS[finding.severity][1], "tags": ["security"]},
        }
        for check, finding in sorted(worst.items())
    ]
    scope = ("outcome", "coverage", "read", "observed", "untested")
    run = {
        "tool": {"driver": {"name": "mcp-roster", "version": __version__, "rules": rules}},
        "results": [_result(finding, path or _NO_FILE) for finding in report.findings],
        "properties": {name: getattr(report, name) for name in scope},
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return {"$schema": schema, "version": "2.1.0", "runs": [run]}


def _result(finding: Finding, path: str) -> dict[str, Any]:
    # A file in an archive goes by its path in the package, as in the package's repository.
    file = Path(path, finding.file or "") if Path(path).is_dir() else Path(finding.file or path)
    uri = file.as_uri() if file.is_absolute() else quote(file.as_posix(), errors="replace")
    location = {
        "physicalLocation": {
            "artifactLocation": {"uri": uri},
            "region": {"startLine": finding.line or 1},
        },
        "logicalLocations": [{"fullyQualifiedName": finding.place}],
    }
    identity = ascii((finding.check, finding.server, finding.place, finding.summary))
    # Square brackets would make a link of a server's words (SARIF 3.11.6).
    message = f"{finding.summary} {finding.fix}".replace("[", r"\[").replace("]", r"\]")
    return {
        "ruleId": finding.check,
        "level": _RANKS[finding.severity][0],
        "message": {"text": message},
        "locations": [location],
        "partialFingerprints": {"finding/v1": hashlib.sha256(identity.encode()).hexdigest()},
        "properties": finding,
    }
