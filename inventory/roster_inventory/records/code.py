"""The bytes behind an entry."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from roster_inventory.records.fields import (
    FEW,
    Count,
    Digest,
    File,
    Files,
    Otherwise,
    Place,
    Version,
    Word,
)

Kind = Literal["package", "project", "script", "binary", "bundle", "image", "unknown"]
Confidence = Literal["running", "exact", "inferred"]
Integrity = Literal["verified", "modified", "unchecked"]


@dataclass(frozen=True, kw_only=True)
class Program:
    """A launcher or an interpreter. `path` is the real file, after links."""

    path: Place
    version: Version | None = None
    sha256: Digest
    # What the binary claims; nobody has verified the signature.
    signer: Word | None = None
    # What a stub, shim or wrapper hands over to, such as `uv` behind `uvx`.
    delegate_sha256: Digest | None = None
    # What else moves in an honest upgrade: the system package's version, and the delegates'.
    build: Version | None = None
    # Set when a compiled part has no version to read: the digest of all the other parts.
    versioned_sha256: Digest | None = None

    def was_swapped(self, before: "Program") -> bool:
        """Whether the bytes moved with no upgrade to explain it. Losing a version is no upgrade."""
        delegates = {self.delegate_sha256, before.delegate_sha256} - {None}
        moved = self.sha256 != before.sha256 or len(delegates) > 1
        upgraded = self.version not in (None, before.version)
        rebuilt = self.build not in (None, before.build)
        return moved and not upgraded and not rebuilt


@dataclass(frozen=True, kw_only=True)
class Dependency:
    """One copy of a package that a server can load."""

    ecosystem: Word
    name: Word
    version: Version
    sha256: Digest
    platform_tag: Word = ""
    # Whether this version and tag should be the same bytes on every laptop: it came from a
    # registry, and nothing was built here.
    published: bool = True


@dataclass(frozen=True, kw_only=True)
class Artifact:
    """A server's own code, read completely. A partial read is a gap, never an artifact."""

    kind: Annotated[Kind, Otherwise("unknown")]
    path: Place
    version: Version | None = None
    sha256: Digest
    # See `roster_inventory.digests`. A former digest is given only where it differs.
    scheme: Count = 1
    former_sha256: Digest | None = None
    former_dependencies_sha256: Digest | None = None
    # Where files of secrets count among the dependencies: what a wrapper, with no key, finds.
    unkeyed_dependencies_sha256: Digest | None = None
    # Set where one version has other bytes per platform, such as a native wheel's tag.
    platform_tag: Word = ""
    # None when the dependencies could not be read, or there is nowhere for any to be.
    dependencies_sha256: Digest | None = None
    dependencies: Annotated[tuple[Dependency, ...], FEW] = ()
    confidence: Annotated[Confidence, Otherwise("inferred")] = "exact"
    # Whether the files match the package's own RECORD or cached tarball, and which do not.
    integrity: Annotated[Integrity, Otherwise("unchecked")] = "unchecked"
    modified_files: Files = ()
    install_scripts: Annotated[tuple[Version, ...], FEW] = ()
    # What moved when each digest last changed on this laptop. A dependency maps to "1.0 -> 1.1".
    changed_files: Files = ()
    changed_dependencies: Annotated[dict[File, Version], FEW] = field(default_factory=dict)
    # Those of the modified and changed files that are new, or gone. The rest were edited.
    added_files: Files = ()
    removed_files: Files = ()
    # Other copies that the entry could also mean.
    alternatives: Files = ()
