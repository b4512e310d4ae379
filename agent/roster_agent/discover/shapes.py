"""Tell a config that has no servers from one that keeps them where we do not look."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from roster_agent.discover.documents import Documents, dig, items, mapping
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
    only_servers = "mcp" in name or os.path.basename(folder) == "mcpservers"
    if only_servers and expected.isdisjoint(document) and any(_telling(document)):
        return True
    return has_misplaced(document)


def has_misplaced(document: dict[str, Any]) -> bool:
    pairs = [("", document), *document.items()]
    return any(_misplaced(str(key).lower(), value) for key, value in pairs)


def index_of(documents: Documents, path: str, key: str, kind: type) -> Any:
    """What a client's list of plugins or servers has under its one key."""
    document = documents.load(path, config=True)
    listed = dig(document, key)
    if document and not isinstance(listed, kind):
        others = [] if key in mapping(document) else list(_telling(mapping(document)))
        if listed or any(others) or not isinstance(document, dict):
            documents.note(path, unknown_shape(key), config=True)
    return listed if isinstance(listed, kind) else kind()


def unknown_shape(key: str) -> str:
    return f"its shape is unknown; its client expects servers under `{key}`"


def _telling(document: dict[str, Any]) -> Iterator[Any]:
    return (value for key, value in document.items() if not str(key).startswith(_HARMLESS))


def _misplaced(key: str, value: Any) -> bool:
    """A file of other settings also names language servers and tasks, which are not ours."""
    if "." not in key and {"command", "args"} <= mapping(value).keys():
        return True
    nested = [
        (f"{key}.{inner}".lower(), item)
        for inner, item in mapping(value).items()
        # Clients also cache feature flags, which can have any name and content.
        if "mcp" in key or (key and str(inner).lower().endswith(("mcp", "servers")))
    ]
    return any(
        ("mcp" in path or path in ("servers", "context_servers"))
        and not any(word in path for word in _POLICY_WORDS)
        and holds_servers(item)
        for path, item in [(key, value), *nested]
    )
