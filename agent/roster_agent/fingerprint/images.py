"""Container images, from the engine's store on disk or else from the engine."""

import os
import re
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

from roster_agent.discover.homes import machine_home
from roster_agent.fingerprint.engine_places import NOT_RUNNING, engine_places
from roster_agent.fingerprint.reading.disk import Disk, NoCodeError, as_object, table
from roster_agent.fingerprint.start import Found, Start
from roster_agent.host.files.reader import Reader
from roster_inventory.coverage import UNNAMED_CODE
from roster_inventory.records.code import Artifact
from roster_inventory.redaction.patterns import lazy

# For all the images of one scan.
ENGINE_SECONDS = 15
_DIGEST = re.compile(r"sha256:([0-9a-f]{64})")
# Nothing that could lead to another of the engine's routes.
_ASKABLE = lazy(r"\w[\w.:@-]*(?:/\w[\w.:@-]*)*", re.ASCII)
_NO_STORE = "no image store can be read on this disk, and the `engine_socket` setting is off"

# An image's id, with every name that it goes by: `repository:tag` and `repository@sha256:...`.
Images = dict[str, list[str]]


def image(start: Start) -> Found:
    reference = _in_full(start.plan.specs[0].removeprefix("docker://"))
    stores = list(_stores(start))
    for place, images in stores:
        for image_id, names in images.items():
            if reference in (*names, image_id) and _DIGEST.fullmatch(image_id):
                return _found(place, reference, image_id, names)
    if start.engine_socket and (not stores or any(engine_places(start))):
        return _from_engine(start, reference)
    place, reason = (stores[0][0], "not installed") if stores else ("", _NO_STORE)
    raise NoCodeError(place, reason, absent=True)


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


def _from_engine(start: Start, reference: str) -> Found:
    """Docker Desktop keeps its store in a virtual machine, and containerd in its own format."""
    # Podman knows an image that was built here only under `localhost/`.
    asked = typed if (typed := start.plan.specs[0]).startswith("localhost/") else reference
    if not _ASKABLE.fullmatch(asked):
        raise NoCodeError("", UNNAMED_CODE, absent=True)
    failures: dict[str, NoCodeError] = start.disk.once("engine failures", dict)
    spent: list[float] = start.disk.once("engine seconds", list)
    errors = []
    for path, status in engine_places(start):
        # It loads HTTP and TLS, which a laptop with no engine running can do without.
        from roster_agent.fingerprint import engine

        began = time.monotonic()
        try:
            if sum(spent) > ENGINE_SECONDS:
                raise NoCodeError(path, f"the container engine took over {ENGINE_SECONDS} seconds")
            if path in failures:
                raise failures[path]
            answer = start.disk.once((path, asked), partial(engine.inspect, path, status, asked))
        except NoCodeError as error:
            errors.append(error)
            if error.gap.reason == NOT_RUNNING:
                failures[path] = error
            continue
        finally:
            spent.append(time.monotonic() - began)
        if answer:
            return _answered(path, reference, answer)
        errors.insert(0, NoCodeError(path, "not installed", absent=True))
    raise errors[0] if errors else NoCodeError("", NOT_RUNNING, absent=True)


def _answered(path: str, reference: str, answer: dict[str, Any]) -> Found:
    """Only digests are taken from the answer, and only if it is about the image that was named."""
    image_id = "sha256:" + answer["Id"].removeprefix("sha256:")
    listed = [*_items(answer.get("RepoTags")), *_items(answer.get("RepoDigests"))]
    names = [_in_full(each) for each in listed if isinstance(each, str)]
    if not _DIGEST.fullmatch(image_id) or reference not in (*names, image_id):
        raise NoCodeError(path, "the container engine answered about another image")
    return _found(path, reference, image_id, names)
