"""What is kept of an advisory, and whether it covers a version. Stored, so it only gains fields."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from packaging.utils import canonicalize_name
from packaging.version import Version as PythonVersion
from semver import Version as SemanticVersion

from roster_collector.rules.model import MAX_KEY
from roster_inventory.records.fields import Severity

# Our name for each ecosystem that OSV covers, and OSV's.
ECOSYSTEMS = {"npm": "npm", "pypi": "PyPI", "nuget": "NuGet", "go": "Go"}
# Where events name one version, they apply in this order.
EVENTS = ("fixed", "introduced", "last_affected", "limit")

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


def package_key(ecosystem: str, name: str) -> str:
    """The spelling under which the ecosystem's registry treats two names as one."""
    if ecosystem == "pypi":
        name = canonicalize_name(name)
    return (name.lower() if ecosystem == "nuget" else name)[:MAX_KEY]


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
