"""Turn OSV JSON into advisories. Fields that we do not use are ignored."""

import json
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any, NamedTuple

from cvss import CVSS2, CVSS3, CVSS4, CVSSError  # type: ignore[import-untyped]
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from roster_cli.output import printable
from roster_collector.rules.advisories import ECOSYSTEMS, EVENTS, Advisory, Range, package_key
from roster_collector.values import brief
from roster_inventory.codec import serialize
from roster_inventory.records.fields import SEVERITIES, Severity

_OURS = {theirs.lower(): ours for ours, theirs in ECOSYSTEMS.items()}
_SEVERITIES: dict[str, Severity] = {
    "LOW": "low",
    "MODERATE": "medium",
    "MEDIUM": "medium",
    "HIGH": "high",
    "CRITICAL": "critical",
}
_SCORERS = {"CVSS_V4": CVSS4, "CVSS_V3": CVSS3, "CVSS_V2": CVSS2}
_EMBEDDED_MALICIOUS_CODE = "CWE-506"
_MAX_SUMMARY = 300

Name = Annotated[str, Field(min_length=1, max_length=500, pattern=r"^[^\x00-\x1f]+$")]


class NotOsvError(ValueError):
    """The message says what is wrong with the document."""


class Record(NamedTuple):
    id: str
    modified: int
    # Ecosystem, package and serialized advisory. None at all if the record is withdrawn.
    packages: list[tuple[str, str, str]]


class _Package(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)

    ecosystem: str
    name: Name


class _Range(BaseModel):
    type: str
    events: list[dict[str, Name]]


class _Score(BaseModel):
    type: str = ""
    score: Any = None


class _Affected(BaseModel):
    severity: list[_Score] | None = None
    package: _Package | None = None
    versions: list[Name] | None = None
    ranges: list[_Range] | None = None


class _Osv(BaseModel):
    id: Annotated[str, Field(max_length=100, pattern=r"^[!-~]+$")]
    modified: datetime
    withdrawn: datetime | None = None
    aliases: list[Name] | None = None
    summary: str | None = None
    severity: list[_Score] | None = None
    affected: list[_Affected] | None = None
    database_specific: dict[str, Any] | None = None


def read_osv(data: bytes) -> list[Record]:
    """One record, a list of them, or an answer of the OSV API."""
    try:
        document = json.loads(data)
        if isinstance(document, dict):
            document = document.get("vulns", [document])
        items = document if isinstance(document, list) else [document]
        return [_record(_Osv.model_validate(item)) for item in items]
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(str(part)[:40] for part in first["loc"])
        problem = f"{place}: {first['msg']}" if place else "a record must be a JSON object"
        raise NotOsvError(problem) from None
    except json.JSONDecodeError as error:
        raise NotOsvError(f"line {error.lineno} is not JSON") from None
    except (UnicodeError, RecursionError):
        raise NotOsvError("it is not JSON text") from None
    except ValueError as error:
        raise NotOsvError(brief(str(error))) from None


def _record(osv: _Osv) -> Record:
    entries = defaultdict(list)
    for entry in () if osv.withdrawn else osv.affected or ():
        if entry.package and (ecosystem := _OURS.get(entry.package.ecosystem.lower())):
            entries[ecosystem, package_key(ecosystem, entry.package.name)].append(entry)
    found = (_advisory(osv, *package, items) for package, items in entries.items())
    modified = osv.modified.replace(tzinfo=osv.modified.tzinfo or UTC)
    return Record(
        osv.id,
        int(modified.timestamp()),
        [
            (item.ecosystem, item.package, serialize(item).decode())
            for item in found
            if item.versions or item.ranges
        ],
    )


def _advisory(osv: _Osv, ecosystem: str, package: str, entries: list[_Affected]) -> Advisory:
    aliases, extra = tuple(osv.aliases or ()), osv.database_specific or {}
    weaknesses = extra.get("cwe_ids")
    malware = any(name.startswith("MAL-") for name in (osv.id, *aliases)) or (
        isinstance(weaknesses, list) and _EMBEDDED_MALICIOUS_CODE in weaknesses
    )
    scores = [score for entry in entries for score in entry.severity or ()] or osv.severity
    rated = _SEVERITIES.get(str(extra.get("severity")).upper()) or _scored(scores or [])
    spans = (span for entry in entries for span in entry.ranges or ())
    return Advisory(
        id=osv.id,
        ecosystem=ecosystem,
        package=package,
        aliases=aliases,
        summary=brief(printable(" ".join((osv.summary or "").split())), _MAX_SUMMARY),
        severity="critical" if malware else rated,
        malware=malware,
        versions=tuple(version for entry in entries for version in entry.versions or ()),
        # A GIT range is in commits, which no installed package names.
        ranges=tuple(_range(span, ecosystem) for span in spans if span.type.upper() != "GIT"),
    )


def _scored(scores: list[_Score]) -> Severity:
    """The gravest rating by the newest version of CVSS that the record has a valid vector of."""
    for kind, scorer in _SCORERS.items():
        ratings = []
        for item in scores:
            if item.type.upper() == kind:
                with suppress(CVSSError):
                    rating = scorer(str(item.score).strip()).severities()[0]
                    ratings.append(_SEVERITIES.get(rating.upper(), "low"))
        if ratings:
            return max(ratings, key=SEVERITIES.index)
    return "medium"


def _range(span: _Range, ecosystem: str) -> Range:
    events = tuple(pair for event in span.events for pair in event.items() if pair[0] in EVENTS)
    if not any(kind == "introduced" for kind, _ in events):
        raise ValueError("a range has no `introduced` event")
    python = ecosystem == "pypi" and span.type.upper() != "SEMVER"
    return Range(order="pep440" if python else "semver", events=events)
