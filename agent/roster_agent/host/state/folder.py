"""The state folder: where it is, who may have made it, and what it holds."""

import os
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING

from roster_agent.host.state.storage import write_once
from roster_cli.errors import CommandError

if sys.platform == "win32":
    from roster_agent.host.state import access_windows as access
else:
    from roster_agent.host.state import access_posix as access

if TYPE_CHECKING:
    from filelock import BaseFileLock

DIGEST_KEY_BYTES = 32
_PUBLIC = "-public"


@dataclass(frozen=True)
class StateFolder:
    path: str

    def file(self, name: str) -> str:
        return os.path.join(self.path, name)

    def folder(self, name: str) -> str:
        if not os.path.isdir(self.path):
            # Deleted under a running agent. It must be as private as it was.
            _open(self.path)
        os.makedirs(self.file(name), mode=0o700, exist_ok=True)
        return self.file(name)

    @property
    def cache_dir(self) -> str:
        return self.folder("cache")

    @property
    def is_system(self) -> bool:
        return self.path == _system_folder()

    def digest_key(self) -> bytes:
        """The key for digests of withheld values. It never rotates, or every value would drift."""
        path = self.file("digest.key")
        if not os.path.exists(path):
            write_once(path, os.urandom(DIGEST_KEY_BYTES))
        with open(path, "rb") as file:
            key = file.read(DIGEST_KEY_BYTES + 1)
        if len(key) != DIGEST_KEY_BYTES:
            raise CommandError(f"{path} is damaged; delete it, and expect one round of drift.")
        return key

    def lock(self, name: str) -> "BaseFileLock":
        """A lock that the system releases when its holder dies."""
        from filelock import FileLock

        return FileLock(self.file(f"{name}.lock"), mode=0o600)


def state_path() -> str:
    if chosen := os.environ.get("MCP_ROSTER_STATE_DIR"):
        return os.path.abspath(os.path.expanduser(chosen))
    return _system_folder() if access.has_service_rights() else _user_folder()


def open_state() -> StateFolder:
    """State for a command that only looks, such as `scan`."""
    path = state_path()
    if sys.platform != "win32" and access.service_account_owning(path):
        # Root's files there would lock the service out of its own cache.
        path = _user_folder()
    return _open(path)


def open_agent_state() -> StateFolder:
    """State for a command that speaks as the device. Root becomes the service's account."""
    path = state_path()
    if sys.platform != "win32" and (account := access.service_account_owning(path)):
        access.become(account)
    return _open(path)


def public_path() -> str:
    """Where the service publishes what every user may read."""
    return _system_folder(_PUBLIC)


def published_paths(name: str) -> list[str]:
    """Where a user's command looks. The service's file wins over that of the user's own agent."""
    folders = [] if os.environ.get("MCP_ROSTER_STATE_DIR") else [public_path()]
    return [os.path.join(folder, name) for folder in (*folders, state_path())]


def open_public() -> str:
    if sys.platform == "win32":
        access.take_back(_PUBLIC)
    access.claim(public_path(), public=True)
    return public_path()


def _open(path: str) -> StateFolder:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if sys.platform == "win32" and path == _system_folder() and access.has_service_rights():
        access.take_back()
        path = _system_folder()
    access.claim(path, public=False)
    return StateFolder(path)


def _system_folder(suffix: str = "") -> str:
    if sys.platform == "win32":
        return access.system_folder(suffix)
    return access.SYSTEM_FOLDER + suffix


def _user_folder() -> str:
    import platformdirs

    return platformdirs.user_state_dir("mcp-roster", appauthor=False)
