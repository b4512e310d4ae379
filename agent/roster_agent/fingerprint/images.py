"""Container images, from the engine's store on disk or, if an admin allows it, its socket."""

import os
import re
import stat
from collections.abc import Iterator
from typing import Any

from roster_agent.discover.homes import machine_home
from roster_agent.fingerprint.reading.disk import (
    MAX_TEXT_BYTES,
    Disk,
    NoCodeError,
    as_object,
    table,
)
from roster_agent.fingerprint.start import Found, Start
from roster_agent.host.files.reader import Reader
from roster_inventory.records.code import Artifact

SOCKET_SECONDS = 2
_DIGEST = re.compile(r"sha256:([0-9a-f]{64})")
_HOME_SOCKETS = (
    *(".docker/run/docker.sock", ".docker/desktop/docker.sock", ".orbstack/run/docker.sock"),
    *(".colima/default/docker.sock", ".rd/docker.sock"),
)
_NO_STORE = "no image store can be read on this disk; an admin can allow the engine's socket"

# An image's id, with every name that it goes by: `repository:tag` and `repository@sha256:...`.
Images = dict[str, list[str]]


def image(start: Start) -> Found:
    reference = _in_full(start.plan.specs[0].removeprefix("docker://"))
    stores = list(_stores(start))
    for place, images in [*stores, *_from_engine(start, reference)]:
        for image_id, names in images.items():
            if reference in (*names, image_id) and _DIGEST.fullmatch(image_id):
                return _found(place, reference, image_id, names)
    reason = "not installed" if stores or start.engine_socket else _NO_STORE
    raise NoCodeError(stores[0][0] if stores else "", reason, absent=True)


def _found(place: str, reference: str, image_id: str, names: list[str]) -> Found:
    """An id differs between stores and platforms, so the registry's digest is preferred."""
    repository, _, tag = reference.partition("@")[0].rpartition(":")
    pulled = [name for name in sorted(names) if name.startswith(f"{repository}@")]
    named = [*_DIGEST.findall(" ".join([reference, *pulled])), image_id.removeprefix("sha256:")]
    # A tag such as `latest` is meant to move. One such as `1.2.3` is not.
    is_version = re.match(r"v?\d+\.\d+\.\d+", tag) or not (pulled or "@" in reference)
    version = tag if is_version and tag != named[0] else f"sha256:{named[0][:12]}"
    return Found(artifact=Artifact(kind="image", path=place, version=version, sha256=named[0]))


def _in_full(reference: str) -> str:
    """One spelling for a reference: `mcp/time` is `docker.io/mcp/time:latest`."""
    if _DIGEST.fullmatch(reference):
        return reference
    name, at, digest = reference.partition("@")
    name = re.sub(r"^((index\.|registry-1\.)?docker\.io/(library/)?|localhost/)", "", name)
    first, slash, _ = name.partition("/")
    if not (slash and set(first) & set(".:")):
        name = f"docker.io/{name}"
    tagged = ":" in name.rpartition("/")[2]
    if at:
        return f"{name.rpartition(':')[0] if tagged else name}@{digest}"
    return name if tagged else f"{name}:latest"


def _stores(start: Start) -> Iterator[tuple[str, Images]]:
    disk = start.disk
    # The system's store is closed to users, though any of them who can run the engine may use it.
    system = disk.once("system", lambda: Disk(Reader(machine_home()), disk.cache, False))
    podman = start.plan.runner == "podman"
    shares = start.folders(start.variable("XDG_DATA_HOME"), "~/.local/share")
    for owner, share in [*((disk, share) for share in shares), (system, "/var/lib")]:
        root = os.path.join(share, *(("containers", "storage") if podman else ("docker", "image")))
        try:
            folders = owner.children(root)
        except NoCodeError:
            continue
        for folder in folders:
            path = os.path.join(folder, "images.json" if podman else "repositories.json")
            if owner.is_file(path):
                disk.watch.add(path)
                yield path, _listed(owner, path)


def _listed(disk: Disk, path: str) -> Images:
    def read() -> Images:
        stored = as_object(f'{{"store": {disk.text(path)}}}').get("store")
        images: Images = {}
        for references in table(table(stored).get("Repositories")).values():
            for reference, image_id in table(references).items():
                images.setdefault(str(image_id), []).append(_in_full(reference))
        for row in map(table, _items(stored)):
            names = [_in_full(str(name)) for name in _items(row.get("names"))]
            digests = [
                f"{name.rpartition(':')[0]}@{row['digest']}" for name in names if row.get("digest")
            ]
            images[f"sha256:{row.get('id')}"] = names + digests
        return images

    return disk.once(("images", path), read)


def _items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _from_engine(start: Start, reference: str) -> Iterator[tuple[str, Images]]:
    disk, uid = start.disk, start.disk.home.uid
    if not start.engine_socket:
        return
    name = "podman/podman.sock" if start.plan.runner == "podman" else "docker.sock"
    system = [] if disk.home.confined else [f"/run/user/{uid}/{name}", f"/var/run/{name}"]
    for path in [*map(disk.in_home, _HOME_SOCKETS), *system]:
        status = disk.stat(path)
        # A link in a home must not steer the agent to another account's socket.
        trusted = status and (status.st_uid == uid or path.startswith("/var/run/"))
        if status and trusted and stat.S_ISSOCK(status.st_mode):
            answer = _inspect(disk.real(path), reference)
            names = [*_items(answer.get("RepoTags")), *_items(answer.get("RepoDigests"))]
            yield path, {str(answer.get("Id")): [_in_full(str(each)) for each in names]}


def _inspect(path: str, reference: str) -> dict[str, Any]:
    """The one request that is ever made, and it only reads."""
    import socket
    import time
    from urllib.parse import quote

    request = f"GET /images/{quote(reference, safe='/:@')}/json HTTP/1.0\r\nHost: engine\r\n\r\n"
    answer, deadline = bytearray(), time.monotonic() + SOCKET_SECONDS
    try:
        with socket.socket(socket.AF_UNIX) as engine:
            engine.settimeout(SOCKET_SECONDS)
            engine.connect(path)
            engine.sendall(request.encode())
            while chunk := engine.recv(2**16):
                answer += chunk
                if len(answer) > MAX_TEXT_BYTES or time.monotonic() > deadline:
                    raise TimeoutError
    except OSError:
        raise NoCodeError(path, "the container engine did not answer", absent=True) from None
    return as_object(bytes(answer).partition(b"\r\n\r\n")[2])
