"""Read the entries out of one config file."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from roster_agent.discover import spellings
from roster_agent.discover.clients import STANDARD, WHOLE_ENTRY, WHOLE_MAP, Client
from roster_agent.discover.documents import Documents, dig, mapping
from roster_agent.discover.entry import Entry
from roster_agent.discover.shapes import has_misplaced, holds_servers, is_strange
from roster_agent.host.files.refusal import PLACEHOLDER, UnreadableError

# So that one file cannot crowd the others out of a report.
MAX_FILE_ENTRIES = 1000

# Goose lists its own parts beside MCP servers.
_NOT_SERVERS = ("builtin", "platform", "frontend", "inline_python")
# An entry of nothing but these adjusts a server that another file defines, and not what it runs.
_SWITCHES = frozenset(
    {"enabled", "disabled", "required", "enabled_tools", "disabled_tools"}
    | {"timeout", "startup_timeout_sec", "startup_timeout_ms", "tool_timeout_sec"}
)
_PROJECT_VARIABLES = ("workspaceFolder", "workspaceRoot", "workspacePath", "CLAUDE_PROJECT_DIR")
_BUNDLE_VARIABLES = (
    "CLAUDE_PLUGIN_ROOT",
    "CURSOR_PLUGIN_ROOT",
    "PLUGIN_ROOT",
    "__dirname",
    "extensionPath",
)


class Config(NamedTuple):
    client: Client
    path: str
    scope: str
    keys: tuple[str, ...] = STANDARD
    project: str | None = None
    opened: bool | None = None
    bundle: str | None = None
    enabled: bool = True
    # Goes before each entry's name.
    prefix: str = ""
    # The parsed servers, where they are not simply the content of `path`.
    document: Any = None
    # No client lists the project as opened, but one that keeps no list may have.
    assumed: bool = False


def read_entries(documents: Documents, config: Config) -> Iterator[Entry]:
    document = config.document
    if document is None:
        again = config.scope == "user" and not config.path.endswith(".md")
        document = documents.load(config.path, config=True, keep=again)
    if document is None:
        problem = documents.problems.get(config.path)
        if problem and problem.reason == PLACEHOLDER and config.opened is False:
            # A client that opens the project downloads it, and then it is read.
            documents.note_remote(documents.problems.pop(config.path).path, PLACEHOLDER)
        return
    with documents.noting(config.path, config=True):
        if config.path.lower().endswith(".xml"):
            from roster_agent.discover.jetbrains import as_standard

            document = as_standard(document)
        if not isinstance(document, dict):
            raise UnreadableError("it does not hold an object of settings")
        yield from _entries(documents, config, document)


def _entries(documents: Documents, config: Config, document: dict[str, Any]) -> Iterator[Entry]:
    variables = _variables(documents, config)
    # A file that several clients read may give one server under each of their keys.
    listed: dict[str, Entry] = {}
    for number, (name, definition) in enumerate(_definitions(documents, config, document), 1):
        if number > MAX_FILE_ENTRIES:
            raise UnreadableError(f"it goes past the limit of {MAX_FILE_ENTRIES:,} entries")
        try:
            entry = _entry(config, name, definition, variables)
            if entry and listed.get(entry.name) != entry:
                listed[entry.name] = entry
                yield entry
        except (UnreadableError, RecursionError) as error:
            fault = getattr(error, "reason", "is nested too deeply")
            documents.note(config.path, f"entry {number} {fault}", config=True)


def _definitions(
    documents: Documents, config: Config, document: dict[str, Any]
) -> Iterator[tuple[Any, Any]]:
    found = {key: value for key in config.keys if (value := dig(document, key)) is not None}
    if found:
        # A client writes its own key empty, and someone pastes another client's beside it.
        if config.document is None and not any(found.values()) and has_misplaced(document):
            documents.strange.setdefault(config.path, config.keys)
        elif config.document is None:
            documents.strange[config.path] = ()
    elif WHOLE_ENTRY in config.keys and spellings.names_server(document):
        yield document.get("name") or _stem(config.path), document
    elif WHOLE_MAP in config.keys and holds_servers(document):
        documents.strange[config.path] = ()
        yield from (pair for pair in document.items() if spellings.names_server(pair[1]))
    elif config.document is None and is_strange(config.path, document, config.keys):
        documents.strange.setdefault(config.path, config.keys)
    for key, servers in found.items():
        if isinstance(servers, list):
            yield from _listed(servers, config.path)
        elif not isinstance(servers, dict):
            documents.note(config.path, f"`{key}` is not a map of servers", config=True)
        elif f"{key}.servers" in found and not spellings.names_server(servers.get("servers")):
            # opencode has both `mcp.<name>` and `mcp.servers.<name>`, with settings beside it.
            yield from (pair for pair in servers.items() if spellings.names_server(pair[1]))
        elif not (key.rpartition(".")[0] in found and spellings.names_server(servers)):
            yield from servers.items()


def _listed(servers: list[Any], path: str) -> Iterator[tuple[Any, Any]]:
    for item in servers:
        if not path.endswith(".md") or spellings.names_server(item):
            yield dig(item, "name") or dig(item, "uses") or _stem(path), item
        else:
            # A subagent lists `name: definition` pairs, and names of servers defined elsewhere.
            yield from mapping(item).items()


def _entry(config: Config, name: Any, definition: Any, variables: dict[str, str]) -> Entry | None:
    if not isinstance(definition, dict):
        raise UnreadableError("is not an object")
    if isinstance(name, dict | list):
        raise UnreadableError("has a name that is not text")
    if definition.get("type") in _NOT_SERVERS and config.client.id in ("goose", "unknown"):
        return None
    scope = config.scope
    fields = spellings.read_fields(definition, config.client.bare_url, variables)
    if not fields["command"] and not fields["url"]:
        if scope == "account":
            fields["transport"] = "http"
        elif "context_servers" in config.keys or "uses" in definition:
            # A Zed extension or a Continue hub block supplies the command.
            scope = "extension"
        elif definition and definition.keys() <= _SWITCHES:
            return None
        elif scope != "extension":
            raise UnreadableError("has neither a command nor a URL")
    return Entry(
        client=config.client.id,
        name=f"{config.prefix}{name}",
        scope=scope,
        config_path=config.path,
        project=config.project,
        opened=config.assumed or config.opened,
        enabled=config.enabled and spellings.switched_on(definition),
        bundle=config.bundle,
        **fields,
    )


def _variables(documents: Documents, config: Config) -> dict[str, str]:
    home = documents.home.path
    known = {"userHome": home, "HOME": home, "/": os.sep, "pathSeparator": os.sep}
    if config.project:
        known |= dict.fromkeys(_PROJECT_VARIABLES, config.project)
        known["workspaceFolderBasename"] = os.path.basename(config.project)
    if config.bundle:
        known |= dict.fromkeys(_BUNDLE_VARIABLES, config.bundle)
    jetbrains = {"$USER_HOME$": home, "$PROJECT_DIR$": config.project or "$PROJECT_DIR$"}
    return {f"${{{name}}}": value for name, value in known.items()} | jetbrains


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]
