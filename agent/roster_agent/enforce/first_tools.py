"""The tools that a server first offered, which stand in for an approval that was shown none.

Refusing them all would break each freshly approved server, and allowing any would approve what
nobody saw. So the first list may be used, and reaches the collector for review. Nothing else may.
"""

import hashlib
import json
import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace

from roster_agent.host.call_log.places import make_private
from roster_agent.host.state.storage import write_file
from roster_inventory.digests import Digests
from roster_inventory.records.policy import ServerRule

Tools = dict[str, tuple[str, ...]]
# Stands in a list that was empty, and matches no tool.
_NONE: Tools = {"": ("none",)}


class FirstTools:
    """Kept per launch line and client, since a server may offer each of them other tools."""

    def __init__(self, folder: str, server: str, line: str) -> None:
        self._folder, self._whose = folder, (server, line)
        self._known: dict[str, Tools] = {}
        self.client = ""

    def completing(self, rule: ServerRule) -> ServerRule:
        if rule.tools or not rule.approved_until:
            return rule
        return replace(rule, tools=self._load(self._path(rule)))

    def keep(self, rule: ServerRule, offered: Mapping[str, Collection[Digests]]) -> None:
        """Takes a whole list. Only the first under an approval is kept."""
        if not rule.approved_until or self.completing(rule).tools:
            return
        path = self._path(rule)
        tools = {name: tuple(each.current for each in found) for name, found in offered.items()}
        self._known[path] = tools or _NONE
        # Without a usable disk the list still holds, for this copy alone.
        with suppress(OSError):
            make_private(self._folder)
            write_file(path, json.dumps(self._known[path]).encode())

    def _path(self, rule: ServerRule) -> str:
        # Approving other code starts afresh. Renewing an approval does not.
        key = ascii((self._whose, self.client, sorted(rule.digests)))
        return os.path.join(self._folder, hashlib.sha256(key.encode()).hexdigest()[:32])

    def _load(self, path: str) -> Tools:
        if path not in self._known:
            with suppress(OSError, ValueError, TypeError, AttributeError), open(path, "rb") as file:
                self._known[path] = {name: tuple(all_) for name, all_ in json.load(file).items()}
        return self._known.get(path, {})
