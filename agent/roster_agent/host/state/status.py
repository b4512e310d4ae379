"""What the agent is doing, and why not. It holds nothing that every user may not read."""

import os
import sys
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from roster_agent.host.settings.keys import Settings
from roster_agent.host.settings.sources import load_settings
from roster_agent.host.state.checkpoint import Attempt, Checkpoint, Rebuildable
from roster_agent.host.state.folder import (
    StateFolder,
    open_agent_state,
    open_public,
    public_path,
    state_path,
)
from roster_agent.host.state.identity import Membership, collector_address
from roster_agent.host.state.spool import Spool
from roster_agent.host.state.storage import load, save_even_if_full
from roster_cli import __version__

NOT_ENROLLED = (
    "This device is not enrolled; run `mcp-roster enroll --collector URL --token TOKEN`, "
    "or push the `collector` and `token` settings."
)
_NOT_TRIED = "This device is not enrolled yet; a running agent enrols it from the settings."
_START_SERVICE = {
    "darwin": "sudo launchctl kickstart system/io.mcp-roster.agent",
    "win32": "sc.exe start mcp-roster",
}.get(sys.platform, "sudo systemctl start mcp-roster")


@dataclass(kw_only=True)
class Activity(Rebuildable):
    """What only the running daemon knows."""

    FILE = "activity.json"

    pid: int | None = None
    homes: int = 0
    watched_folders: int = 0
    polled_folders: int = 0
    watches_refused: bool = False
    problems: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Status:
    schema_version: int = 1
    agent_version: str = __version__
    state_dir: str
    enrolled: bool
    revoked: bool
    device_id: str | None
    collector: str | None
    running: bool
    pid: int | None
    homes: int
    watched_folders: int
    polled_folders: int
    watches_refused: bool
    last_delivery: str | None
    waiting: int
    dropped: int
    refused: int
    error: str | None
    next_attempt: str | None
    problems: list[str]


def current_status(state: StateFolder, settings: Settings, activity: Activity) -> Status:
    membership, checkpoint, attempt = (
        Membership.load(state),
        Checkpoint.load(state),
        Attempt.load(state),
    )
    address = collector_address(membership, settings)
    running = activity.pid is not None
    unenrolled = _NOT_TRIED if address and (settings.token or settings.token_file) else NOT_ENROLLED
    return Status(
        state_dir=state.path,
        enrolled=membership is not None,
        revoked=address is not None and checkpoint.revoked_by == address,
        device_id=membership.device_id if membership else None,
        # An address with a password is refused, and is not shown either.
        collector=address and address.rpartition("@")[2],
        running=running,
        pid=activity.pid,
        homes=activity.homes,
        watched_folders=activity.watched_folders,
        polled_folders=activity.polled_folders,
        watches_refused=activity.watches_refused,
        last_delivery=_timestamp(checkpoint.delivered_at),
        waiting=len(Spool(state).positions(checkpoint.settled)) if os.path.isdir(state.path) else 0,
        dropped=checkpoint.dropped,
        refused=checkpoint.refused,
        error=attempt.error or (None if membership else unenrolled),
        next_attempt=_timestamp(attempt.retry_at) if running else None,
        problems=list(dict.fromkeys([*settings.problems, *activity.problems])),
    )


def visible_status() -> Status:
    """The service's, or this account's own agent's. Asking leaves no folder in a user's home."""
    if published := service_status():
        return published
    if not os.path.lexists(path := state_path()):
        return current_status(StateFolder(path), load_settings(), Activity())
    state = open_agent_state()
    return current_status(state, load_settings(), _daemon_activity(state))


def service_status() -> Status | None:
    """What the service published, for a user who has no agent of their own."""
    state = StateFolder(state_path())
    own = state.is_system or os.environ.get("MCP_ROSTER_STATE_DIR") or Membership.load(state)
    if own or not (published := load(os.path.join(public_path(), "status.json"), Status)):
        return None
    import psutil

    alive = published.pid is not None and psutil.pid_exists(published.pid)
    return published if alive else replace(published, running=False, pid=None, next_attempt=None)


def how_to_start(status: Status) -> str:
    if StateFolder(status.state_dir).is_system:
        return f"start the service with `{_START_SERVICE}`, or with no package, `mcp-roster run`"
    return "start it with `mcp-roster run`"


def publish(status: Status) -> None:
    save_even_if_full(os.path.join(open_public(), "status.json"), status, mode=0o644)


def _daemon_activity(state: StateFolder) -> Activity:
    """The lock, not the file, says whether a daemon runs: a killed one leaves its file behind."""
    try:
        with state.lock("daemon").acquire(timeout=0):
            return Activity()
    except TimeoutError:
        return Activity.load(state)


def _timestamp(seconds: int | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat()
