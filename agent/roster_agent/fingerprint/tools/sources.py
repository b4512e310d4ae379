"""Where each client caches tools, and which of its copies belong to an entry."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from roster_agent.discover.connectors import desktop_connectors
from roster_agent.discover.documents import Documents, dig, items, mapping
from roster_agent.discover.editor_state import stored
from roster_agent.discover.entry import Entry
from roster_agent.discover.places import inside
from roster_agent.discover.recents import workspaces
from roster_agent.discover.syntax import parse
from roster_agent.fingerprint.tools.copies import (
    HALF_WRITTEN,
    MAX_FILE_BYTES,
    Copy,
    file_per_tool,
    held,
    modified,
    torn,
)
from roster_agent.host.files.reader import UnreadableError

# Copies by server name. Those too torn to say whose they are go under None.
Index = dict[str | None, list[Copy]]

# Cursor keeps a copy in every project ever opened. Only the latest few are looked into.
_CURSOR_COPIES = 8
_COPILOT = (
    "linux:~/.cache/copilot/mcp-tools/*.json",
    "linux:$XDG_CACHE_HOME/copilot/mcp-tools/*.json",
    "macos:~/Library/Caches/copilot/mcp-tools/*.json",
    "LOCAL/copilot/mcp-tools/*.json",
    "$COPILOT_CACHE_HOME/mcp-tools/*.json",
)


class Source(NamedTuple):
    client: str
    copies: Callable[[Documents, Entry], list[Copy]]
    # Whether the client also runs the servers in any project's `.mcp.json`.
    shares_mcp_json: bool = False
    # Set where the cache holds no other kind of server.
    scope: str | None = None

    def covers(self, entry: Entry) -> bool:
        shared = entry.scope == "project" and os.path.basename(entry.config_path) == ".mcp.json"
        ours = entry.client == self.client or (shared and self.shares_mcp_json)
        return ours and self.scope in (None, entry.scope)


def _vscode(documents: Documents, entry: Entry) -> list[Copy]:
    editors = documents.once(Documents.find, "VSCODE")
    if entry.project:
        opened = documents.once(workspaces).get(entry.project, [])
        stores = [store for store in opened if any(inside(store, editor) for editor in editors)]
    else:
        folder = os.path.dirname(entry.config_path).removesuffix(f"{os.sep}globalStorage")
        stores = [os.path.join(folder, "globalStorage")]
    collection = "mcp.config"
    if entry.scope == "extension":
        collection = "extension"
    elif os.path.basename(entry.config_path) == ".mcp.json":
        collection = "workspace-dot-mcp"
    indexes = [documents.once(_vscode_store, store) for store in stores]
    return [copy for index in indexes for copy in _named(index, f"{collection} {entry.name}")]


def _vscode_store(documents: Documents, store: str) -> Index:
    path = os.path.join(store, "state.vscdb")
    documents.reader.touched.update((path, f"{path}-wal"))
    when = max(modified(documents.reader, path), modified(documents.reader, f"{path}-wal"))
    index: Index = defaultdict(list)
    for pair in items(dig(stored(documents, store, "mcpToolCache"), "serverTools")):
        server_id, server = (*items(pair), None, None)[:2]
        configured = re.match(r"(mcp\.config|workspace-dot-mcp)\.[^.]*\.(.*)", str(server_id))
        name = " ".join(configured.groups() if configured else ("extension", _server_name(server)))
        index[name].append(
            held(path, when, dig(server, "tools"), dig(server, "serverInstructions"))
        )
    if gap := documents.gaps.get(path):
        index[None].append(torn(path, when, gap.reason))
    return index


def _server_name(server: Any) -> str:
    return str(dig(server, "serverName"))


def _cursor(documents: Documents, entry: Entry) -> list[Copy]:
    reader, folders = documents.reader, documents.once(_cursor_folders)
    if entry.scope == "plugin":
        name = _slug(entry.name.removeprefix("plugin:"))
        ids = [i for i in folders if i.startswith("plugin-") and i.endswith(f"-{name}")]
        found = [folder for server_id in ids for _, folder in folders[server_id]]
    elif entry.project:
        copies = folders.get(_slug(f"project-0-{os.path.basename(entry.project)}-{entry.name}"), [])
        found = [folder for project, folder in copies if project == _slug(entry.project).lower()]
    else:
        found = [folder for _, folder in folders.get(_slug(f"user-{entry.name}"), [])]
    tools = [os.path.join(folder, "tools") for folder in found]
    reader.touched.update(tools)
    dated = sorted((when, path) for path in tools if (when := modified(reader, path)))
    return [
        file_per_tool(reader, path, os.path.join(os.path.dirname(path), "INSTRUCTIONS.md"))
        for _, path in dated[-_CURSOR_COPIES:]
    ]


def _cursor_folders(documents: Documents) -> dict[str, list[tuple[str, str]]]:
    """By server id: each project that has a copy, and the copy's folder."""
    folders = defaultdict(list)
    for folder in documents.find("~/.cursor/projects/*/mcps/*"):
        project, _, server_id = folder.split(os.sep)[-3:]
        folders[_slug(server_id)].append((_slug(project).lower(), folder))
    return folders


