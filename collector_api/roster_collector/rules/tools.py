"""`rug-pull` for tools: what a server offers the model has changed."""

import hashlib
from collections import Counter

from roster_collector.rules.code import rug_pull
from roster_collector.rules.context import Context, Judge
from roster_collector.rules.model import Change, Evidence
from roster_collector.values import brief, some
from roster_inventory.records.tools import Tool, ToolList

REPEAT = "repeat "
_INSTRUCTIONS = "server instructions"
_SHOWN_CHANGES = 50
_SHOWN_CHARACTERS = 4000


def members(tools: ToolList) -> dict[str, Tool]:
    """A list's tools by name. The server's instructions reach the model too, so they count."""
    named: dict[str, Tool] = {}
    left = Counter(tool.name for tool in tools.tools)
    # A client may call either of two tools under one name, so each counts.
    for tool in tools.tools:
        left[tool.name] -= 1
        repeat = f"{REPEAT}{left[tool.name]} of " if left[tool.name] else ""
        named[f"{repeat}tool {tool.name}"] = tool
    if text := tools.instructions:
        digest = tools.instructions_sha256 or hashlib.sha256(text.encode()).hexdigest()
        named[_INSTRUCTIONS] = Tool(name=_INSTRUCTIONS, sha256=digest, definition=text)
    return named


def changed_tools(before: ToolList | None, after: ToolList, context: Context) -> Evidence | None:
    """Compare with this install's last list from the same client, else with the approval."""
    approved = context.approval.tools.get(after.source, {}) if context.approval else {}
    if before is None and not context.approval:
        return None
    old, new = members(before) if before else {}, members(after)
    moved = {
        name: tool
        for name, tool in new.items()
        if tool.sha256 not in approved.get(name, ())
        and (name not in old or old[name].sha256 != tool.sha256)
    }
    # Losing a tool that was never approved is a return to the approval.
    gone = [name for name in old if name not in new and (name in approved or not approved)]
    if not moved and not gone:
        return None

    added = [name for name in moved if name not in (old if before else approved)]
    judged = {
        name: found
        for name, tool in moved.items()
        if (found := context.judge.triage(tool.definition))
    }
    writers = [
        name
        for name, found in judged.items()
        if name != _INSTRUCTIONS
        and found.writes
        and (name in added or (name in old and not _surely_writes(old[name], context.judge)))
    ]
    hostile = [name for name, found in judged.items() if found.poisoned]
    if before is None and not approved and not hostile:
        # The first list from this client is up for review, and only poison makes it more.
        return None
    unjudged = [name for name in moved if name not in judged]
    groups = {
        "poisoned text in": hostile,
        "new write access in": writers,
        "too much text to judge at once in": unjudged,
        "added": [name for name in added if name not in writers],
        "changed": [name for name in moved if name not in added],
        "removed": gone,
    }
    what = "; ".join(f"{verb} {some(names)}" for verb, names in groups.items() if names)
    changes = [
        Change(name, _text(old.get(name)), _text(new.get(name)))
        for name in list(dict.fromkeys([*hostile, *writers, *moved, *gone]))[:_SHOWN_CHANGES]
    ]
    return rug_pull(
        "tools",
        "high" if hostile or writers or unjudged else "medium" if moved else "low",
        f"The tools of {context.server.label} changed: {what}.",
        # By name, since each client gives the same tool another digest.
        some(sorted(hostile + writers or [*moved, *gone]), 10),
        changes,
    )


def _surely_writes(tool: Tool, judge: Judge) -> bool:
    found = judge.triage(tool.definition)
    return found is not None and found.writes


def _text(tool: Tool | None) -> str | None:
    return brief(tool.definition, _SHOWN_CHARACTERS) if tool else None
