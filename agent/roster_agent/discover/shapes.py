"""Tell a config that has no servers from one that keeps them where we do not look."""

import os
from collections.abc import Iterable
from typing import Any

from roster_agent.discover.documents import items, mapping
from roster_agent.discover.spellings import names_server

# What a file of nothing but servers may hold besides them.
_HARMLESS = ("$", "_", "//", "inputs", "sandbox", "version", "schema", "name", "description")
# Allow and deny lists name commands and URLs too.
_POLICY_WORDS = ("allow", "denied")


def holds_servers(value: Any) -> bool:
    return any(map(names_server, mapping(value).values() or items(value)))


def is_strange(path: str, document: dict[str, Any], keys: Iterable[str]) -> bool:
    """Whether a file with no servers under `keys` has something that could be them."""
    expected = {key.partition(".")[0] for key in keys}
    folder, name = os.path.split(path.lower())
    if "mcp" in name or os.path.basename(folder) == "mcpservers":
        others = (value for key, value in document.items() if not str(key).startswith(_HARMLESS))
        if expected.isdisjoint(document) and any(others):
            return True
    return any(_misplaced(str(key).lower(), value) for key, value in document.items())


def _misplaced(key: str, value: Any) -> bool:
    """A file of other settings also names language servers and tasks, which are not ours."""
    if "." not in key and {"command", "args"} <= mapping(value).keys():
        return True
    nested = [(f"{key}.{inner}".lower(), item) for inner, item in mapping(value).items()]
    return any(
        ("mcp" in path or path == "servers")
        and not any(word in path for word in _POLICY_WORDS)
        and holds_servers(item)
        for path, item in [(key, value), *nested]
    )
