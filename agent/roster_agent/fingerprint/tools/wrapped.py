"""What the wrapper adds to an install: that it is there, its cap, and the tools that it saw."""

import json
import os
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from roster_agent.discover.entry import Entry
from roster_agent.fingerprint.tools.definitions import Definitions
from roster_agent.host.call_log.places import TOOLS_FOLDER
from roster_agent.host.files.reader import Reader, UnreadableError
from roster_agent.launch.plan import Plan
from roster_agent.launch.redact import line_digest, secrets
from roster_agent.launch.specs import has_variable
from roster_inventory.identity import server_id
from roster_inventory.records.calls import WRAPPER_SOURCE
from roster_inventory.records.fields import MAX_ITEMS
from roster_inventory.records.install import Gap, Install
from roster_inventory.records.tools import Tool, ToolList
from roster_inventory.redaction.patterns import lazy

MAX_LIST_BYTES = 8 * 2**20
MAX_CLIENTS = 4
_MAX_FILES = 64
_RATE = lazy(r"\bwrap (?:--log-arguments )?--rate[= ]([1-9][0-9]{0,6})\b")
_DIGEST = lazy(r"[0-9a-f]{64}")
_LIST_FILE = lazy(r"([0-9a-f]{16})\.([a-z0-9-]{1,40})\.json")


class Wrapped:
    """Serves one scan."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._definitions = reader, Definitions(reader.home.path)

    def noting(self, install: Install, entry: Entry, plan: Plan) -> Install:
        """For an entry that has the wrapper on its line."""
        rate = _RATE.search(" ".join([entry.command or "", *entry.args]))
        install = replace(install, wrapped=True, rate=int(rate[1]) if rate else None)
        folder = os.path.join(self._reader.home.path, TOOLS_FOLDER, server_id(install.server))
        self._reader.touched.add(folder)
        try:
            paths = self._newest(folder, plan)
            lists = [self._read(client, paths[client], entry, plan) for client in sorted(paths)]
        except UnreadableError as error:
            gap = Gap(path=folder, reason=f"the wrapper's tools were not read: {error.reason}")
            return replace(install, gaps=(*install.gaps, gap))
        return replace(install, tool_lists=(*install.tool_lists, *lists))

    def _newest(self, folder: str, plan: Plan) -> dict[str, str]:
        """The file of each client that has lately run this entry's line."""
        # What a client makes of a variable is unknown here, so then any line may be this one.
        vague = any(has_variable(word) or "~" in word for word in plan.args)
        line, found = line_digest(plan), []
        for name in sorted(self._reader.list_names(folder)[0])[:_MAX_FILES]:
            match, path = _LIST_FILE.fullmatch(name), os.path.join(folder, name)
            if match and (vague or match[1] == line) and (status := self._reader.stat(path)):
                found.append((status.st_mtime_ns, match[2], path))
        return {client: path for _, client, path in sorted(found)[-MAX_CLIENTS:]}

    def _read(self, client: str, path: str, entry: Entry, plan: Plan) -> ToolList:
        """Scrubbed again, as the entry holds secrets that the wrapper could not know."""
        hidden = secrets(entry, plan)
        try:
            stored = json.loads(self._reader.read_bytes(path, MAX_LIST_BYTES))
            tools = [self._tool(told, *hidden) for told in stored["tools"][:MAX_ITEMS]]
            text, digest = stored["instructions"] + "", _digest(stored.get("instructions_sha256"))
        except (FileNotFoundError, ValueError, KeyError, TypeError, RecursionError):
            raise UnreadableError("it is not what the wrapper writes") from None
        tools.sort(key=lambda tool: (tool.name, tool.sha256))
        empty = self._definitions.tool_list(WRAPPER_SOURCE + client, [], text, *hidden)
        return replace(
            empty, tools=tuple(tools), instructions_sha256=digest or empty.instructions_sha256
        )

    def _tool(self, told: Any, credentials: Collection[str], withheld: Collection[str]) -> Tool:
        definition = json.loads(told["definition"])
        (tool,) = self._definitions.tool_list("", [definition], "", credentials, withheld).tools
        if not (digest := _digest(told["sha256"])):
            raise ValueError("no digest")
        # The wrapper's digest stands, as it is the wrapper that compares it with an approval.
        shortened = tool.shortened or told["shortened"] is True
        former = _digest(told.get("former_sha256"))
        return replace(tool, sha256=digest, former_sha256=former, shortened=shortened)


def _digest(told: str | None) -> str | None:
    if told is not None and not _DIGEST.fullmatch(told):
        raise ValueError("not a digest")
    return told
