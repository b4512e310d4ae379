"""One entry's capability map, and the `risky-access` findings on it."""

from collections.abc import Iterator

from roster_audit.access import Access, access_of
from roster_audit.entries.look_alikes import imitated, spelt_for
from roster_audit.evidence import quote
from roster_audit.report import Capability, Finding, Report
from roster_audit.rules import Rules
from roster_inventory.identity import package_name
from roster_inventory.records.install import Install

# By kind: what the entry does, the impact, and the fix.
_RISKS = {
    "path": (
        "is pointed at a whole home, disk or folder of keys",
        "Keys and browser sessions are within the model's reach.",
        "Name the project's folder instead.",
    ),
    "mount": (
        "mounts a whole home, disk or folder of keys",
        "The container no longer keeps the server from the user's keys.",
        "Mount the project's folder alone, read-only if that will do.",
    ),
    "engine-socket": (
        "mounts the container engine's socket",
        "Whoever holds the socket can start a container as root on the host.",
        "Remove the mount.",
    ),
    "privileged": (
        "runs in a container with the host's privileges",
        "The server may leave its container.",
        "Remove the option.",
    ),
    "host-network": (
        "shares the host's network",
        "Services that listen only on the laptop are within its reach.",
        "Use the engine's default network.",
    ),
    "plain-http": (
        "uses a URL without encryption",
        "Anyone on the network can read credentials and rewrite tools.",
        "Use https.",
    ),
    "loads-code": (
        "sets a variable that can load other code",
        "Code runs that the package's fingerprint does not cover.",
        "Remove the variable, or review what it loads.",
    ),
    "registry": (
        "downloads from another registry",
        "That registry chooses the code behind a familiar name.",
        "Remove the setting, unless the registry is your own.",
    ),
    "install-script": (
        "has install scripts",
        "They run on download, before any tool is called.",
        "Read them before approving this version.",
    ),
    "auto-approve": (
        "has tools that run without asking",
        "Nobody sees a call that injected text has caused.",
        "Auto-approve only named tools that read.",
    ),
    "look-alike": (
        "has a name one slip away from a trusted package",
        "Malicious packages are named to catch typing mistakes.",
        "Correct the name, or approve this package on its own merits.",
    ),
}


def _capability_map(install: Install, rules: Rules) -> list[Access]:
    lines = list(access_of(install))
    if package := install.package:
        name = package_name(package.ecosystem, package.name)
        approved = spelt_for(package.ecosystem, rules.approved_packages)
        if twin := imitated(frozenset([name]), approved).get(name):
            lines.append(Access("look-alike", twin, "high"))
    return lines


def audit_entry(install: Install, rules: Rules) -> Report:
    lines, name = _capability_map(install, rules), install.name
    findings = [risk(line, name) for line in lines if line.severity != "info"]
    findings += [found for line in lines for found in rules.on_access(line, name)]
    findings += _from_the_scan(install)
    runs = Access("runs", f"{install.target or install.server} ({install.pin})")
    shown = [runs, *lines, *_unknowns(install)]
    return Report(
        findings=tuple(findings),
        coverage={"risky-access": "inconclusive" if install.pin == "unknown" else "ok"},
        capabilities=tuple(
            Capability(server=name, kind=line.kind, detail=quote(line.detail)) for line in shown
        ),
    )


def risk(line: Access, server: str) -> Finding:
    fault, impact, fix = _RISKS[line.kind]
    return Finding(
        check="risky-access",
        severity=line.severity,
        server=server,
        summary=f"{quote(server, 128)} {fault}: {quote(line.detail, 200)}.",
        confidence="medium" if line.kind == "look-alike" else "high",
        evidence=quote(line.detail),
        place=f"entry {quote(server, 128)}",
        impact=impact,
        fix=fix,
    )


def _from_the_scan(install: Install) -> Iterator[Finding]:
    for found in install.findings:
        unpinned = found.check == "unpinned"
        yield Finding(
            check=found.check,
            severity=found.severity,
            server=install.name,
            summary=found.summary,
            confidence="high",
            evidence=install.target if unpinned else ", ".join(install.launch.credentials),
            place=f"entry {quote(install.name, 128)}",
            impact="Any start may fetch new code." if unpinned else "The file gives it away.",
            fix="Pin an exact version." if unpinned else "Move it out of the file, and rotate it.",
        )


def _unknowns(install: Install) -> Iterator[Access]:
    launch = install.launch
    if withheld := sum("<withheld" in value for value in (*launch.args, *launch.env.values())):
        yield Access("unknown", f"withheld values, which may be paths or hosts: {withheld}")
    if install.package and not install.artifact:
        yield Access("unknown", "install scripts: the package was not found on the machine")
    if launch.command and not (install.package and install.package.ecosystem == "oci"):
        yield Access("rights", "all of the user's files and network; an MCP root is not a sandbox")
