"""Move an install's memory on by one report, and say what happened on the way."""

from dataclasses import replace

from roster_collector.rules import code
from roster_collector.rules.context import Context
from roster_collector.rules.model import ANY_VERSION, Approval, Evidence, Tracked
from roster_collector.rules.tools import changed_tools
from roster_inventory.records.code import Artifact
from roster_inventory.records.install import Install

TOOLS_EXCUSE_SECONDS = 7 * 86_400
# Each client cache is one source, so only a hostile device comes near this.
MAX_TOOL_SOURCES = 8


def remember(before: Tracked | None, install: Install, now: int) -> Tracked:
    """What is missing from a report is unknown, not gone: the last sight of it stands."""
    old = before.install if before else install
    same_command = old.launch.command == install.launch.command
    tools = {item.source: item for item in (*old.tool_lists, *install.tool_lists)}
    excused_until = before.tools_excused_until if before else 0
    if any(item != tools[item.source] for item in old.tool_lists):
        excused_until = 0
    elif old.target != install.target:
        excused_until = now + TOOLS_EXCUSE_SECONDS
    return Tracked(
        install=replace(
            install,
            artifact=_merged(old.artifact, install.artifact),
            launcher=install.launcher or (old.launcher if same_command else None),
            interpreter=install.interpreter or (old.interpreter if same_command else None),
            tool_lists=tuple(tools.values())[:MAX_TOOL_SOURCES],
        ),
        on_disk=install.artifact is not None,
        target=before.target if before and not install.artifact else install.target,
        chosen=before.chosen if before else True,
        tools_excused_until=excused_until,
    )


def _merged(old: Artifact | None, new: Artifact | None) -> Artifact | None:
    if old and new and not new.dependencies_sha256 and old.version == new.version:
        return replace(
            new, dependencies_sha256=old.dependencies_sha256, dependencies=old.dependencies
        )
    return new or old


def adopt(approval: Approval | None, tracked: Tracked) -> Approval | None:
    """The approval with this install's fingerprint, if it was waiting for one. Else None."""
    key = tracked.pinned_version or ANY_VERSION
    artifact, fingerprint = tracked.artifact, tracked.fingerprint
    if not (approval and artifact and fingerprint and key in approval.awaited):
        return None
    if artifact.integrity == "modified":
        return None
    return replace(
        approval,
        fingerprints=(*approval.fingerprints, fingerprint),
        awaited=tuple(v for v in approval.awaited if v not in (key, ANY_VERSION, artifact.version)),
        install_scripts=(*approval.install_scripts, *artifact.install_scripts),
    )


def advance(
    before: Tracked | None, install: Install, context: Context
) -> tuple[Tracked, list[Evidence]]:
    """Return the new memory, and evidence of every change of code or tools that is unexplained."""
    after = remember(before, install, context.now)
    events = list(code.programs(before.install, install, context)) if before else []
    if context.is_developer_of(install):
        return after, events

    pulled = code.own_files(before, install, context)
    if pulled or (install.artifact and before and before.fingerprint != after.fingerprint):
        after = replace(after, chosen=pulled is None)
    found = [pulled, before and code.dependencies(before, install, context)]

    known = {item.source: item for item in before.install.tool_lists} if before else {}
    edited = before is not None and (
        before.install.target != install.target or before.tools_excused_until > context.now
    )
    # A chosen version that nobody has approved is already up for review, tools and all.
    awaits_review = after.chosen and after.artifact and not _is_approved(after, context)
    for tools in after.install.tool_lists:
        old = known.get(tools.source)
        if tools != old and not edited and (old or not awaits_review):
            found.append(changed_tools(old, tools, context))
    return after, events + [item for item in found if item]


def _is_approved(tracked: Tracked, context: Context) -> bool:
    return bool(context.approval and tracked.artifact and context.approval.covers(tracked.artifact))
