"""A Python index's simple page for a project, as JSON (PEP 691) or HTML (PEP 503)."""

import re
from collections import defaultdict
from contextlib import suppress
from functools import partial
from html.parser import HTMLParser
from typing import Any
from urllib.parse import unquote, urldefrag, urljoin

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from roster_audit.offering import member, text_of
from roster_collector.integrations.registries.client import (
    Answer,
    Client,
    DownError,
    MissingError,
    RegistryError,
)
from roster_collector.integrations.registries.listing import (
    Archive,
    Listing,
    as_object,
    moment,
    words,
)
from roster_collector.rules.model import MAX_KEY
from roster_collector.rules.releases import Dossier

_ACCEPT = "application/vnd.pypi.simple.v1+json, text/html;q=0.1"
_PROVENANCE = "application/vnd.pypi.integrity.v1+json"
_HASHES = ("sha512", "sha384", "sha256", "sha224", "sha1", "md5")

File = dict[str, Any]


def listing(client: Client, name: str) -> Listing:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", name, re.ASCII):
        raise MissingError("cannot have a package of that name")
    name = canonicalize_name(name)
    answer = _page(client, name)
    page = as_object(answer.body) if "json" in answer.content_type else _Links.read(answer.body)
    files: dict[Version, list[File]] = defaultdict(list)
    wheels: dict[Version, list[Archive]] = defaultdict(list)
    for file in page["files"] if isinstance(page.get("files"), list) else ():
        with suppress(ValueError):
            project, version, tags = _parse(text_of(file, "filename"))
            if project == name and len(str(version)) <= MAX_KEY:
                files[version].append(file)
                wheels[version] += [] if tags is None else [_archive(answer, file, tags)]
    order = sorted(files)
    offered = [v for v in order if not all(file.get("yanked") for file in files[v])]
    times = (moment(file.get("upload-time")) for each in files.values() for file in each)
    created_at = min(filter(None, times), default=None)
    spellings = {version: str(version) for version in order}
    return Listing(
        versions={str(version): wheels[version] for version in order},
        stable=[str(version) for version in SpecifierSet().filter(offered)],
        resolve=partial(_resolve, offered),
        dossier=lambda version: _dossier(client, page, files[Version(version)], created_at),
        spelling=partial(_spelling, spellings),
        with_source=frozenset(str(v) for v in order if len(files[v]) > len(wheels[v])),
    )


def _page(client: Client, name: str) -> Answer:
    """People give an index with or without its `/simple`, and a few indexes have none."""
    home = client.registry.url
    if not home.endswith("simple"):
        with suppress(MissingError):
            return client.listing(f"{home}/simple/{name}/", _ACCEPT)
    return client.listing(f"{home}/{name}/", _ACCEPT)


class _Links(HTMLParser):
    """Gives an HTML page the shape of the JSON one."""

    def __init__(self) -> None:
        super().__init__()
        self.page: dict[str, Any] = {"files": [], "meta": {}, "project-status": {}}

    @classmethod
    def read(cls, body: bytes) -> dict[str, Any]:
        parser = cls()
        with suppress(AssertionError):  # What it raises at a malformed declaration.
            parser.feed(body.decode(errors="replace"))
        return parser.page

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        found = {name: value or "" for name, value in attrs}
        if tag == "meta" and found.get("name") == "pypi:repository-version":
            self.page["meta"]["api-version"] = found.get("content")
        elif tag == "meta" and found.get("name") == "pypi:project-status":
            self.page["project-status"]["status"] = found.get("content")
        elif tag == "a":
            url, _, fragment = found.get("href", "").partition("#")
            algorithm, _, digest = fragment.partition("=")
            file = {
                "filename": unquote(url.partition("?")[0].rpartition("/")[2]),
                "url": url,
                "hashes": {algorithm: digest},
                "yanked": "data-yanked" in found and (found["data-yanked"] or True),
                "provenance": found.get("data-provenance"),
            }
            self.page["files"].append(file)


def _parse(filename: str) -> tuple[str, Version, frozenset[str] | None]:
    """An sdist has no tags at all."""
    if not filename.endswith(".whl") or len(filename) > 255:
        return (*parse_sdist_filename(filename), None)
    project, version, _, tags = parse_wheel_filename(filename)
    return project, version, frozenset(str(tag) for tag in tags if tag.platform != "any")


def _archive(page: Answer, file: File, tags: frozenset[str]) -> Archive:
    hashes = member(file, "hashes")
    listed = (f"{name}:{words(hashes[name])}".lower() for name in _HASHES if text_of(hashes, name))
    url = urldefrag(urljoin(str(page.url), text_of(file, "url"))).url
    return Archive(url=url, integrity=next(listed, ""), tags=tags)


def _spelling(spellings: dict[Version, str], version: str) -> str:
    with suppress(ValueError):
        return spellings.get(Version(version), version)
    return version


def _resolve(offered: list[Version], requested: str | None) -> str | None:
    wanted = SpecifierSet()
    with suppress(ValueError):
        wanted = SpecifierSet(requested or "")
    return next((str(version) for version in reversed(list(wanted.filter(offered)))), None)


def _dossier(
    client: Client, page: dict[str, Any], files: list[File], created_at: int | None
) -> Dossier:
    """The repository and the licence are in the wheel, not on the page."""
    attestation = next(filter(None, (text_of(file, "provenance") for file in files)), None)
    # From 1.3 of the API an index lists provenance, so that there its absence means none.
    api = text_of(page.get("meta"), "api-version")
    attests = attestation or (api.startswith("1.") and api not in ("1.0", "1.1", "1.2"))
    status = text_of(page.get("project-status"), "status")
    deprecated = "" if api or status else None
    if all(file.get("yanked") for file in files):
        deprecated = f"Yanked: {words(files[0]['yanked']) or 'no reason given'}"
    elif status in ("deprecated", "archived", "quarantined"):
        deprecated = f"The project is {status}"
    return Dossier(
        publisher=_publisher(client, attestation) if attestation else None,
        published_at=min(filter(None, (moment(f.get("upload-time")) for f in files)), default=None),
        created_at=created_at,
        provenance=bool(attestation) if attests else None,
        deprecated=deprecated,
    )


def _publisher(client: Client, url: str) -> str | None:
    """An index names only a trusted publisher (PEP 740). A package's "author" is just a claim."""
    try:
        bundles = as_object(client.listing(url, _PROVENANCE).body).get("attestation_bundles")
    except DownError:
        raise
    except RegistryError:
        return None
    who = member(bundles[0], "publisher") if isinstance(bundles, list) and bundles else {}
    name = words(text_of(who, "repository") or text_of(who, "email"))
    return name and f"{name} on {words(who.get('kind')) or 'a build service'} (trusted publisher)"
