"""Where an entry's container engine may be listening. Only sockets and pipes on this machine."""

import hashlib
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress

from roster_agent.fingerprint.reading.disk import Disk, NoCodeError, is_within, table, word
from roster_agent.fingerprint.start import Start
from roster_agent.host.home import Home

NOT_RUNNING = "the container engine is not running, or did not answer"
_IN_HOME = {
    "docker": (
        *(".docker/run/docker.sock", ".docker/desktop/docker.sock", ".orbstack/run/docker.sock"),
        *(".colima/default/docker.sock", ".config/colima/default/docker.sock", ".rd/docker.sock"),
    ),
    "podman": (".local/share/containers/podman/machine/podman.sock",),
}
_OF_SYSTEM = {
    "docker": ("run/user/{uid}/docker.sock", "var/run/docker.sock"),
    "podman": ("run/user/{uid}/podman/podman.sock", "var/run/podman/podman.sock"),
}
_PIPES = {
    "docker": ("dockerDesktopLinuxEngine", "docker_engine"),
    "podman": ("podman-machine-default",),
}


def engine_places(start: Start) -> Iterator[tuple[str, os.stat_result | None]]:
    """Each socket's real path and status, or each pipe's name. The chosen engine comes first."""
    disk, home, runner = start.disk, start.disk.home, start.plan.runner or "docker"
    scheme, _, chosen = _chosen(start).partition("://")
    if scheme not in ("", "unix", "npipe"):
        raise NoCodeError("", "it runs on another machine's container engine", absent=True)
    if sys.platform == "win32":
        # No pipe is inside a home.
        names = set() if home.confined else _pipes()
        for name in sorted(_PIPES[runner], key=lambda name: not chosen.endswith(name)):
            if name.lower() in names:
                yield rf"\\.\pipe\{name}", None
        return
    places = _OF_SYSTEM[runner] if _is_accounts_own(home) else ()
    system = [os.path.join(home.system_root, each.format(uid=home.uid)) for each in places]
    paths = [*map(disk.in_home, _IN_HOME[runner]), *system]
    for path in dict.fromkeys([chosen, *paths] if os.path.isabs(chosen) else paths):
        if disk.is_folder(os.path.dirname(path)) and path not in system:
            disk.watch.add(path)
        if (status := disk.stat(path)) and _may_ask(disk, path, status, path in system):
            yield disk.real(path), status


def _may_ask(disk: Disk, path: str, status: os.stat_result, of_system: bool) -> bool:
    """A link in a home must not steer the agent to a socket outside it, or another account's."""
    if not stat.S_ISSOCK(status.st_mode):
        return False
    is_theirs = status.st_uid == disk.home.uid
    if of_system:
        # The user can write in /run/user, and only root in /var/run.
        return is_theirs or (status.st_uid == 0 and "/run/user/" not in path)
    return is_theirs and is_within(disk.real(path), disk.real(disk.home.path))


def _chosen(start: Start) -> str:
    """The address that the entry, or else Docker's current context, names."""
    disk, is_podman = start.disk, start.plan.runner == "podman"
    host = start.flag("--host") or start.variable("CONTAINER_HOST" if is_podman else "DOCKER_HOST")
    if host or is_podman:
        return host or ""
    folder = start.path(start.flag("--config") or start.variable("DOCKER_CONFIG") or "~/.docker")
    context = start.flag("--context") or start.variable("DOCKER_CONTEXT")
    context = context or word(disk.json(os.path.join(folder, "config.json")).get("currentContext"))
    name = hashlib.sha256((context or "").encode(errors="replace")).hexdigest()
    endpoints = disk.json(os.path.join(folder, "contexts", "meta", name, "meta.json"))
    return word(table(table(endpoints.get("Endpoints")).get("docker")).get("Host")) or ""


def _is_accounts_own(home: Home) -> bool:
    """A folder that `--home` or HOME only names has no claim on this machine's engine."""
    if sys.platform != "win32" and home.environ and home.uid is not None:
        import pwd

        with suppress(KeyError):
            return os.path.realpath(pwd.getpwuid(home.uid).pw_dir) == os.path.realpath(home.path)
    return not home.confined


def _pipes() -> set[str]:
    try:
        return set(map(str.lower, os.listdir("\\\\.\\pipe\\")))
    except OSError:
        return {name.lower() for names in _PIPES.values() for name in names}