def _slug(text: str) -> str:
    return re.sub(r"[\W_]+", "-", text).strip("-")


def _antigravity(documents: Documents, entry: Entry) -> list[Copy]:
    folders = documents.once(Documents.find, "GEMINI/antigravity{,-cli}/mcp/*")
    return [
        file_per_tool(documents.reader, folder, os.path.join(folder, "instructions.md"))
        for folder in folders
        if os.path.basename(folder) == entry.name
    ]


def _copilot(documents: Documents) -> Index:
    index: Index = defaultdict(list)
    for path, when, document in _files(documents, index, *_COPILOT):
        when = _timestamp(document.get("updatedAt")) or when
        index[_server_name(document)].append(held(path, when, document["tools"]))
    return index


def _timestamp(value: Any) -> float:
    from datetime import datetime

    try:
        if isinstance(value, int | float):
            return value / 1000 if value > 1e11 else value
        return datetime.fromisoformat(value).timestamp()
    except (TypeError, ValueError, OverflowError, OSError):
        return 0


def _codex(documents: Documents) -> Index:
    index: Index = defaultdict(list)
    for path, when, document in _files(documents, index, "CODEX/cache/codex_apps_tools/*.json"):
        connectors = defaultdict(list)
        for row in map(mapping, document["tools"]):
            # `_meta` describes the account's link to the connector.
            tool = mapping(row.get("tool", row)) | {"_meta": None}
            connectors[str(row.get("connector_name"))].append(tool)
        for name, tools in connectors.items():
            index[name].append(held(path, when, tools))
    return index


def _files(
    documents: Documents, index: Index, *templates: str
) -> Iterator[tuple[str, float, dict[str, Any]]]:
    """The whole files, each with a list of `tools`. Torn ones go straight into the index."""
    reader = documents.reader
    for path in documents.find(*templates):
        reader.touched.add(path)
        when, data = modified(reader, path), b""
        try:
            if documents.out_of_time():
                raise UnreadableError("the scan ran out of time before it")
            data = reader.read_bytes(path, MAX_FILE_BYTES)
            document = mapping(parse("json", data))
            if not isinstance(document.get("tools"), list):
                raise UnreadableError(HALF_WRITTEN)
            yield path, when, document
        except FileNotFoundError:
            continue
        except UnreadableError as error:
            owner = re.search(rb'"serverName": ?"([\w .:/@-]*)"', data[:1024])
            index[owner[1].decode() if owner else None].append(torn(path, when, error.reason))


def _claude_desktop(documents: Documents) -> Index:
    reader = documents.reader
    connectors, gaps = desktop_connectors(documents)
    index: Index = defaultdict(list)
    index[None] = [torn(gap.path, modified(reader, gap.path), gap.reason) for gap in gaps]
    for path, connector in connectors:
        reader.touched.add(os.path.dirname(path))
        if "tools" in connector:
            contents = connector["tools"], connector.get("instructions")
            index[connector["name"]].append(held(path, modified(reader, path), *contents))
    return index


def _named(index: Index, name: str) -> list[Copy]:
    return [*index.get(name, ()), *index.get(None, ())]


def _by_name(index: Callable[[Documents], Index]) -> Callable[[Documents, Entry], list[Copy]]:
    return lambda documents, entry: _named(documents.once(index), entry.name)


SOURCES = (
    Source("vscode", _vscode, shares_mcp_json=True),
    Source("cursor", _cursor, shares_mcp_json=True),
    Source("copilot-cli", _by_name(_copilot), shares_mcp_json=True),
    Source("antigravity", _antigravity),
    Source("claude-desktop", _by_name(_claude_desktop), scope="account"),
    Source("codex", _by_name(_codex), scope="account"),
)
