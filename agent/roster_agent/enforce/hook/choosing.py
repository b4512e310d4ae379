"""Tell from a client's words which entries a call may be for."""

from __future__ import annotations

import os

from roster_agent.enforce import index
from roster_agent.enforce.hook.clients import details

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roster_agent.enforce.index import Json


def chosen(entries: list[Json], event: Json, readings: list[tuple[str, str]]) -> list[Json]:
    """Narrow them down as far as the client's words allow. All that remain must pass."""
    spelt = [(index.name_keys(server), tool) for server, tool in readings]
    found = [
        entry | {"tool": tool, "is_exact": entry["keys"][0] == keys[0]}
        for entry in entries
        for keys, tool in spelt
        if entry["keys"][1] == keys[1]
    ]
    said, folders = details(event), working_folders(event)
    for entry in found:
        entry["is_near"] = not entry["project"] or any(
            os.path.join(folder, "").startswith(os.path.join(entry["project"], ""))
            for folder in folders
        )
    found = [entry for entry in found if entry["is_near"]] or found
    found = [entry for entry in found if not entry["gone"]] or found
    if "tool_name" not in event or said:
        # Codex alone respells the name and says nothing more.
        found = [entry for entry in found if entry["is_exact"]] or found
    return [entry for entry in found if entry["scope"] == said.get("source")] or found


def working_folders(event: Json) -> list[str]:
    roots = event.get("workspace_roots")
    named = [event.get("cwd"), os.environ.get("CLAUDE_PROJECT_DIR")]
    named += roots if isinstance(roots, list) else []
    folders = [folder for folder in named if isinstance(folder, str) and os.path.isabs(folder)]
    return folders or [os.getcwd()]
