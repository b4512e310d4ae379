"""What the agent keeps of enforcement: the homes' entries, where it wrote, and what it has told."""

import hashlib
import json
import os
import time
from contextlib import suppress
from typing import Any

from roster_agent.host.call_log.places import POLICY_FILE
from roster_agent.host.state.folder import StateFolder, public_path
from roster_agent.host.state.identity import Membership
from roster_agent.host.state.storage import write_file

_FOLDER, _ROOT = "enforce", "root"
# Of the homes' entries. Those of another are dropped, and the next scan makes them again.
_FORMAT = 1
_RECORD, _SENT = "enforcement.json", "enforcement.sent"


class EnforcementState:
    def __init__(self, state: StateFolder) -> None:
        self._state = state
        self._folder = state.file(_FOLDER)
        place = public_path() if state.is_system else state.path
        self.policy_path = os.path.join(place, POLICY_FILE)
        self.record_path, self.sent_path = state.file(_RECORD), state.file(_SENT)

    def root(self) -> str | None:
        """The `managed_root` under which something of ours may be. None if nothing is anywhere."""
        data = _read(os.path.join(self._folder, _ROOT))
        return None if data is None else os.fsdecode(data)

    def note_root(self, root: str) -> None:
        _write(os.path.join(self._state.folder(_FOLDER), _ROOT), os.fsencode(root))

    def forget(self) -> None:
        # With its compression libraries, it is more than the idle daemon should hold.
        import shutil

        shutil.rmtree(self._folder, ignore_errors=True)

    def homes(self) -> dict[str, Any]:
        with suppress(ValueError, KeyError):
            kept = json.loads(_read(os.path.join(self._folder, "homes.json")) or b"")
            return dict(kept["homes"]) if kept["format"] == _FORMAT else {}
        return {}

    def updated(self, news: dict[str, Any], *, alone: bool) -> dict[str, Any]:
        kept = {} if alone else self.homes()
        homes = {key: it for key, it in kept.items() if not it["home"] or os.path.isdir(it["home"])}
        data = json.dumps({"format": _FORMAT, "homes": homes | news}, sort_keys=True).encode()
        # The clients' folders may be on a disk that still has room.
        with suppress(OSError):
            _write(os.path.join(self._folder, "homes.json"), data)
        return dict(json.loads(data)["homes"])

    def hooked_since(self, kept: set[str], hooked: set[str]) -> dict[str, float]:
        """Since when each of `hooked` has had its hook. Those not `kept` got it just now."""
        path = os.path.join(self._folder, "hooks.json")
        last: dict[str, float] = {}
        with suppress(ValueError):
            last = json.loads(_read(path) or b"")
        now = time.time()
        since = {client: last.get(client, now) if client in kept else now for client in hooked}
        with suppress(OSError):
            _write(path, json.dumps(since, sort_keys=True).encode())
        return since

    def note_record(self, record: bytes) -> None:
        _write(self.record_path, record)

    def record(self) -> bytes | None:
        return _read(self.record_path)

    def is_sent(self, record: bytes) -> bool:
        return _read(self.sent_path) == self._receipt(record)

    def note_sent(self, record: bytes) -> None:
        _write(self.sent_path, self._receipt(record))

    def send_again(self) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self.sent_path)

    def has_news(self) -> bool:
        """Whether there is something to tell. A fleet with no policy has nothing to stop."""
        record = self.record()
        return not self.is_sent(record) if record else os.path.exists(self.policy_path)

    def _receipt(self, record: bytes) -> bytes:
        """Another collector, or one that enrolled us anew, has not heard it."""
        return hashlib.sha256(record + repr(Membership.load(self._state)).encode()).digest()


def _read(path: str) -> bytes | None:
    with suppress(FileNotFoundError), open(path, "rb") as file:
        return file.read()
    return None


def _write(path: str, data: bytes) -> None:
    if _read(path) != data:
        write_file(path, data)
