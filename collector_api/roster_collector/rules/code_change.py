"""That bytes changed is the trigger. What the code gained sets the severity."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from roster_audit.code.verdict import Verdict
from roster_collector.rules.code import rug_pull
from roster_collector.rules.context import Context
from roster_collector.rules.model import Code, CodeChange, Detail, Evidence, Tracked
from roster_collector.values import brief
from roster_inventory.records.fields import SEVERITIES, Severity

# Reasons that are medium only for want of a verdict.
_MAY_BE_ROUTINE = ("silent-upgrade", "dependencies")
_IN_SUMMARY, _IN_DETAIL = 3, 50


@dataclass(frozen=True)
class Known:
    """What the readings so far say of a change."""

    # The worst that any of them shows.
    verdict: Verdict | None = None
    # Whether the laptop itself has read all of the new code, and the old code's facts are known.
    complete: bool = False


def code_change(before: Tracked | None, after: Tracked, context: Context) -> CodeChange | None:
    """What to compare the install's code with: the approved build, else its last.

    The approved build's dependencies are left open, unless they were this install's last.
    """
    new, old = after.artifact, before.install.artifact if before else None
    approval = context.approval
    if new is None:
        return None
    # Code that was replaced before it could be read must not hide what it brought.
    last = after.last_read or (Code.of(old) if old else None)
    if not (approval and approval.fingerprints):
        return CodeChange(old=last, new=Code.of(new)) if old else None
    if approval.covers(new) and old and old.sha256 != new.sha256:
        # What an approved build gained over an earlier one has been accepted.
        old = None
    if old and approval.covers(old):
        approved = Code.of(old) if approval.covers_dependencies(old) else Code(old.sha256)
    else:
        nearest = max(
            reversed(approval.fingerprints),
            key=lambda known: (
                known.sha256 == new.sha256,
                known.platform_tag == new.platform_tag,
                known.version == new.version,
            ),
        )
        approved = Code(nearest.sha256)
    return CodeChange(old=last if old else None, new=Code.of(new), approved=approved)


def awaiting(item: Evidence, change: CodeChange) -> Evidence:
    """The evidence, with all that `weighed` needs now and whenever more has been read."""
    routine = item.reason in _MAY_BE_ROUTINE and item.severity == "medium"
    change = replace(change, floor="low" if routine else item.severity, summary=item.summary)
    return replace(item, detail=replace(item.detail or Detail(), code=change))


def weighed(item: Evidence, known: Known) -> Evidence:
    assert item.detail and item.detail.code  # noqa: S101 - it has been through `awaiting`
    change, verdict = item.detail.code, known.verdict
    gains = [gain for gain in verdict.gains if gain.severity != "low"] if verdict else []
    severity = _worst(
        change.floor, verdict.severity if verdict else "low", "low" if known.complete else "medium"
    )
    lines = [brief(gain.text, 300) for gain in gains[:_IN_DETAIL]]
    if gains:
        more = f"; and {len(gains) - _IN_SUMMARY} more" * (len(gains) > _IN_SUMMARY)
        summary = f"{brief(change.summary, 180)} New: {'; '.join(lines[:_IN_SUMMARY])}{more}."
    elif known.complete:
        summary = f"{brief(change.summary, 900)} Nothing new found in the code."
    else:
        summary = change.summary
    grave = sorted(
        {(g.fact.role, g.fact.value, g.fact.digest) for g in gains if g.severity == "high"}
    )
    return replace(
        item,
        severity=severity,
        summary=summary,
        # Laptops differ in their dependencies, but one bad line is one piece of news.
        news=f"gains {hashlib.sha256(repr(grave).encode()).hexdigest()[:16]}" if grave else "",
        detail=replace(item.detail, gains=tuple(lines), read=known.complete),
    )


def explained_change(tracked: Tracked, label: str, known: Known) -> Evidence | None:
    """An edit or an approval explains new bytes, but not a fact that honest code seldom gains."""
    change = tracked.upgrade
    if not (change and known.verdict and known.verdict.severity == "high"):
        return None
    cause = change.new.sha256
    if change.approved and change.approved.sha256 == change.new.sha256:
        reason, cause = "dependencies", change.new.dependencies or cause
        summary = f"{label} {tracked.fingerprint} has other dependencies than were approved."
    else:
        reason, summary = "chosen-upgrade", f"An entry now asks for {label} {tracked.fingerprint}."
    item = rug_pull(reason, "high", summary, cause, [])
    item = replace(item, digest=cause, version=tracked.version or "")
    return weighed(awaiting(item, change), known)


def worst_verdict(verdicts: Sequence[Verdict]) -> Verdict | None:
    """One reading never lowers, nor hides, what another shows."""
    if not verdicts:
        return None
    gains = {gain.text: gain for verdict in verdicts for gain in verdict.gains}
    ranked = sorted(gains.values(), key=lambda gain: -SEVERITIES.index(gain.severity))
    return Verdict(_worst(*(verdict.severity for verdict in verdicts)), tuple(ranked))


def _worst(*severities: Severity) -> Severity:
    return max(severities, key=SEVERITIES.index)
