"""What a registry lists of one package, in the same shape for every ecosystem."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from roster_collector.integrations.registries.client import RegistryError
from roster_collector.rules.releases import Dossier
from roster_collector.values import brief
from roster_inventory.identity import source_address


@dataclass(frozen=True, kw_only=True)
class Archive:
    url: str
    # A name from hashlib and a hexadecimal digest, as "sha512:ab12". Empty if none is listed.
    integrity: str
    # A wheel's compatibility tags. None for one that runs anywhere.
    tags: frozenset[str] = frozenset()


@dataclass(frozen=True, kw_only=True)
class Listing:
    # Oldest first. A version with no archive is published only as source, which laptops build.
    versions: dict[str, list[Archive]]
    # Those that an entry with no version could get: no pre-release, nothing withdrawn.
    stable: list[str]
    # What an entry's requested range or tag gets now.
    resolve: Callable[[str | None], str | None]
    dossier: Callable[[str], Dossier]
    # The spelling under which `versions` has a version that a laptop reported.
    spelling: Callable[[str], str] = str
    # The versions that also have an sdist.
    with_source: frozenset[str] = frozenset()

    @cached_property
    def places(self) -> dict[str, int]:
        return {version: place for place, version in enumerate(self.versions)}


def as_object(body: bytes) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(found := json.loads(body), dict):
            return found
    raise RegistryError("gave an answer that is not a package's listing; check its address")


def words(value: object) -> str | None:
    """A publisher's text, fit to store."""
    text = " ".join(value[:1000].split()) if isinstance(value, str) else ""
    return brief(text.encode(errors="replace").decode().replace("\0", ""), 200) or None


def moment(value: object) -> int | None:
    with suppress(ValueError, TypeError, OverflowError):
        found = datetime.fromisoformat(str(value))
        seconds = int(found.replace(tzinfo=found.tzinfo or UTC).timestamp())
        return seconds if 0 < seconds < 2**33 else None
    return None


def repository(value: object) -> str | None:
    """`host/path`, so that two spellings of one repository are no change."""
    text = words(value)
    return text and (source_address(text.removeprefix("git+")) or text)
