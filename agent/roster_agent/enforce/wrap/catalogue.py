"""The tools that the server has offered in this conversation."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from roster_agent.enforce.subject import Subject
from roster_agent.enforce.wrap.messages import fields_of
from roster_agent.fingerprint.tools.definitions import Definitions
from roster_agent.host.files.reader import UnreadableError
from roster_inventory.digests import Digests
from roster_inventory.records.fields import MAX_ITEMS
from roster_inventory.records.tools import Tool, ToolList

_MAX_NAMES = 10 * MAX_ITEMS
# Stands for the digest of a tool that is over a limit, and matches no approval.
UNREADABLE = Digests("unreadable", "unreadable")


class Catalogue:
    def __init__(self, subject: Subject, home: str) -> None:
        self._secrets, self._home = (subject.credentials, subject.withheld), home
        self._definitions = Definitions(home)
        self._tools: list[Tool] = []
        self.instructions = ""
        self.digests: dict[str, list[Digests]] = {}

    def add_page(self, tools: list[Any], *, first: bool) -> None:
        if first:
            self._definitions, self._tools = Definitions(self._home), []
        page: dict[str, list[Digests]] = defaultdict(list)
        for tool in tools[:_MAX_NAMES]:
            try:
                (record,) = self._definitions.tool_list("", [tool], "", *self._secrets).tools
                self._tools += [record] * (len(self._tools) < MAX_ITEMS)
                page[name_of(tool)].append(
                    Digests(record.sha256, record.former_sha256 or record.sha256)
                )
            except UnreadableError:
                page[name_of(tool)].append(UNREADABLE)
        self.digests = (self.digests if len(self.digests) < _MAX_NAMES else {}) | page

    def whole(self) -> ToolList:
        told = self._definitions.tool_list("", [], self.instructions, *self._secrets)
        return replace(told, tools=tuple(self._tools))


def name_of(value: Any) -> str:
    """Of a tool, of a call's parameters or of a client."""
    name = fields_of(value).get("name")
    return name if isinstance(name, str) else ""
