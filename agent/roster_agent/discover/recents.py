"""The projects that clients remember having opened."""

import os
from collections.abc import Iterator
from typing import Any

from roster_agent.discover.documents import Documents, dig, items, mapping, strings

CLAUDE_STATE = ("~/.claude.json", "$CLAUDE_CONFIG_DIR/.claude.json")

# A file, and the key of a list of folders or of a map from folders. None is the whole file.
_LISTS = (
    *((path, "projects") for path in CLAUDE_STATE),
    ("CODEX/config.toml", "projects"),
    ("GEMINI/projects.json", "projects"),
    ("GEMINI/trustedFolders.json", None),
    ("COPILOT/config.json", "trustedFolders"),
    ("COPILOT/config.json", "trusted_folders"),
    ("COPILOT/permissions-config.json", "locations"),
)
_ZED = "SELECT paths FROM workspaces WHERE remote_connection_id IS NULL"
_DATABASES = (
    ("DATA/opencode/opencode.db", "SELECT worktree FROM project"),
    ("linux:DATA/zed/db/0-stable/db.sqlite", _ZED),
    ("FLATPAK/dev.zed.*/data/zed/db/0-stable/db.sqlite", _ZED),
    ("macos:APP/Zed/db/0-stable/db.sqlite", _ZED),
    ("LOCAL/Zed/db/0-stable/db.sqlite", _ZED),
)
# Clients with no list that we can read, and what shows that one is on the laptop.
_WITHOUT_LISTS = {
    "amazon-q": "~/.aws/amazonq",
    "amp": "{CONFIG,DATA,APP}/amp",
    "augment": "~/.augment",
    "continue": "~/.continue",
    "factory": "~/.factory",
    "goose": "GOOSE",
    "kilo-code": "{CONFIG,DATA}/kilo",
    "kimi-code": "{~/.kimi-code,$KIMI_CODE_HOME}",
    "kiro": "~/.kiro",
    "qwen-code": "QWEN",
    "trae": "APP/Trae",
    "visual-studio": "LOCAL/Microsoft/VisualStudio",
    "warp": "{~/.warp,CONFIG/warp-terminal,LOCAL/warp}",
    # Their editors keep a list, but not their command lines.
    "cursor": "{~/.cursor/cli-config.json,DATA/cursor-agent}",
    "windsurf": "{CONFIG,APP}/devin",
}
# Other clients' project files that they read too.
_ALSO_READ_BY = {
    ".mcp.json": ("visual-studio", "windsurf"),
    ".vscode/mcp.json": ("visual-studio",),
    ".cursor/mcp.json": ("visual-studio",),
}


def may_have_opened(documents: Documents, client: str, pattern: str) -> bool:
    """Whether a client that is here reads this project file, and would leave no trace of it."""
    return not documents.once(_untraced).isdisjoint((client, *_ALSO_READ_BY.get(pattern, ())))


def _untraced(documents: Documents) -> set[str]:
    return {
        client
        for client, template in _WITHOUT_LISTS.items()
        if any(map(documents.exists, documents.find(template, watch=False)))
    }


def opened_projects(documents: Documents) -> Iterator[object]:
    """Folders as the clients wrote them. They may be gone, or not be paths at all."""
    for template, key in _LISTS:
        for path in documents.find(template):
            document = documents.load(path)
            folders = dig(document, key) if key else document
            yield from mapping(folders) or strings(folders)
    for template, sql in _DATABASES:
        for path in documents.find(template):
            for (folders,) in documents.rows(path, sql):
                yield from folders.split("\n") if isinstance(folders, str) else ()
    yield from documents.once(workspaces)
    for path in documents.find("JETBRAINS/*/options/recentProjects.xml"):
        if (root := documents.load(path, keep=False)) is not None:
            for entry in root.iter("entry"):
                yield entry.get("key", "").replace("$USER_HOME$", documents.home.path, 1)
    for path in documents.find("~/.gemini/config/projects/*.json"):
        for resource in items(dig(documents.load(path, keep=False), "projectResources.resources")):
            yield local_path(dig(resource, "folderUri"))


def workspaces(documents: Documents) -> dict[str, list[str]]:
    """Each folder that VS Code or a fork has opened, with the folders of its stored state."""
    found: dict[str, list[str]] = {}
    for path in documents.find("EDITORS/workspaceStorage/*/workspace.json"):
        record = documents.load(path, keep=False, watch=False)
        folders = [local_path(dig(record, "folder"))]
        if documents.allowed(workspace := local_path(dig(record, "workspace"))):
            base = os.path.dirname(workspace)
            folders += [base] if workspace.endswith(".code-workspace") else []
            for member in items(dig(documents.load(workspace, keep=False), "folders")):
                relative = dig(member, "path")
                named = isinstance(relative, str)
                folders.append(
                    os.path.join(base, relative) if named else local_path(dig(member, "uri"))
                )
        for folder in filter(None, folders):
            found.setdefault(canonical(documents, folder), []).append(os.path.dirname(path))
    return found


def canonical(documents: Documents, folder: str) -> str:
    """One spelling for a folder that clients reach through different links, or in other case."""
    resolved = _resolved(documents, os.path.normpath(folder))
    # On Windows, Gemini CLI writes paths in lower case, and VS Code their drive.
    return documents.once(_spellings).setdefault(os.path.normcase(resolved), resolved)


def _spellings(_: Documents) -> dict[str, str]:
    return {}


def _resolved(documents: Documents, folder: str) -> str:
    if documents.allowed(folder):
        with documents.noting(folder):
            real, home = documents.reader.real_path(folder), documents.once(_real_home)
            if os.path.normcase(real + os.sep).startswith(os.path.normcase(home + os.sep)):
                return documents.home.path + real[len(home) :]
            return real if documents.allowed(real) else folder
    return folder


def _real_home(documents: Documents) -> str:
    return documents.reader.real_path(documents.home.path)


def local_path(uri: Any) -> str:
    """The path in a file URI. Empty for a folder on another machine."""
    if not isinstance(uri, str) or not uri.startswith("file:///"):
        return ""
    path = uri.removeprefix("file://")
    if "%" in path:
        from urllib.parse import unquote

        path = unquote(path, errors="surrogateescape")
    return path[1:] if path[2:3] == ":" else path
