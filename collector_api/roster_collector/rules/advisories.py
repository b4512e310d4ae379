"""Whether an advisory covers a version, and the evidence that it then gives.

An `Advisory` is stored, so it only gains fields.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from packaging.version import Version as PythonVersion
from semver import Version as SemanticVersion

from roster_collector.rules.model import MAX_KEY, Evidence
from roster_collector.values import brief, some
from roster_inventory.codec import parse
from roster_inventory.identity import package_name
from roster_inventory.records.fields import SEVERITIES, Severity

# Our name for each ecosystem that OSV covers, and OSV's.
ECOSYSTEMS = {"npm": "npm", "pypi": "PyPI", "nuget": "NuGet", "go": "Go"}
# Where events name one version, they apply in this order.
EVENTS = ("fixed", "introduced", "last_affected", "limit")
_NAMED_CREDENTIALS = 10

Verdict = Literal["affected", "possibly", "clear"]
Order = Callable[[str], Any]


@dataclass(frozen=True, kw_only=True)
class Range:
    order: Literal["semver", "pep440"]
    # Each is one of EVENTS, and a version.
    events: tuple[tuple[str, str], ...]


@dataclass(frozen=True, kw_only=True)
class Advisory:
    """What one OSV record says of one package."""

    id: str
    ecosystem: str
    package: str
    aliases: tuple[str, ...] = ()
    summary: str = ""
    severity: Severity
    malware: bool = False
    versions: tuple[str, ...] = ()
    ranges: tuple[Range, ...] = ()
    # Its place among its package's advisories, in the order that they were imported.
    arrival: int = 0

    def judge(self, version: str | None) -> Verdict:
        """A version that is unknown, or that cannot be placed in a range, is possibly affected."""
        order = PythonVersion if self.ecosystem == "pypi" else _semantic
        listed = version and _canonical(version, order) in {
            _canonical(item, order) for item in self.versions
        }
        verdicts = {_within(span, version) for span in self.ranges}
        if listed or "affected" in verdicts:
            return "affected"
        return "possibly" if "possibly" in verdicts or not version else "clear"

    @property
    def fixes(self) -> list[str]:
        events = (event for span in self.ranges for event in span.events)
        return list(dict.fromkeys(version for kind, version in events if kind == "fixed"))

    def fixes_after(self, version: str | None) -> list[str]:
        """The fixes that an install of this version can upgrade to."""
        order: Order = PythonVersion if self.ecosystem == "pypi" else _semantic
        try:
            later = [fix for fix in self.fixes if order(fix) > order(version or "")]
        except ValueError:
            return self.fixes
        return [fix for fix in later if self.judge(fix) != "affected"]


def package_key(ecosystem: str, name: str) -> str:
    """The spelling under which the ecosystem's registry treats two names as one."""
    return package_name(ecosystem, name)[:MAX_KEY]


def _within(span: Range, version: str | None) -> Verdict:
    if span.events == (("introduced", "0"),):
        return "affected"
    order = PythonVersion if span.order == "pep440" else _semantic
    try:
        return "affected" if _evaluate(span.events, order(version or ""), order) else "clear"
    except ValueError:
        return "possibly"


def _evaluate(events: Iterable[tuple[str, str]], version: Any, order: Order) -> bool:
    """The evaluation algorithm of the OSV schema."""
    affected, bounds, under_limit = False, [], []
    for kind, text in events:
        if kind == "limit":
            under_limit.append("*" in text or version < order(text))
        elif (kind, text) == ("introduced", "0"):
            # It sorts before every version, pre-releases of 0 included.
            affected = True
        else:
            bounds.append((order(text), EVENTS.index(kind), kind))
    for bound, _, kind in sorted(bounds):
        if version > bound or (version == bound and kind != "last_affected"):
            affected = kind == "introduced"
    return affected and (any(under_limit) or not under_limit)


def _semantic(text: str) -> SemanticVersion:
    return SemanticVersion.parse(text.lstrip("=v"), optional_minor_and_patch=True)


def _canonical(text: str, order: Order) -> object:
    try:
        return order(text)
    except ValueError:
        return text


def evidence_of(
    found: Advisory,
    verdict: Verdict,
    version: str | None,
    credentials: Sequence[str],
    *,
    past: str = "",
) -> Evidence:
    """`past` tells when an install that has ended was there."""
    subject = f"{found.package} {brief(version)}" if version else found.package
    certain = "is" if verdict == "affected" else "is possibly"
    parts = [f"{subject} {certain} affected by {found.id}" + (" (malware)." * found.malware or ".")]
    if past:
        parts.append(past)
    if credentials and (found.malware or past):
        parts.append(f"Rotate {some(credentials, _NAMED_CREDENTIALS)}.")
    if verdict == "possibly":
        parts.append("Its version cannot be compared." if version else "Its version is unknown.")
    if not past:
        fixes = found.fixes_after(version)
        parts.append(f"Fixed in {some(fixes)}." if fixes else "There is no fix yet.")
    reason = "possibly-affected" if verdict == "possibly" else "vulnerable"
    return Evidence(
        kind="advisory",
        reason="past-install" if past else "malware" if found.malware else reason,
        severity=_severity(found, verdict, bool(past)),
        summary=" ".join((*parts, found.summary)).strip(),
        cause=found.id,
        sticky=bool(past),
    )


def in_dependency(item: Evidence, found: Advisory, label: str) -> Evidence:
    """Most trees hold a flaw that their server never reaches, so only malware interrupts."""
    ceiling: Severity = "critical" if found.malware else "medium"
    return replace(
        item,
        severity=min(item.severity, ceiling, key=SEVERITIES.index),
        summary=f"Under {label}, the dependency {item.summary}",
        cause=f"{found.id} {found.package}",
    )


def _severity(found: Advisory, verdict: Verdict, past: bool) -> Severity:
    """Only malware is worth an interruption when the flaw is gone, or may never have been there."""
    if found.malware or (verdict == "affected" and not past):
        return found.severity
    ceiling: Severity = "low" if past else "medium"
    return min(found.severity, ceiling, key=SEVERITIES.index)


def covering(
    stored: tuple[str, ...], ecosystem: str, name: str, version: str | None
) -> tuple[tuple[Advisory, Verdict], ...]:
    known = [parse(Advisory, text) for text in stored]
    found = []
    # Several databases publish one flaw, each under an id of its own. The gravest speaks for all,
    # and of equals the first to arrive, so that an acknowledgement of it stands.
    told: set[str] = set()
    for item in sorted(known, key=lambda item: (-SEVERITIES.index(item.severity), item.arrival)):
        verdict = (
            item.judge(version) if (item.ecosystem, item.package) == (ecosystem, name) else None
        )
        if verdict and verdict != "clear":
            if told.isdisjoint((item.id, *item.aliases)):
                found.append((item, verdict))
            told.update((item.id, *item.aliases))
    return tuple(found)
