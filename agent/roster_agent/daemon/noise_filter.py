"""Tell a client's bookkeeping from a change to its servers. Runs in a child.

`.claude.json` and editors' databases are written all day. A scan for each write would cost too
much, and a pause between scans would delay a real change. So one small child stays while they are
busy, and says whether what the last scan read in them is still the same.
"""

import hashlib
import json
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from roster_agent.daemon.folders import CLAUDE_STATE
from roster_agent.host.files.reader import Reader, UnreadableError
from roster_agent.host.home import Home

if TYPE_CHECKING:
    from roster_agent.host.files.database import Database

MAX_BYTES = 32 * 2**20
# A file that is written in place is not JSON for a moment.
_RETRY_PAUSES = (0.02, 0.1, 0.3)
# Wider than what discovery reads. Anything else waits for the sweep.
_BEARS_ON_SERVERS = re.compile(r"mcp|server|allowed|permission|plugin|trust", re.IGNORECASE)
# Stands where a database has its query.
_AS_JSON = ""

# By a file's real path: the digest of the answer to each query.
Answers = dict[str, dict[str, str]]


class NoiseFilter:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._databases: dict[str, Database] = {}

    def claude_state(self) -> Answers:
        """Empty if the file cannot be read as JSON now."""
        reader = Reader(self._home)
        with suppress(FileNotFoundError, UnreadableError):
            path = reader.real_path(os.path.join(self._home.path, CLAUDE_STATE))
            if digest := _json_digest(reader, path):
                return {path: {_AS_JSON: digest}}
        return {}

    def is_unchanged(self, path: str, known: Mapping[str, str]) -> bool:
        # A reader keeps its folders open, and one of them may have been replaced.
        reader = Reader(self._home)
        if _AS_JSON in known:
            for pause in _RETRY_PAUSES:
                if digest := _json_digest(reader, path):
                    return digest == known[_AS_JSON]
                time.sleep(pause)
            return False
        reader.databases = self._databases
        for sql in known:
            with suppress(FileNotFoundError, UnreadableError):
                reader.query(path, sql)
        return reader.answers.get(path) == known


def _json_digest(reader: Reader, path: str) -> str | None:
    try:
        document = json.loads(reader.read_bytes(path, MAX_BYTES))
        projects = document.get("projects", {})
        kept = [_kept(document), {name: _kept(each) for name, each in projects.items()}]
        return hashlib.sha256(json.dumps(kept).encode()).hexdigest()
    except (FileNotFoundError, UnreadableError, ValueError, AttributeError, RecursionError):
        return None


def _kept(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: settings[name] for name in _bearing(tuple(settings.keys()))}


@lru_cache(maxsize=64)
def _bearing(names: tuple[str, ...]) -> list[str]:
    return list(filter(_BEARS_ON_SERVERS.search, names))
