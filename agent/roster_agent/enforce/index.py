"""What the agent prepares for the hook, beside the policy, where no user can write.

`hook/PLACE.json` holds one home's entries, each with its ruling. `hook/DIGEST.paths` lists the
files that an entry's fingerprint rests on, and is named after their states at that time.
"""

from __future__ import annotations

import json
import os
import re

from roster_agent.enforce.stamps import digest_of, path_state, stamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

FOLDER = "hook"
# It is there for as long as `enforce` is on.
SETUP_FILE = "setup.json"
_CLAUDE_STATE = ".claude.json"


def index_name(home: str | None) -> str:
    return digest_of([os.path.normcase(os.path.realpath(home))]) if home else "machine"


def load(path: str) -> Json:
    try:
        with open(path, "rb") as file:
            found: Json = json.load(file)
    except FileNotFoundError:
        return {}
    return found


def loosely(name: str) -> str:
    """Clients replace a name's punctuation, each in its own way."""
    return re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")


def name_keys(name: str) -> list[str]:
    """Digests, as a name can hold a secret: of the name itself, and of its loose spelling."""
    return [digest_of([name]), digest_of([loosely(name)])]


def config_stamp(path: str) -> str:
    return stamp(path) if not path.endswith(_CLAUDE_STATE) else _servers_digest(path)


def is_rewritten_often(path: str) -> bool:
    return path.endswith(_CLAUDE_STATE)


def servers_digest(state: Any) -> str:
    """Of the servers in `.claude.json`, without the variables and headers that hold secrets."""
    try:
        places = {"": state, **state.get("projects", {})}
        lines = [
            (place, name, server.get("command"), server.get("args"), server.get("url"))
            for place, settings in places.items()
            for name, server in settings.get("mcpServers", {}).items()
        ]
    except (AttributeError, TypeError):
        return ""
    # Short, so that it is no means to confirm a guess at a secret among the arguments.
    return digest_of([json.dumps(lines)])[:4]


def is_code_unchanged(folder: str, digest: str) -> bool:
    try:
        with open(os.path.join(folder, f"{digest}.paths"), "rb") as file:
            lines = os.fsdecode(file.read()).split("\0")
    except OSError:
        return False
    return digest == paths_digest(lines, [path_state(it[1:], it[:1] == "1")[0] for it in lines])


def paths_digest(lines: list[str], states: list[str]) -> str:
    """A line is 1 if the path's times count or else 0, and then the path."""
    return digest_of([*lines, *states])


def _servers_digest(path: str) -> str:
    try:
        return servers_digest(load(path))
    except (OSError, ValueError):
        return ""
