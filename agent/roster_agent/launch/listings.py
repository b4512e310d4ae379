"""The servers that a gateway finds in a file, and not on its line."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from roster_agent.discover.documents import dig, mapping, strings
from roster_agent.discover.entry import Entry
from roster_agent.discover.spellings import names_server, read_fields, switched_on
from roster_agent.discover.syntax import parse, syntax_of
from roster_agent.host.files.reader import Reader, UnreadableError
from roster_agent.launch.bridges import command_name
from roster_agent.launch.local import working_folder
from roster_agent.launch.options import values_of
from roster_agent.launch.paths import expand_home, file_mode, is_path, program_name, within
from roster_agent.launch.plan import Plan
from roster_inventory.redaction.patterns import lazy

LISTING_OPTIONS = (
    "--config -c --config-file --config-path --named-server-config --mcp-config --servers-config "
    "--tools-file --tools_file"
)
LISTING_SUFFIXES = (".json", ".jsonc", ".yaml", ".yml", ".toml")
_MAX_BYTES = 2 << 20
_MAX_FILES = 8
_KEYS = ("mcpServers", "mcp_servers", "servers", "mcp.servers")
_MCPM = "~/.config/mcpm/servers.json"
_COMPOSE = [
    f"{stem}{override}.{suffix}"
    for stem in ("compose", "docker-compose")
    for override in ("", ".override")
    for suffix in ("yaml", "yml")
]
_ENDPOINT = lazy(r"(?i)(?:http|ws)s?://(?:mcp\.[^\s]+|[^\s?#]+/(?:mcp|sse)/?(?:[?#]\S*)?)")


def is_endpoint(value: str) -> bool:
    """A program that is given such an address is a bridge, whether or not we know its name."""
    return _ENDPOINT.fullmatch(value) is not None


def names_listing(name: str, value: str) -> bool:
    """Whether a variable may lead to a file of servers."""
    is_named = name == "COMPOSE_FILE" or "CONFIG" in name.upper() or "MCP" in name.upper()
    return is_named and value.endswith(LISTING_SUFFIXES)


def is_compose(plan: Plan) -> bool:
    program = program_name(plan.programs[-1]) if plan.programs else ""
    return program.endswith("-compose") or (not plan.packages and "compose" in plan.args[:3])


def listed_entries(entry: Entry, plan: Plan, reader: Reader) -> Iterator[Entry]:
    """Each as the entry that would start it directly."""
    if plan.elsewhere or plan.url:
        return
    if is_compose(plan):
        named = filter(None, plan.env.get("COMPOSE_FILE", "").split(os.pathsep))
        files, pick = [*values_of(plan.args, "-f --file")] or [*named] or _COMPOSE, _services
    elif command_name(plan) == "mcpm":
        files, pick = [_MCPM], _managed
    else:
        files, pick = [*values_of(plan.server_args, LISTING_OPTIONS)], _configured
        files += (value for name, value in plan.env.items() if names_listing(name, value))
    folder = working_folder(entry, plan)
    for file in files[:_MAX_FILES]:
        path = expand_home(within(folder, file), reader.home.path)
        is_candidate = path.endswith(LISTING_SUFFIXES) and is_path(path)
        if not is_candidate or path == entry.config_path or path.startswith(("//", ".", "~")):
            continue
        document = _load(path, reader)
        definitions = [*pick(document, plan)]
        # A server's own settings may change at any time, and are no reason to scan. A file that is
        # half saved or lists none yet is.
        is_listing = not document or any(dig(document, key) is not None for key in _KEYS)
        if is_listing or pick is not _configured:
            reader.touched.add(path)
        for definition in definitions:
            with suppress(UnreadableError):
                yield replace(entry, **read_fields(definition, "http", {}))


def _load(path: str, reader: Reader) -> Any:
    with suppress(FileNotFoundError, UnreadableError):
        if file_mode(path, reader):
            return parse(syntax_of(path), reader.read_bytes(path, _MAX_BYTES))
    return None


def _configured(document: Any, plan: Plan) -> Iterator[dict[str, Any]]:
    for key in _KEYS:
        items = [*filter(names_server, mapping(dig(document, key)).values())]
        # Under a bare `servers`, plain addresses are a server's own databases or sites.
        if key != "servers" or any(map(_is_mcp, items)):
            yield from filter(switched_on, items)


def _is_mcp(item: dict[str, Any]) -> bool:
    kind = str(item.get("type") or item.get("transport")).lower()
    says = "command" in item or any(word in kind for word in ("stdio", "sse", "http"))
    return says or any(is_endpoint(value) for value in item.values() if isinstance(value, str))


def _managed(document: Any, plan: Plan) -> Iterator[dict[str, Any]]:
    for name, item in mapping(document).items():
        names = {name, *strings(dig(item, "profile_tags"))}
        if names_server(item) and not names.isdisjoint(plan.server_args):
            yield item


def _services(document: Any, plan: Plan) -> Iterator[dict[str, Any]]:
    for name, service in mapping(dig(document, "services")).items():
        if name in plan.args:
            source = dig(service, "build.context") or dig(service, "build") or dig(service, "image")
            words: list[str] = []
            for part in (source, dig(service, "entrypoint"), dig(service, "command")):
                words += part.split() if isinstance(part, str) else strings(part)
            # No grammar reads this line, so each of its words counts.
            variables = dig(service, "environment")
            env = mapping(variables) or dict(
                pair.partition("=")[::2] for pair in strings(variables)
            )
            yield {"command": "docker", "args": ["compose", *words], "env": env}
