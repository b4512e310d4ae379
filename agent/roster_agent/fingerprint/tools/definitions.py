"""From a client's copy of a tool to its record: reshaped, scrubbed and fingerprinted."""

import hashlib
import json
from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any

from roster_agent.host.files.reader import UnreadableError
from roster_inventory.digests.schemas import in_order
from roster_inventory.records.fields import MAX_DOCUMENT, MAX_ITEMS
from roster_inventory.records.tools import Tool, ToolList
from roster_inventory.redaction.credentials import looks_generated
from roster_inventory.redaction.scrubbing import Scrubber

MAX_DEPTH = 100
# For one home, so that its tools cannot push a report past the collector's limit.
MAX_CHARACTERS = 2 * 2**20
_SHORT_DESCRIPTION = 200

# The protocol's fields, each with the names that clients store it under. Clients added the rest.
_FIELDS = {
    "name": ("serverToolName", "name"),
    "title": ("title",),
    "description": ("description",),
    "inputSchema": ("inputSchema", "arguments", "parameters"),
    "outputSchema": ("outputSchema",),
    "annotations": ("annotations",),
    "execution": ("execution",),
    "_meta": ("_meta",),
}

Change = Callable[[str], str]


class Definitions:
    """Makes the tool lists of one home."""

    def __init__(self, home: str) -> None:
        self._home = home
        self._characters_left = MAX_CHARACTERS

    def tool_list(
        self,
        source: str,
        tools: list[Any],
        instructions: str,
        credentials: Collection[str],
        withheld: Collection[str],
    ) -> ToolList:
        """Raises UnreadableError if the tools are over a limit or are not tools."""
        if len(tools) > MAX_ITEMS:
            raise UnreadableError(f"it lists more than {MAX_ITEMS:,} tools for one server")
        show = cache(Scrubber(credentials, withheld).scrub)
        # `us-east-1` in a description is the same text on every laptop, also on one whose entry
        # holds that value. Only what a server must have copied from the entry leaves the digest.
        copied = Scrubber(
            [value for value in credentials if len(value) >= 12 or not value.isalpha()],
            [value for value in withheld if looks_generated(value) or value.startswith("/")],
        )
        compare = cache(lambda text: self._without_home(copied.without_values(text)))
        formerly = cache(lambda text: self._without_home(copied.scrub(text)))
        records = [self._tool(_protocol_fields(tool), show, compare, formerly) for tool in tools]
        text = show(instructions)
        if len(text) > MAX_DOCUMENT:  # a change past the cut must still show
            text = f"{text[: MAX_DOCUMENT - 70]}\n{_sha256(formerly(instructions))}"
        digest = _sha256(compare(instructions))
        records.sort(key=lambda tool: (tool.name, tool.sha256))
        return ToolList(
            source=source,
            tools=tuple(records),
            instructions=text,
            instructions_sha256=None if digest == _sha256(text) else digest,
        )

    def _without_home(self, text: str) -> str:
        return text.replace(self._home, "~") if len(self._home) > 1 else text

    def _tool(self, tool: dict[str, Any], show: Change, compare: Change, formerly: Change) -> Tool:
        shown = _map_text(tool, show, 0)
        definition = _json(shown)
        shortened = len(definition) > min(MAX_DOCUMENT, self._characters_left)
        if shortened:
            # Escapes can make a character six.
            room = max(_SHORT_DESCRIPTION, min(MAX_DOCUMENT, self._characters_left) // 7)
            description = str(shown.get("description", ""))[:room]
            definition = _json({"name": shown["name"][:200], "description": description})
        self._characters_left -= len(definition)
        digest = _sha256(_json(in_order(_map_text(tool, compare, 0))))
        former = _sha256(_json(_map_text(tool, formerly, 0)))
        return Tool(
            name=shown["name"],
            sha256=digest,
            former_sha256=None if former == digest else former,
            definition=definition,
            shortened=shortened,
        )


def _protocol_fields(tool: Any) -> dict[str, Any]:
    stored: Mapping[str, Any] = tool if isinstance(tool, dict) else {}
    fields = {
        field: stored[name]
        for field, names in _FIELDS.items()
        for name in reversed(names)
        if stored.get(name) is not None
    }
    if not isinstance(fields.get("name"), str):
        raise UnreadableError("it holds a tool without a name")
    return fields


def _map_text(value: Any, change: Change, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise UnreadableError(f"a tool in it is nested more than {MAX_DEPTH} deep")
    if isinstance(value, list):
        return [_map_text(item, change, depth + 1) for item in value]
    if not isinstance(value, dict):
        return change(value) if isinstance(value, str) else value
    changed: dict[str, Any] = {}
    for index, (key, item) in enumerate(value.items()):
        # The protocol's own names stay, and two keys that scrub alike stay two.
        name = key if depth == 0 else change(key)
        changed[f"{name}#{index}" if name in changed else name] = _map_text(item, change, depth + 1)
    return changed


def _json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
    return text.encode(errors="backslashreplace").decode()  # half a surrogate pair, as an escape


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
