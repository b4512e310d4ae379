"""Find every entry in a home."""

import os
from collections.abc import Iterable, Iterator, Sequence

from roster_agent.discover.clients import BY_ID, CLIENTS, WHOLE_ENTRY, WHOLE_MAP, Client
from roster_agent.discover.configs import Config, read_entries
from roster_agent.discover.connectors import account_configs
from roster_agent.discover.docker_toolkit import toolkit_configs
from roster_agent.discover.documents import Documents, dig
from roster_agent.discover.entry import Entry
from roster_agent.discover.managed import managed_configs
from roster_agent.discover.plugins import plugin_configs
from roster_agent.discover.projects import local_configs, project_configs
from roster_agent.discover.recents import CLAUDE_STATE
from roster_agent.discover.shapes import holds_servers, unknown_shape
from roster_agent.discover.switches import with_switches
from roster_agent.discover.syntax import parse
from roster_inventory.coverage import WSL
from roster_inventory.records.fields import MAX_INSTALLS


def home_entries(
    documents: Documents, clients: Sequence[Client] = CLIENTS, search_roots: Sequence[str] = ()
) -> list[Entry]:
    sources = (
        _user_configs(documents, clients),
        local_configs(documents, documents.find(*CLAUDE_STATE)),
        plugin_configs(documents),
        account_configs(documents),
        project_configs(documents, clients, search_roots),
    )
    entries = _collect(documents, sources)
    entries += _collect(documents, [toolkit_configs(documents, tuple(entries))])
    for disk in documents.find("LOCAL/{Packages/*/LocalState,wsl/*}/ext4.vhdx", watch=False):
        if documents.exists(disk):
            documents.note(os.path.dirname(disk), WSL)
    return entries


def managed_entries(documents: Documents, clients: Sequence[Client] = CLIENTS) -> list[Entry]:
    return _collect(documents, [managed_configs(documents, clients)])


def file_entries(documents: Documents, path: str) -> list[Entry]:
    """The entries of one file, whichever client it was written for."""
    keys = dict.fromkeys(key for row in CLIENTS for files in row.files for key in files.keys)
    document = documents.load(path, config=True)
    # Keys such as `mcp` and `extensions` mean other things to other clients.
    present = [
        key
        for key in keys
        if key in ("mcpServers", "mcp_servers") or holds_servers(dig(document, key))
    ]
    config = Config(Client("unknown", ()), path, "user", (*present, WHOLE_ENTRY, WHOLE_MAP))
    return _collect(documents, [[config], local_configs(documents, [path])])


def _user_configs(documents: Documents, clients: Sequence[Client]) -> Iterator[Config]:
    for client in clients:
        for scope, paths, keys in client.files:
            if scope not in ("project", "managed"):
                for path in documents.find(*paths):
                    bundle = os.path.dirname(path) if scope == "plugin" else None
                    yield Config(client, path, scope, keys, bundle=bundle)
    if content := documents.home.environ.get("OPENCODE_CONFIG_CONTENT"):
        with documents.noting(name := "$OPENCODE_CONFIG_CONTENT", config=True):
            client, document = BY_ID["opencode"], parse("jsonc", os.fsencode(content))
            yield Config(client, name, "user", client.files[0].keys, document=document or {})


def _collect(documents: Documents, sources: Iterable[Iterable[Config]]) -> list[Entry]:
    entries: list[Entry] = []
    seen: set[tuple[str, str]] = set()
    # A dotfile manager links a user's config into a repository. That is no second install.
    linked: set[tuple[str, str]] = set()
    for source in sources:
        with documents.noting(documents.home.path):
            for config in source:
                keys = tuple(key for key in config.keys if (config.path, key) not in seen)
                seen.update((config.path, key) for key in keys)
                # One plugin may serve several clients or projects. Any other file is read once.
                if config.document is None and config.bundle is None:
                    config = config._replace(keys=keys)
                found = _read(documents, config, MAX_INSTALLS - len(entries)) if config.keys else []
                if found and config.scope == "user":
                    linked.add(_identity(documents, config))
                elif found and config.opened is False and _identity(documents, config) in linked:
                    continue
                entries += found
    for path, keys in documents.strange.items():
        if keys:
            documents.note(path, unknown_shape(keys[0]), config=True)
    return entries


def _read(documents: Documents, config: Config, room: int) -> list[Entry]:
    entries: list[Entry] = []
    for entry in read_entries(documents, config):
        if len(entries) == room:
            limit = f"{MAX_INSTALLS:,} entries in a home"
            documents.note(config.path, f"it goes past the limit of {limit}", config=True)
            break
        with documents.noting(config.path, config=True):
            entry = with_switches(documents, entry)
        entries.append(entry)
    return entries


def _identity(documents: Documents, config: Config) -> tuple[str, str]:
    with documents.noting(config.path):
        return config.client.id, documents.reader.real_path(config.path)
    return config.client.id, config.path
