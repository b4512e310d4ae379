"""The green and amber servers, in the clients' own managed formats.

Command lines are built from the identity and the approved versions, never copied from a laptop:
any laptop can claim an approved server's identity for a line of its own.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import tomlkit
from packageurl import PackageURL

from roster_collector.admin.governance.listing import Classed, classed
from roster_collector.admin.governance.rules import parse_rules, rules_text
from roster_collector.store.database import Transaction

_LINES = {
    "npm": (("npx", "-y", "{name}@{version}"), ("npx", "{name}@{version}")),
    "pypi": (("uvx", "{name}=={version}"), ("uvx", "{name}@{version}")),
}
# Clients read `*` as a wildcard, and a withheld part of a URL cannot be matched.
_PLAIN_URL = re.compile(r"https?://[\w.:\[\]-]+[\w./-]*", re.ASCII)
_PLAIN_WORD = re.compile(r"@?\w[\w./+-]*", re.ASCII)


class Allowed(NamedTuple):
    names: tuple[str, ...]
    command: tuple[str, ...] | None = None
    url: str | None = None


class Export(NamedTuple):
    text: str
    # The labels of servers for which no exact line or URL is known.
    left_out: list[str]


def _rules(allowed: list[Allowed]) -> list[dict[str, Any]]:
    return [{"serverUrl": i.url} if i.url else {"serverCommand": i.command} for i in allowed]


def _names(allowed: list[Allowed]) -> dict[str, Allowed]:
    return {name: item for item in allowed for name in item.names if _PLAIN_WORD.fullmatch(name)}


def _codex(allowed: list[Allowed]) -> str:
    servers = {
        name: {"identity": {"command": item.command[0]} if item.command else {"url": item.url}}
        for name, item in _names(allowed).items()
    }
    return tomlkit.dumps({"mcp_servers": servers})


def _amp(allowed: list[Allowed]) -> str:
    found: list[dict[str, Any]] = [
        {"command": i.command[0], "args": " ".join(i.command[1:])} if i.command else {"url": i.url}
        for i in allowed
    ]
    rules = [{"matches": item, "action": "allow"} for item in found]
    rules += [{"matches": {key: "*"}, "action": "reject"} for key in ("command", "url")]
    return _json({"amp.mcpPermissions": rules})


def _json(document: object) -> str:
    return json.dumps(document, indent=2) + "\n"


FORMATS: dict[str, Callable[[list[Allowed]], str]] = {
    # Without the second key, users can lengthen the list in their own settings.
    "claude-code": lambda allowed: _json(
        {"allowedMcpServers": _rules(allowed), "allowManagedMcpServersOnly": True}
    ),
    "copilot-cli": lambda allowed: _json({"allowedMcpServers": _rules(allowed)}),
    "vscode": lambda allowed: _json({"chat.mcp.allowedServers": _rules(allowed)}),
    "codex": _codex,
    # To Gemini an empty list allows everything, so it gets a name that no server has.
    "gemini-cli": lambda allowed: _json({"mcp": {"allowed": list(_names(allowed)) or ["-"]}}),
    "amp": _amp,
}
# These allow a server whatever its version, so one that is red at any is left out.
_BY_NAME = ("codex", "gemini-cli")


def export_list(tx: Transaction, client: str) -> Export:
    rules = parse_rules(rules_text(tx))
    allowed, left_out = [], []
    for item in classed(tx, decided_only=True):
        if item.light.colour != "red":
            given = [Allowed(item.traits.names, i) for i in rules.commands.get(item.identity, ())]
            allowed += (lines := given or list(_derived(item, rules.wrapper)))
            left_out += [] if lines else [item.label]
        elif item.versions and client not in _BY_NAME and item.identity not in rules.commands:
            allowed += [line for line in _derived(item, rules.wrapper) if line.command]
    return Export(FORMATS[client](allowed), left_out)


def _derived(item: Classed, wrapper: tuple[str, ...]) -> Iterator[Allowed]:
    if _PLAIN_URL.fullmatch(item.identity):
        yield Allowed(item.traits.names, url=item.identity)
    elif re.fullmatch(r"pkg:(?:npm|pypi)/[^?#]+", item.identity):
        package = PackageURL.from_string(item.identity)
        name = "/".join(filter(None, (package.namespace, package.name)))
        for version in item.versions:
            if _PLAIN_WORD.fullmatch(name) and _PLAIN_WORD.fullmatch(version):
                for line in _LINES[package.type]:
                    words = tuple(word.format(name=name, version=version) for word in line)
                    yield Allowed(item.traits.names, (*wrapper, *words))
