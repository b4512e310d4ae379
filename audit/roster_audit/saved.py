"""Recognise a saved listing, in the shapes that clients, inspectors and `curl` leave it in."""

import json
import re
from typing import Any

from roster_audit.offering import Offering, member, text_of
from roster_inventory.text import decode

_LISTS = {
    "tools": "tools",
    "prompts": "prompts",
    "resources": "resources",
    "resourceTemplates": "templates",
}
_ONLY_IN_ENTRIES = {"command", "cmd", "url", "uri", "serverUrl", "mcpServers"}
# Between messages: blank space, and the framing of a server-sent event.
_BETWEEN = re.compile(r"(?:\s|data:|(?:event:|id:|retry:|:)[^\n]*+)*+")


def messages(data: bytes) -> list[Any] | None:
    """The JSON values that follow one another in the file, or None if it holds anything else."""
    try:
        text, found, end = decode(data), [], 0
        while (gap := _BETWEEN.match(text, end)) and gap.end() < len(text):
            value, end = json.JSONDecoder().raw_decode(text, gap.end())
            found.append(value)
    except (ValueError, RecursionError):
        return None
    return found


def as_offering(documents: list[Any]) -> Offering | None:
    """Each document is a tool, a result, a JSON-RPC response, or an array of those."""
    lists: dict[str, list[Any]] = {}
    instructions, unfinished = [], {}
    for part in (part for one in documents for part in (one if isinstance(one, list) else [one])):
        page = member(part, "result") or part
        if not isinstance(page, dict):
            continue
        if _is_tool(page):
            lists.setdefault("tools", []).append(page)
            continue
        for key, field in _LISTS.items():
            # An agent's config may have `tools` too, as a list of names.
            if isinstance(page.get(key), list) and not _all_text(page[key]):
                lists.setdefault(field, []).extend(page[key])
                unfinished[key] = page.get("nextCursor") is not None
        instructions.append(text_of(page, "instructions"))
    said = "\n\n".join(filter(None, instructions))
    if not lists and not said and documents != [[]]:
        return None
    complete = not any(unfinished.values())
    return Offering(**lists, instructions=said, complete=complete)


def _all_text(items: list[Any]) -> bool:
    return bool(items) and all(isinstance(item, str) for item in items)


def _is_tool(value: dict[str, Any]) -> bool:
    if "name" not in value or value.keys() & _ONLY_IN_ENTRIES:
        return False
    has_schema = "inputSchema" in value or "input_schema" in value
    is_page = any(isinstance(value.get(key), list) for key in _LISTS)
    return has_schema or ("description" in value and not is_page)
