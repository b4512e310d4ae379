"""Keep a fingerprint for as long as every path that it looked at stays as it was.

Paths that were absent count too, so a copy that appears earlier on a search path is noticed.
"""

import hashlib
import json
import os
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from roster_agent.enforce.stamps import path_state
from roster_agent.fingerprint.reading.cache import is_settled
from roster_agent.host.call_log.places import make_private, own_folder
from roster_agent.host.files.reader import Reader
from roster_agent.host.home import Home
from roster_agent.host.state.storage import write_file
from roster_cli import __version__
from roster_inventory.records.code import Artifact

MAX_KEPT = 200
# These differ in every terminal or conversation, and choose no code.
_PASSING = re.compile(
    r"(_|SHLVL|OLDPWD|WINDOWID|\w*(SESSION_ID|_PID|_PORT|_SOCK|_TTY|_PANE))="
    r"|(CLAUDE_CODE|CODEX|CURSOR|VSCODE)_\w+=.*[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
)


class RecordingReader(Reader):
    """Notes the state of each path just before it is read, so an edit meanwhile shows later."""

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        # By path, and whether its times count.
        self.seen: dict[tuple[str, bool], str] = {}
        self.is_settled = True
        self._busy = {*_folders_to(home.path), *_folders_to(os.getcwd())}

    def before_access(
        self, path: str, *, listing: bool = False, children: Sequence[str] = ()
    ) -> None:
        for each in (path, *(os.path.join(path, name) for name in children)):
            self._note(each, listing)

    def _note(self, path: str, listing: bool) -> None:
        # These folders matter only as the way. They change all day, and npx's at every start.
        is_busy = path in self._busy or os.path.basename(os.path.dirname(path)) == "_npx"
        timed = listing or not is_busy
        for key in [(path, timed), *((folder, False) for folder in _folders_to(path)[1:])]:
            if key not in self.seen:
                self.seen[key], status = path_state(*key)
                if key[1] and status and not is_settled(status):
                    self.is_settled = False


def recall(command: Sequence[str], home: Home) -> Artifact | None:
    with (
        suppress(OSError, ValueError, KeyError, TypeError),
        open(_path(command, home), "rb") as file,
    ):
        kept = json.load(file)
        if all(path_state(path, timed)[0] == then for path, timed, then in kept["seen"]):
            return Artifact(**kept["artifact"])
    return None


def keep(command: Sequence[str], reader: RecordingReader, artifact: Artifact) -> None:
    """Raises OSError."""
    if not reader.is_settled:
        return
    path = _path(command, reader.home)
    make_private(folder := os.path.dirname(path))
    seen = [(*key, state) for key, state in reader.seen.items()]
    write_file(path, json.dumps({"artifact": artifact, "seen": seen}, default=vars).encode())
    for old in sorted(os.scandir(folder), key=lambda file: file.stat().st_mtime)[:-MAX_KEPT]:
        os.unlink(old.path)


def _path(command: Sequence[str], home: Home) -> str:
    # Anyone can set mtime back, but not ctime. Windows has none, so a record there lasts a day.
    day = time.time() // 86_400 if os.name == "nt" else 0
    start = (__version__, day, list(command), os.getcwd(), _lasting(home.environ, command))
    name = hashlib.sha256(ascii(start).encode()).hexdigest()[:32]
    return os.path.join(own_folder(home.path, "sightings"), name)


def _lasting(variables: Mapping[str, str], command: Sequence[str]) -> list[tuple[str, str]]:
    named = set(re.findall(r"[$%{](\w+)", " ".join(command)))
    return sorted(v for v in variables.items() if v[0] in named or not _PASSING.match("=".join(v)))


def _folders_to(path: str) -> list[str]:
    found = [path]
    while (parent := os.path.dirname(found[-1])) != found[-1]:
        found.append(parent)
    return found
