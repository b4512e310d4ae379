"""Tell what this agent put in a client's managed settings from what the company did."""

import copy
from typing import Any

from roster_agent.discover.documents import items, mapping

DROP_IN = "50-mcp-roster.json"
# In a shared file, this key says which items of which lists are ours.
MARK = "mcpRoster"
# A hook is ours if its command holds this.
HOOK_WORDS = "-m roster_agent hook"


def theirs(document: Any) -> Any:
    """A copy of a shared file's content, without our part."""
    if not isinstance(document, dict):
        return document
    rest = copy.deepcopy(document)
    for key, added in mapping(rest.pop(MARK, None)).items():
        _drop(rest, key.split("."), items(added))
    for event, hooks in list(mapping(rest.get("hooks")).items()):
        for group in items(hooks):
            # Someone may have put a hook of their own beside ours.
            inner = items(mapping(group).get("hooks"))
            if others := [hook for hook in inner if not is_our_hook(hook)]:
                group["hooks"] = others
        _drop(rest, ["hooks", event], list(filter(is_our_hook, items(hooks))))
    return rest


def is_our_hook(hook: Any) -> bool:
    hook = mapping(hook)
    inner = any(map(is_our_hook, items(hook.get("hooks"))))
    return inner or HOOK_WORDS in str(hook.get("command"))


def _drop(parent: dict[str, Any], keys: list[str], ours: list[Any]) -> None:
    """What is left empty goes too: an empty list can hide a user's own."""
    key, *deeper = keys
    if not (ours and (value := parent.get(key))):
        return
    if deeper and isinstance(value, dict):
        _drop(value, deeper, ours)
    elif not deeper and isinstance(value, list):
        value[:] = [item for item in value if item not in ours]
    if not value:
        del parent[key]
