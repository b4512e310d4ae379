"""The evidence that advisories give against an install, now or in the past. Pure."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from roster_collector.rules.advisories import Advisory, Verdict, package_key
from roster_collector.rules.model import Context, Evidence, Tracked
from roster_collector.values import brief, some
from roster_inventory.codec import parse
from roster_inventory.records.fields import SEVERITIES, Severity
from roster_inventory.records.install import Package

_NAMED_CREDENTIALS = 10


def advisory(tracked: Tracked, context: Context) -> Iterator[Evidence]:
    install = tracked.install
    for found, verdict in matching(context.server.advisories, install.package, tracked.version):
        yield evidence_of(found, verdict, tracked.version, install.launch.credentials)


def matching(
    stored: tuple[str, ...], package: Package | None, version: str | None
) -> Sequence[tuple[Advisory, Verdict]]:
    """`package` is the install's own, since others may reach the same URL with no bridge."""
    if not stored or package is None:
        return ()
    name = package_key(package.ecosystem, package.name)
    return _matching(stored, package.ecosystem, name, version)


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
    if found.fixes and not past:
        parts.append(f"Fixed in {some(found.fixes)}.")
    reason = "possibly-affected" if verdict == "possibly" else "vulnerable"
    return Evidence(
        kind="advisory",
        reason="past-install" if past else "malware" if found.malware else reason,
        severity=_severity(found, verdict, bool(past)),
        summary=" ".join((*parts, found.summary)).strip(),
        cause=found.id,
        sticky=bool(past),
    )


def _severity(found: Advisory, verdict: Verdict, past: bool) -> Severity:
    """Only malware is worth an interruption when the flaw is gone, or may never have been there."""
    if found.malware or (verdict == "affected" and not past):
        return found.severity
    ceiling: Severity = "low" if past else "medium"
    return min(found.severity, ceiling, key=SEVERITIES.index)


@lru_cache(maxsize=256)
def _matching(
    stored: tuple[str, ...], ecosystem: str, name: str, version: str | None
) -> tuple[tuple[Advisory, Verdict], ...]:
    known = [parse(Advisory, text) for text in stored]
    found = []
    # Several databases publish one flaw, each under an id of its own. The gravest speaks for all.
    told: set[str] = set()
    for item in sorted(known, key=lambda item: -SEVERITIES.index(item.severity)):
        verdict = (
            item.judge(version) if (item.ecosystem, item.package) == (ecosystem, name) else None
        )
        if verdict and verdict != "clear" and told.isdisjoint((item.id, *item.aliases)):
            told.update((item.id, *item.aliases))
            found.append((item, verdict))
    return tuple(found)
