"""Where each client keeps its configs."""

from collections.abc import Iterable

from roster_agent.discover.clients import CLIENTS
from roster_agent.discover.places import FOLDERS
from roster_agent.discover.plugins import PLACES
from tools.reference.markdown import table

_COLUMNS = {
    "User and profiles": ("user", "profile"),
    "Project": ("project",),
    "Plugins and extensions": ("plugin",),
    "Managed": ("managed",),
}


def clients() -> str:
    rows = []
    for client in CLIENTS:
        found = [(files.scope, path) for files in client.files for path in files.paths]
        found += [("plugin", PLACES[client.id])] if client.id in PLACES else []
        columns = ([path for scope, path in found if scope in own] for own in _COLUMNS.values())
        rows.append([client.id, *map(_cell, columns)])
    return table(["Client", *_COLUMNS], sorted(rows))


def folders() -> str:
    return table(["Name", "Means"], ([name, _cell(paths)] for name, paths in FOLDERS.items()))


def _cell(paths: Iterable[str]) -> str:
    return "<br>".join(f"`{path}`" for path in paths)
