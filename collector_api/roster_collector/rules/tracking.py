"""Move an install's memory on by one report, and say what happened on the way."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace

from roster_collector.rules import code, dependencies
from roster_collector.rules.alert_kinds import URGENT
from roster_collector.rules.context import Context
from roster_collector.rules.coverage import list_digest, parts, program_digest
from roster_collector.rules.model import Evidence, Tracked
from roster_collector.rules.tools import changed_tools
from roster_inventory.coverage import why_unread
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
    # A clone that was once opened or seen running is no mere clone between its runs.
    was_used = install.opened is False and (old.opened or old.running)
    return Tracked(
        install=replace(
            install,
            opened=True if was_used else install.opened,
            artifact=_merged(old.artifact, install.artifact),
            launcher=install.launcher or (old.launcher if same_command else None),
            interpreter=install.interpreter or (old.interpreter if same_command else None),
            tool_lists=tuple(tools.values())[:MAX_TOOL_SOURCES],
        ),
        on_disk=install.artifact is not None,
        target=before.target if before and not install.artifact else install.target,
        chosen=before.chosen if before else True,
        tools_excused_until=excused_until,
        unread=_unread(before, install),
        edit=before.edit if before else "",
    )


def _unread(before: Tracked | None, install: Install) -> str:
    """It holds the code that was last read, so that accepting one gap accepts no later one."""
    if not (reason := why_unread(install)):
        return ""
    last = install.artifact or (before.install.artifact if before else None)
    if before and not before.unread and not last and why_unread(before.install) == reason:
        return ""  # Decided on before such gaps were counted.
    return hashlib.sha256(ascii((reason, last and last.sha256)).encode()).hexdigest()


def _merged(old: Artifact | None, new: Artifact | None) -> Artifact | None:
    if old and new and not new.dependencies_sha256 and old.version == new.version:
        return replace(
            new, dependencies_sha256=old.dependencies_sha256, dependencies=old.dependencies
        )
    return new or old


def advance(
    before: Tracked | None, install: Install, context: Context
) -> tuple[Tracked, list[Evidence]]:
    """Return the new memory, and evidence of every change of code or tools that is unexplained."""
    after = remember(before, install, context.now)
    events: list[Evidence] = []
    if before:
        swaps = list(code.programs(before.install, install, context))
        after, events = _swapped(before, after, swaps, context)
    if not context.is_developer_of(install):
        pulled = code.own_files(before, install, context.about_code_of(install))
        if pulled or (install.artifact and before and before.fingerprint != after.fingerprint):
            after = replace(after, chosen=pulled is None)
        if pulled and install.artifact:
            events.append(replace(pulled, digest=install.artifact.sha256))
        found = [*_dependencies(before, install, context), *_tools(before, after, context)]
        marked = {*(before.pulled if before else ()), *(item.digest for item in found)}
        if marked:
            after = replace(
                after, pulled=tuple(p.digest for p in parts(after) if p.digest in marked)
            )
        events += found
    return after, [replace(item, version=after.version or "") for item in events]


def _swapped(
    before: Tracked, after: Tracked, swaps: list[Evidence], context: Context
) -> tuple[Tracked, list[Evidence]]:
    """A launcher counts as swapped until it is upgraded, or the one before it is back."""
    swapped, events = {}, {}
    for role in ("launcher", "interpreter"):
        old, new = getattr(before.install, role), getattr(after.install, role)
        if not (old and new):
            continue
        was, now = program_digest(old), program_digest(new)
        swap = next((item for item in swaps if item.cause.endswith(new.sha256)), None)
        original = before.swapped.get(was, was)
        if (swap or was == now) and now != original:
            swapped[now] = original
        if swap and now != original and not (context.approval and now in context.approval.accepted):
            events[now] = replace(swap, digest=now)
    return replace(after, swapped=swapped), list(events.values())


def _dependencies(before: Tracked | None, install: Install, context: Context) -> Iterator[Evidence]:
    new, approval = install.artifact, context.approval
    if not (new and new.dependencies_sha256) or (approval and approval.covers_dependencies(new)):
        return
    old = before.install.artifact if before else None
    if old and old.dependencies_sha256 == new.dependencies_sha256:
        return
    found = code.dependencies(before, install, context) if before else None
    if not (found and found.severity in URGENT):
        found = dependencies.rewritten(new, context) or found
    if not found and approval and approval.covers(new):
        found = dependencies.unapproved(new, context)
    if found:
        yield replace(found, digest=new.dependencies_sha256)


def _tools(before: Tracked | None, after: Tracked, context: Context) -> Iterator[Evidence]:
    known = {item.source: item for item in before.install.tool_lists} if before else {}
    edited = before is not None and (
        before.install.target != after.install.target or before.tools_excused_until > context.now
    )
    # A chosen version that nobody has approved is already up for review, tools and all.
    awaits_review = after.chosen and after.artifact and not _is_approved(after, context)
    for tools in after.install.tool_lists:
        old = known.get(tools.source)
        unexplained = tools != old and not edited and (old or not awaits_review)
        if unexplained and (found := changed_tools(old, tools, context)):
            yield replace(found, digest=list_digest(tools))


def _is_approved(tracked: Tracked, context: Context) -> bool:
    return bool(context.approval and tracked.artifact and context.approval.covers(tracked.artifact))
