"""Fetch one archive, check it against its listed hash, and read it."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from email.parser import BytesHeaderParser

from roster_audit.code.archives import Files, UnreadableArchiveError, unpack
from roster_audit.offering import member
from roster_collector.integrations.registries.client import Client, RegistryError
from roster_collector.integrations.registries.listing import Archive, as_object, repository, words
from roster_collector.rules.releases import Published, Release
from roster_inventory.digests import is_bytecode, npm_digests, total, wheel_digests

MAX_DEPENDENCIES = 1000
_DEPENDENCY_DIGITS = 32
_INSTALL_SCRIPTS = {"preinstall", "install", "postinstall"}
_NPM_DEPENDENCIES = ("dependencies", "optionalDependencies", "peerDependencies")
_SOURCE_LABELS = ("repository", "source", "source code", "github", "code")


def fetch(client: Client, archive: Archive) -> Files:
    if not archive.integrity:
        raise RegistryError("lists no hash for it, so its bytes cannot be checked")
    data = client.file(archive.url)
    algorithm, _, listed = archive.integrity.partition(":")
    if hashlib.new(algorithm, data, usedforsecurity=False).hexdigest() != listed:
        raise RegistryError("serves an archive that fails its integrity hash")
    try:
        return unpack(data)
    except UnreadableArchiveError as error:
        raise RegistryError(f"serves an archive that {error}") from None


def digests_of(ecosystem: str, files: Files) -> tuple[str, ...]:
    if ecosystem != "npm":
        return tuple(dict.fromkeys(wheel_digests(files)))
    # Windows, and some package managers, drop the modes.
    modes = dict.fromkeys((files.executable, frozenset[str]()))
    return tuple(dict.fromkeys(digest for each in modes for digest in npm_digests(files, each)))


def dependency_digests(ecosystem: str, files: Files) -> list[str]:
    """As a laptop lists it among a server's dependencies. A wheel goes by its top-level names."""
    if ecosystem == "npm":
        return [digest[:_DEPENDENCY_DIGITS] for digest in digests_of(ecosystem, files)]
    tops: dict[str, dict[str, str]] = defaultdict(dict)
    for name, content in files.items():
        top, _, rest = re.sub(r"^[^/]+\.data/(purelib|platlib)/", "", name).partition("/")
        if not (top.endswith((".dist-info", ".data")) or is_bytecode(name)):
            tops[top][rest] = hashlib.sha256(content).hexdigest()
    trees = {top: inside.get("") or total(inside) for top, inside in tops.items()}
    return [total(trees)[:_DEPENDENCY_DIGITS]]


def with_archive(release: Release, ecosystem: str, archive: Archive, files: Files) -> Release:
    release = (_from_package_json if ecosystem == "npm" else _from_metadata)(release, files)
    published = Published(
        integrity=archive.integrity,
        tags=tuple(sorted(archive.tags)),
        digests=digests_of(ecosystem, files),
    )
    archives = {each.integrity: each for each in (*release.archives, published)}
    return replace(release, archives=tuple(archives.values()))


def _from_package_json(release: Release, files: Mapping[str, bytes]) -> Release:
    """From the tarball, since a publisher can list one manifest and ship another."""
    manifest = {}
    with suppress(RegistryError):
        manifest = as_object(files.get("package.json", b""))
    named = {words(name) or "" for key in _NPM_DEPENDENCIES for name in member(manifest, key)}
    scripts = _INSTALL_SCRIPTS.intersection(member(manifest, "scripts"))
    return replace(
        release,
        dependencies=tuple(sorted(named))[:MAX_DEPENDENCIES],
        builds=bool(scripts) or "binding.gyp" in files,
    )


def _from_metadata(release: Release, files: Mapping[str, bytes]) -> Release:
    name = next((n for n in files if re.fullmatch(r"[^/]+\.dist-info/METADATA", n)), "")
    headers = BytesHeaderParser().parsebytes(files.get(name, b"")[: 2**20])

    def every(field: str) -> list[str]:
        return [str(value) for value in headers.get_all(field, ())]

    required = (
        re.match(r"[\w.-]{1,200}", r) for r in every("Requires-Dist") if "extra ==" not in r
    )
    named = {re.sub(r"[-_.]+", "-", found[0]).lower() for found in required if found}
    links = {k.strip().lower(): v for k, _, v in (u.partition(",") for u in every("Project-URL"))}
    classified = [
        c.rpartition(" :: ")[2] for c in every("Classifier") if c.startswith("License ::")
    ]
    licences = [*every("License-Expression"), *classified, *every("License")]
    dossier = replace(
        release.dossier,
        repository=repository(next(filter(None, map(links.get, _SOURCE_LABELS)), None)),
        licence=words(next((text for text in licences if text != "UNKNOWN"), None)),
    )
    return replace(release, dossier=dossier, dependencies=tuple(sorted(named))[:MAX_DEPENDENCIES])
