"""Keep what a scan found of each entry, so that a new policy can be applied without a scan."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from roster_agent.discover.documents import Documents
from roster_agent.discover.entry import Entry
from roster_agent.enforce import index
from roster_agent.enforce.cache import RecordingReader
from roster_agent.enforce.hook.clients import FAMILIES, can_run
from roster_agent.enforce.managed.overrides import user_overrides
from roster_agent.enforce.managed.rules import possible_rules
from roster_agent.enforce.rulings import code_of, hook_view
from roster_agent.enforce.stamps import path_state
from roster_agent.fingerprint.fingerprinter import Fingerprinter
from roster_agent.fingerprint.processes import Process, Processes
from roster_agent.fingerprint.reading.cache import DigestCache, is_settled
from roster_agent.fingerprint.reading.disk import Disk
from roster_agent.host.files.reader import Reader
from roster_agent.host.home import Home
from roster_agent.host.settings.keys import Settings
from roster_agent.host.state.folder import StateFolder
from roster_agent.host.state.storage import write_file
from roster_agent.launch.plan import Plan
from roster_agent.launch.redact import secrets
from roster_agent.scan import Scan

# A client that is still running may be connected to a server whose entry has been deleted.
GONE_SECONDS = 7 * 86_400
MAX_GONE = 200
# Every user can read the hook's files, and it has no use for these.
_PRIVATE = ("user", "server", "rules", "is_in_use", "scanned")

View = dict[str, Any]


class _NoneRunning(Processes):
    def running(self) -> list[Process]:
        return []


class Preparer:
    """Serves one scan. Make it before the scan, so that an edit meanwhile shows."""

    def __init__(self, home: Home | None, state: StateFolder, settings: Settings) -> None:
        self._home, self._state, self._settings = home, state, settings
        self._began = time.time_ns()
        self._claude = self._claude_digests()

    def prepared(self, scan: Scan, last: dict[str, Any], folder: str) -> dict[str, Any]:
        """`last` is the result of the scan before, and `folder` is the hook's."""
        before = {place_of(view): view for view in last.get("entries", ())}
        views: list[View] = []
        hooked: set[int] = set()
        for found, (entry, plan) in zip(scan.installs, scan.sources, strict=True):
            # Other users read what we make of it, so it holds no more than a report may.
            install = scan.outgoing.release(found)
            view = hook_view(entry, plan, install) | {
                "user": install.user,
                "server": install.server,
                "is_in_use": install.enabled and install.opened is not False,
                "rules": possible_rules(entry, install),
                "config": self._config_stamp(entry.config_path),
                "gone": 0,
                "paths": None,
            }
            if any(can_run(it, entry.client, entry.config_path) for it in FAMILIES):
                hooked.update((len(views), *scan.behind.get(len(views), ())))
            # An engine checks an image against its pin.
            if len(views) in hooked and plan.programs and view["ecosystem"] != "oci":
                view |= self._code(entry, plan, view, before.get(place_of(view), {}), folder)
            views.append(view)
        for gateway, members in scan.behind.items():
            views[gateway]["behind"] = [published(views[member]) for member in members]
        for view in views:
            before.pop(place_of(view), None)
        home, root = self._home, self._settings.managed_root
        return {
            "home": home and home.path,
            "uid": home and home.uid,
            "entries": [*views, *list(_missing(before, scan))[:MAX_GONE]],
            "overrides": list(user_overrides(Documents(Reader(home)), root)) if home else [],
            "starts": _client_starts(home) if home else None,
        }

    def _claude_digests(self) -> dict[str, str]:
        if not self._home:
            return {}
        documents = Documents(Reader(self._home))
        (path,) = documents.find("~/.claude.json")
        return {path: index.servers_digest(documents.load(path))}

    def _config_stamp(self, path: str) -> str:
        """Empty if the scan may have read another file than is there now."""
        if index.is_rewritten_often(path):
            return self._claude.get(path, "")
        state, status = path_state(path, True)
        is_old = status and max(status.st_mtime_ns, status.st_ctime_ns) < self._began
        return state if status and is_old and is_settled(status) else ""

    def _code(self, entry: Entry, plan: Plan, view: View, last: View, folder: str) -> View:
        """Its code, and the paths that would show a change. Without them, the hook measures."""
        scanned = view["code"] and [view["code"]["path"], view["code"]["sha256"]]
        is_same = last.get("scanned") == scanned and last.get("config") == view["config"]
        if is_same and last.get("paths") and index.is_code_unchanged(folder, last["paths"]):
            return {name: last[name] for name in ("code", "paths", "scanned")}
        if not self._home or entry.scope == "process" or not view["is_in_use"]:
            return {"paths": ""}
        reader = RecordingReader(self._home)
        fingerprinter = Fingerprinter(reader, self._state.cache_dir, processes=_NoneRunning)
        with suppress(Exception):
            code = code_of(fingerprinter.code(entry, plan).artifact)
            if reader.is_settled and scanned == (code and [code["path"], code["sha256"]]):
                paths = _publish_paths(reader, entry, plan, folder)
                return {"code": code, "paths": paths, "scanned": scanned}
        return {"paths": ""}


def published(view: View) -> View:
    return {key: value for key, value in view.items() if key not in _PRIVATE}


def _client_starts(home: Home) -> dict[str, float] | None:
    return Processes(Disk(Reader(home), DigestCache(None, home.path), False)).client_starts()


def _publish_paths(reader: RecordingReader, entry: Entry, plan: Plan, folder: str) -> str:
    credentials, withheld = secrets(entry, plan)
    lines, states = [], []
    for (path, timed), state in reader.seen.items():
        # A path that does not exist is only a word from the entry, and may be a secret.
        if state.endswith("Error") and any(word in path for word in (*credentials, *withheld)):
            continue
        if any(word in path for word in credentials):
            return ""
        lines.append(f"{timed:d}{path}")
        states.append(state)
    digest = index.paths_digest(lines, states)
    if not os.path.exists(path := os.path.join(folder, f"{digest}.paths")):
        write_file(path, os.fsencode("\0".join(lines)), 0o644)
    return digest


def _missing(before: dict[str, View], scan: Scan) -> Iterator[View]:
    """An entry in a file that could not be read is not gone, so its denial stays."""
    now = int(time.time())
    unseen = tuple(gap.path for gap in (*scan.problems, *scan.gaps) if not gap.absent)
    for view in before.values():
        gone = view["gone"] or (0 if view["config_path"].startswith(unseen) else now)
        if view["scope"] != "process" and (not gone or now - gone < GONE_SECONDS):
            yield view | {"gone": gone}


def place_of(view: View) -> str:
    return repr([view[name] for name in ("client", "config_path", "project", "keys")])
