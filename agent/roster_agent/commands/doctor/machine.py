"""What this machine lets the agent read, keep and watch."""

import os
import shutil
import sys
from collections.abc import Iterator

from roster_agent.commands.doctor.result import Result
from roster_agent.daemon.watcher import MAX_WATCHES
from roster_agent.discover.homes import sees_every_user
from roster_agent.host.files.macos import has_full_disk_access
from roster_agent.host.state.folder import StateFolder
from roster_agent.host.state.identity import Keyring
from roster_agent.host.state.status import Status
from roster_cli.errors import CommandError
from roster_cli.output import counted

MIN_FREE_BYTES = 16 * 2**20


def check_access() -> Iterator[Result]:
    if not sees_every_user():
        yield Result(
            "permissions",
            "info",
            "This account sees only its own home; run doctor as an administrator to check more.",
        )
    elif sys.platform == "darwin" and not has_full_disk_access(os.path.expanduser("~")):
        yield Result(
            "permissions",
            "low",
            "Without Full Disk Access, Desktop and Documents are gaps; push the privacy profile.",
        )
    else:
        yield Result("permissions", None, "This account may read every user's home.")


def check_state(state: StateFolder) -> Iterator[Result]:
    faults = []
    try:
        state.digest_key()
        Keyring.load(state)
    except (CommandError, OSError) as error:
        faults.append(Result("state", "high", str(error)))
    for path in map(state.file, ("keys.json", "digest.key")):
        if sys.platform != "win32" and os.path.exists(path) and os.stat(path).st_mode & 0o077:
            faults.append(Result("state", "low", f"{path} is not private; `chmod 600` it."))
    if shutil.disk_usage(state.path).free < MIN_FREE_BYTES:
        summary = f"The disk under {state.path} is nearly full; make room for reports to wait."
        faults.append(Result("state", "low", summary))
    yield from faults or [Result("state", None, f"{state.path} is private and has room.")]


def check_watches(status: Status) -> Result:
    if status.watches_refused or (sys.platform == "linux" and _watch_limit() < MAX_WATCHES):
        return Result(
            "watches",
            "low",
            "The system has too few, so changes are found by polling; raise "
            "fs.inotify.max_user_watches and fs.inotify.max_user_instances with sysctl.",
        )
    if not status.running:
        return Result("watches", "info", "None are in use while the agent is stopped.")
    watched = counted(status.watched_folders, "folder")
    return Result("watches", None, f"{watched} watched, {status.polled_folders:,} polled.")


def _watch_limit() -> int:
    try:
        with open("/proc/sys/fs/inotify/max_user_watches", "rb") as file:
            return int(file.read())
    except OSError:
        return MAX_WATCHES
