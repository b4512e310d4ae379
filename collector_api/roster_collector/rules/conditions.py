"""Evidence that holds for as long as its cause does. Each rule sees one present install."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from roster_collector.rules.advisories import evidence_of, in_dependency
from roster_collector.rules.context import Context
from roster_collector.rules.coverage import blocking, unapproved_parts
from roster_collector.rules.gate import outside_terms
from roster_collector.rules.model import Evidence, Tracked
from roster_collector.rules.risk import risky_access, tool_risk
from roster_collector.values import brief
from roster_inventory.records.install import Package

Rule = Callable[[Tracked, Context], Iterator[Evidence]]


def _review(tracked: Tracked, context: Context) -> Iterator[Evidence]:
    label, review, approval = context.server.label, context.server.review, context.approval
    status = review.status(context.now)
    if block := blocking(tracked, context.server.blocks):
        if tracked.install.enabled:
            summary = f"{label} is in use, though {block.subject} is blocked: {block.reason}"
            yield Evidence(
                kind="blocked",
                reason="in-use",
                severity="high",
                summary=summary,
                cause=block.subject,
            )
    elif tracked.install.is_unopened:
        return
    elif approval is None or status == "unreviewed":
        summary = f"{label} has not been reviewed."
        yield Evidence(kind="new", reason="unreviewed", severity="medium", summary=summary)
    elif status == "expired":
        day = datetime.fromtimestamp(approval.expires_at, UTC).date()
        summary = f"The approval of {label} expired on {day}."
        yield Evidence(
            kind="approval-expired", reason="expired", severity="medium", summary=summary
        )
    else:
        yield from _uncovered(tracked, context.about_code_of(tracked.install))


def _uncovered(tracked: Tracked, context: Context) -> Iterator[Evidence]:
    """What arrived as a rug pull has that alert instead, also once it is acknowledged."""
    label, lacking = context.server.label, unapproved_parts(tracked, context)
    whats = {part.what for part in lacking if part.digest not in tracked.pulled}
    if "version" in whats or ("code" in whats and tracked.chosen):
        version = str(tracked.fingerprint or tracked.pinned_version)
        yield _new("new-version", f"{label} is approved, but not at {version}.", version)
    elif "code" not in whats:
        for what in sorted(whats & {"dependencies", "tools"}):
            yield _new(f"new-{what}", f"{label} is approved, but not with these {what}.", what)


def _new(reason: str, summary: str, cause: str) -> Evidence:
    return Evidence(kind="new", reason=reason, severity="medium", summary=summary, cause=cause)


def _unpinned(tracked: Tracked, context: Context) -> Iterator[Evidence]:
    install = tracked.install
    floats = install.pin == "unpinned" and not install.is_pinned_gateway
    if install.enabled and floats and not install.is_unopened:
        name = brief(install.package.name) if install.package else context.server.label
        summary = f"The entry for {name} is not pinned, so any start may fetch new code."
        yield Evidence(kind="unpinned", reason="unpinned", severity="medium", summary=summary)


def _ownerless(tracked: Tracked, context: Context) -> Iterator[Evidence]:
    if tracked.install.is_unopened:
        return
    label, review = context.server.label, context.server.review
    if context.person_left:
        reason, summary = "installer-left", f"{context.person} has left, and still has {label}."
    elif review.owner_left:
        reason, summary = "owner-left", f"{review.owner}, who owns {label}, has left."
    elif review.owner is None:
        reason, summary = "no-owner", f"Nobody owns {label}."
    else:
        return
    yield Evidence(
        kind="ownerless",
        reason=reason,
        severity="low" if reason == "no-owner" else "medium",
        summary=summary,
        cause=reason,
    )


def _inline_secret(tracked: Tracked, context: Context) -> Iterator[Evidence]:
    found = [item.summary for item in tracked.install.findings if item.check == "inline-secret"]
    if found:
        summary = f"{context.server.label}: {brief(' '.join(found), 600)}"
        yield Evidence(kind="inline-secret", reason="literal", severity="medium", summary=summary)


def _advisory(tracked: Tracked, context: Context) -> Iterator[Evidence]:
    install, stored = tracked.install, context.server.advisories
    for found, verdict in context.judge.advisories(stored, install.package, tracked.version):
        yield evidence_of(found, verdict, tracked.version, install.launch.credentials)
    for each in tracked.artifact.dependencies if stored and tracked.artifact else ():
        package = Package(ecosystem=each.ecosystem, name=each.name)
        for found, verdict in context.judge.advisories(stored, package, each.version):
            item = evidence_of(found, verdict, each.version, install.launch.credentials)
            yield in_dependency(item, found, context.server.label)


RULES: tuple[Rule, ...] = (
    _review,
    _unpinned,
    _ownerless,
    _inline_secret,
    _advisory,
    tool_risk,
    risky_access,
    outside_terms,
)


def conditions(tracked: Tracked, context: Context) -> list[Evidence]:
    return [evidence for rule in RULES for evidence in rule(tracked, context)]
