"""The servers that a gateway finds in a file, and not on its line."""

import os
from collections.abc import Callable, Iterator
from typing import Any

from roster_agent.discover.documents import Documents, dig, failure, mapping, strings
from roster_agent.discover.entry import Entry
from roster_agent.discover.spellings import names_server, read_fields, switched_on
from roster_agent.discover.syntax import parse, syntax_of
from roster_agent.host.files.reader import UnreadableError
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
CLIENT = "gateway"
_MAX_BYTES = 2 << 20
_MAX_FILES = 8
_KEYS = ("mcpServers", "mcp_servers", "servers", "mcp.servers")
_SPELT_KEY = lazy(r"(?i)mcp[_.]?servers")
_MCPM = "~/.config/mcpm/servers.json"
_COMPOSE = [
    f"{stem}{override}.{suffix}"
    for stem in ("compose", "docker-compose")
    for override in ("", ".override")
    for suffix in ("yaml", "yml")
]
_ENDPOINT = lazy(r"(?i)(?:http|ws)s?://(?:mcp\.[^\s]+|[^\s?#]+/(?:mcp|sse)/?(?:[?#]\S*)?)")

Definitions = Iterator[tuple[object, dict[str, Any]]]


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


def listed_entries(entry: Entry, plan: Plan, documents: Documents) -> Iterator[Entry]:
    """Each as the entry that would start it directly."""
    if plan.elsewhere or plan.url or not entry.enabled:
        return
    folder, reader = working_folder(entry, plan), documents.reader
    pick, files = _files(plan)
    for file in files[:_MAX_FILES]:
        path = expand_home(within(folder, file), reader.home.path)
        is_candidate = path.endswith(LISTING_SUFFIXES) and is_path(path)
        if not is_candidate or path == entry.config_path or path.startswith(("//", ".", "~")):
            continue
        document = _load(path, documents, is_certain=pick is not _configured)
        # A server's own settings may change at any time, and are no reason to scan. A file that is
        # half saved or lists none yet is.
        is_listing = not document or any(dig(document, key) is not None for key in _KEYS)
        if is_listing or pick is not _configured:
            reader.touched.add(path)
        for name, definition in pick(document, plan, path):
            with documents.noting(path, config=True):
                fields = read_fields(definition, "http", {})
                fields["cwd"] = fields["cwd"] or plan.cwd
                yield Entry(
                    client=CLIENT,
                    name=str(name),
                    scope="extension",
                    config_path=path,
                    project=entry.project,
                    opened=entry.opened,
                    **fields,
                )


def _files(plan: Plan) -> tuple[Callable[[Any, Plan, str], Definitions], list[str]]:
    if is_compose(plan):
        named = filter(None, plan.env.get("COMPOSE_FILE", "").split(os.pathsep))
        return _services, [*values_of(plan.args, "-f --file")] or [*named] or _COMPOSE
    if command_name(plan) == "mcpm":
        return _managed, [_MCPM]
    variables = (value for name, value in plan.env.items() if names_listing(name, value))
    return _configured, [*values_of(plan.server_args, LISTING_OPTIONS), *variables]


def _load(path: str, documents: Documents, *, is_certain: bool) -> Any:
    data = b""
    try:
        if file_mode(path, documents.reader):
            data = documents.reader.read_bytes(path, _MAX_BYTES)
            return parse(syntax_of(path), data)
    except FileNotFoundError:
        pass
    except UnreadableError as error:
        # Any server may have settings in a syntax of its own. Those are no gap.
        if is_certain or _SPELT_KEY.search(data.decode(errors="replace")):
            documents.note(path, failure(error), config=True)
    return None


def _configured(document: Any, plan: Plan, path: str) -> Definitions:
    for key in _KEYS:
        items = {k: v for k, v in mapping(dig(document, key)).items() if names_server(v)}
        # Under a bare `servers`, plain addresses are a server's own databases or sites.
        if key != "servers" or any(map(_is_mcp, items.values())):
            yield from (pair for pair in items.items() if switched_on(pair[1]))


def _is_mcp(item: dict[str, Any]) -> bool:
    kind = str(item.get("type") or item.get("transport")).lower()
    says = "command" in item or any(word in kind for word in ("stdio", "sse", "http"))
    return says or any(is_endpoint(value) for value in item.values() if isinstance(value, str))


def _managed(document: Any, plan: Plan, path: str) -> Definitions:
    for name, item in mapping(document).items():
        names = {name, *strings(dig(item, "profile_tags"))}
        if names_server(item) and not names.isdisjoint(plan.server_args):
            yield name, item


def _services(document: Any, plan: Plan, path: str) -> Definitions:
    project = dig(document, "name") or os.path.basename(os.path.dirname(path)).lower()
    for name, service in mapping(dig(document, "services")).items():
        # Compose names an image that it builds after the project and the service.
        image = dig(service, "image") or (dig(service, "build") and f"{project}-{name}")
        if name in plan.args and image:
            program, command = (
                part.split() if isinstance(part, str) else strings(part)
                for part in (dig(service, "entrypoint"), dig(service, "command"))
            )
            variables = dig(service, "environment")
            env = mapping(variables) or dict(
                pair.partition("=")[::2] for pair in strings(variables)
            )
            options = [f"--entrypoint={word}" for word in program[:1]]
            options += (word for variable in env for word in ("-e", variable))
            args = ["run", "-i", *options, image, *program[1:], *command]
            yield name, {"command": "docker", "args": args, "env": env}
