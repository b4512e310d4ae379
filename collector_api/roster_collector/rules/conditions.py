"""Evidence that holds for as long as its cause does. Each rule sees one present install."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from roster_collector.rules.advisories import evidence_of, in_dependency
from roster_collector.rules.context import Context
from roster_collector.rules.gate import outside_terms
from roster_collector.rules.model import Block, Evidence, Tracked
from roster_collector.rules.risk import risky_access, tool_risk
from roster_collector.values import brief
from roster_inventory.records.install import Package

Rule = Callable[[Tracked, Context], Iterator[Evidence]]


def blocking(tracked: Tracked, blocks: tuple[Block, ...]) -> Block | None:
    digest = tracked.artifact.sha256 if tracked.artifact else None
    return next(
        (
            block
            for block in blocks
            if block.version in (None, tracked.version, tracked.pinned_version)
            and block.digest in (None, digest)
        ),
        None,
    )


def _review(tracked: Tracked, context: Context) -> Iterator[Evidence]:
    label, review, approval = context.server.label, context.server.review, context.approval
    status = review.status(context.now)
    if block := blocking(tracked, review.blocks):
        if tracked.install.enabled:
            summary = f"{label} is in use, though {block.subject} is blocked: {block.reason}"
            yield Evidence(
                kind="blocked",
                reason="in-use",
                severity="high",
                summary=summary,
                cause=block.subject,
            )
    elif approval is None or status == "unreviewed":
        summary = f"{label} has not been reviewed."
        yield Evidence(kind="new", reason="unreviewed", severity="medium", summary=summary)
    elif status == "expired":
        day = datetime.fromtimestamp(approval.expires_at, UTC).date()
        summary = f"The approval of {label} expired on {day}."
        yield Evidence(
            kind="approval-expired", reason="expired", severity="medium", summary=summary
        )
    elif tracked.artifact:
        covered = approval.covers(tracked.artifact) or context.is_developer_of(tracked.install)
        if tracked.chosen and not covered:
            yield _new_version(label, str(tracked.fingerprint))
    elif tracked.pinned_version and tracked.pinned_version not in approval.versions:
        yield _new_version(label, tracked.pinned_version)


def _new_version(label: str, version: str) -> Evidence:
    summary = f"{label} is approved, but not at {version}."
    return Evidence(
        kind="new", reason="new-version", severity="medium", summary=summary, cause=version
    )


def _unpinned(tracked: Tracked, context: Context) -> Iterator[Evidence]:
    install = tracked.install
    if install.enabled and install.pin == "unpinned":
        name = brief(install.package.name) if install.package else context.server.label
        summary = f"The entry for {name} is not pinned, so any start may fetch new code."
        yield Evidence(kind="unpinned", reason="unpinned", severity="medium", summary=summary)


def _ownerless(_: Tracked, context: Context) -> Iterator[Evidence]:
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
