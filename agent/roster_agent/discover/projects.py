"""The config files of projects, whether a client has opened them or not."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from roster_agent.discover import places
from roster_agent.discover.clients import BY_ID, Client
from roster_agent.discover.configs import Config
from roster_agent.discover.documents import Documents, dig, mapping
from roster_agent.discover.last_walk import marked_folders
from roster_agent.discover.recents import CLAUDE_STATE, canonical, may_have_opened, opened_projects

MAX_OPENED = 5000


class _Pattern(NamedTuple):
    client: Client
    path: str
    keys: tuple[str, ...]


def local_configs(documents: Documents, paths: list[str]) -> Iterator[Config]:
    """Claude Code's default scope: a project's servers, kept in the user's own state file."""
    for path in paths:
        for folder, state in mapping(dig(documents.load(path), "projects")).items():
            if dig(state, "mcpServers"):
                client = BY_ID["claude-code"]
                yield Config(client, path, "local", project=folder, opened=True, document=state)


def project_configs(
    documents: Documents, clients: Sequence[Client], search_roots: Sequence[str]
) -> Iterator[Config]:
    patterns = _patterns(clients)
    known = set(patterns)
    endings = {start: start.rpartition("*")[2] + "/" for start in patterns if "*" in start}

    def marks(names: set[str]) -> list[str]:
        listing = "/".join(names) + "/"
        return sorted(names & known) + [start for start, end in endings.items() if end in listing]

    def configs(folder: str, starts: list[str], opened: bool) -> Iterator[Config]:
        for start in starts:
            for client, pattern, keys in patterns[start]:
                for path in documents.below(folder, pattern, watch=opened and "*" not in start):
                    assumed = not opened and may_have_opened(documents, client.id, pattern)
                    yield Config(client, path, "project", keys, folder, opened, assumed=assumed)

    opened = _opened(documents)
    exact = [
        os.path.normpath(f"/{item.path}")
        for group in patterns.values()
        for item in group
        if "*" not in item.path
    ]
    for folder in opened:
        documents.reader.touched.update(folder + path for path in exact)
        yield from configs(folder, marks(set(map(str.lower, documents.names(folder)))), True)
    for folder in _parents(documents, opened):
        yield from configs(folder, [".mcp.json"], True)
    done = set(map(os.path.normcase, opened))
    for root in dict.fromkeys([documents.home.path, *_roots(documents, search_roots)]):
        shared = not places.inside(root, documents.home.path)
        for folder, starts in marked_folders(documents, root, marks):
            if os.path.normcase(folder) in done or (shared and _someone_elses(documents, folder)):
                continue
            yield from configs(folder, starts, False)


def _patterns(clients: Sequence[Client]) -> dict[str, list[_Pattern]]:
    """By the first part of the path, so that one look at a folder's names rules most out."""
    patterns: dict[str, list[_Pattern]] = {}
    for client in clients:
        for files in client.files:
            for template in files.paths if files.scope == "project" else ():
                for path in places.alternatives(template):
                    start = path.partition("/")[0].lower()
                    patterns.setdefault(start, []).append(_Pattern(client, path, files.keys))
    return patterns


def _opened(documents: Documents) -> dict[str, None]:
    named = dict.fromkeys(
        str(item) for item in opened_projects(documents) if documents.allowed(item)
    )
    if len(named) > MAX_OPENED:
        documents.note(documents.home.path, f"clients list more than {MAX_OPENED:,} projects")
    folders = (canonical(documents, folder) for folder in list(named)[:MAX_OPENED])
    # opencode records "/" for a session outside any repository.
    return {
        folder: None
        for folder in folders
        if folder != os.path.dirname(folder) and documents.exists(folder)
    }


def _parents(documents: Documents, opened: dict[str, None]) -> list[str]:
    """Claude Code reads `.mcp.json` in every folder above a project too."""
    parents: dict[str, None] = {}
    for path in documents.find(*CLAUDE_STATE):
        for project in list(mapping(dig(documents.load(path), "projects")))[:MAX_OPENED]:
            if (folder := canonical(documents, project)) in opened:
                while (folder := os.path.dirname(folder)) not in parents:
                    parents[folder] = None
    return [folder for folder in parents if documents.allowed(folder)]


def _roots(documents: Documents, search_roots: Sequence[str]) -> Iterator[str]:
    for root in search_roots:
        if root.startswith("~"):
            yield from documents.find(root.replace("\\", "/"), watch=False)
        elif documents.allowed(root):
            yield os.path.normpath(root)


def _someone_elses(documents: Documents, folder: str) -> bool:
    """A service walks a shared root for each user. A project there is its owner's."""
    if documents.home.environ or documents.home.uid is None:
        return False
    with documents.noting(folder):
        return getattr(documents.reader.stat(folder), "st_uid", None) != documents.home.uid
    return True
