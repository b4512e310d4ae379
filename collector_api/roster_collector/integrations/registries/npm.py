"""An npm registry's document for a package (the packument)."""

import base64
import re
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import quote

from semver import Version

from roster_audit.offering import member, text_of
from roster_collector.integrations.registries.client import Client, MissingError
from roster_collector.integrations.registries.listing import (
    Archive,
    Listing,
    as_object,
    moment,
    repository,
    words,
)
from roster_collector.rules.model import MAX_KEY
from roster_collector.rules.releases import Dossier

_PUBLIC = "https://registry.npmjs.org"
_NAME = re.compile(r"(@[\w~-][\w.~-]*/)?[\w~-][\w.~-]*", re.ASCII)
_RANGE = re.compile(r"([~^]?)v?(\d+)(?:\.(\d+))?(?:\.(\d+))?(?:\.[x*])*")


def listing(client: Client, name: str) -> Listing:
    if not _NAME.fullmatch(name):
        raise MissingError("cannot have a package of that name")
    home = client.registry.url
    document = as_object(client.listing(f"{home}/{quote(name, '@')}", "application/json").body)
    listed = member(document, "versions")
    valid = (v for v in listed if len(v) <= MAX_KEY and Version.is_valid(v))
    versions = {
        v: [_archive(home, member(listed[v], "dist"))] for v in sorted(valid, key=Version.parse)
    }
    tags = {k: v for k, v in member(document, "dist-tags").items() if str(v) in versions}
    stable = [v for v in versions if not Version.parse(v).prerelease or v == tags.get("latest")]
    # A mirror may strip attestations, and then their absence says nothing.
    attests = any(
        member(each, "dist").keys() & {"attestations", "signatures"} for each in listed.values()
    )
    return Listing(
        versions=versions,
        stable=stable,
        resolve=partial(_resolve, tags, stable),
        dossier=partial(_dossier, document, attests),
    )


def _archive(home: str, dist: dict[str, Any]) -> Archive:
    url = text_of(dist, "tarball")
    # As npm does, so that a mirror's package is never asked of the public registry.
    if url.startswith(f"{_PUBLIC}/"):
        url = home + url.removeprefix(_PUBLIC)
    for algorithm in ("sha512", "sha384", "sha256", "sha1"):
        if found := re.search(rf"{algorithm}-([\w+/=]+)", text_of(dist, "integrity")):
            with suppress(ValueError):
                return Archive(url=url, integrity=f"{algorithm}:{base64.b64decode(found[1]).hex()}")
    shasum = words(dist.get("shasum"))
    return Archive(url=url, integrity=f"sha1:{shasum.lower()}" if shasum else "")


def _resolve(tags: dict[str, str], stable: list[str], requested: str | None) -> str | None:
    """A range that is no caret, tilde or prefix is taken to allow the latest."""
    latest = tags.get(requested or "latest", tags.get("latest") or next(reversed(stable), None))
    if requested in tags or not (match := _RANGE.fullmatch(requested or "")):
        return latest
    parts = [part for part in match.groups()[1:] if part]
    zeros = next((n for n, part in enumerate(parts) if part != "0"), len(parts))
    fixed = parts[: {"^": zeros + 1, "~": 2, "": 3}[match[1]]]
    allowed = [version for version in stable if version.split(".")[: len(fixed)] == fixed]
    return latest if latest in allowed else next(reversed(allowed), None)


def _dossier(document: dict[str, Any], attests: bool, version: str) -> Dossier:
    manifest, times = member(member(document, "versions"), version), member(document, "time")
    user, source, licence = (manifest.get(key) for key in ("_npmUser", "repository", "license"))
    trusted = " (trusted publisher)" if member(user, "trustedPublisher") else ""
    publisher = words(text_of(user, "name"))
    attested = "provenance" in member(member(manifest, "dist"), "attestations")
    notice = manifest.get("deprecated")
    return Dossier(
        publisher=publisher and publisher + trusted,
        published_at=moment(times.get(version)),
        created_at=min(filter(None, map(moment, times.values())), default=None),
        provenance=attested if attests else None,
        repository=repository(text_of(source, "url") or source),
        licence=words(text_of(licence, "type") or licence),
        deprecated=(words(notice) or "No reason given") if notice else "",
    )
