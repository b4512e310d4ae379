"""What the rules take and give. Those that are stored as JSON only ever gain fields."""

import hashlib
from dataclasses import dataclass, field

from roster_audit.gate.terms import Terms
from roster_inventory.records.code import Artifact
from roster_inventory.records.fields import Severity
from roster_inventory.records.install import Install, Launch

# A version is a key in indexes, which PostgreSQL bounds.
MAX_KEY = 200
# Of tools that a report could not afford to judge, and that the assessment will.
UNJUDGED = "unjudged"
# The one condition that an approval would end, and that a person must therefore name.
LOOK_ALIKE = "look-alike"


@dataclass(frozen=True)
class Change:
    field: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class Code:
    """The digests of an artifact's own files and, if they were read, of its dependencies."""

    sha256: str
    dependencies: str = ""

    @classmethod
    def of(cls, artifact: Artifact) -> "Code":
        return cls(artifact.sha256, artifact.dependencies_sha256 or "")


@dataclass(frozen=True, kw_only=True)
class CodeChange:
    """What a verdict is about. It is kept, since the facts may come later."""

    old: Code | None = None
    new: Code
    # The approved build to compare with, before `old`.
    approved: Code | None = None
    # The severity and the words that hold whatever the code does.
    floor: Severity = "low"
    summary: str = ""


@dataclass(frozen=True, kw_only=True)
class Detail:
    changes: tuple[Change, ...] = ()
    code: CodeChange | None = None
    # What the code gained, worst first, and whether all of it has been read.
    gains: tuple[str, ...] = ()
    read: bool = False
    # For drift: the entry before it began, so that a revert is recognised.
    baseline: Launch | None = None


@dataclass(frozen=True, kw_only=True)
class Evidence:
    kind: str
    reason: str
    severity: Severity
    summary: str
    # Equal on every laptop where the same thing happened, so that people are told once.
    cause: str = ""
    # Takes the place of `cause` in deciding whether people have been told. It is not stored.
    news: str = ""
    # Sticky evidence tells of an event and waits for a person. Other evidence tells of a
    # condition and goes with it.
    sticky: bool = False
    detail: Detail | None = None
    # The bytes that it is about, and the server's version then. Empty is every version.
    digest: str = ""
    version: str = ""

    @property
    def name(self) -> str:
        """The digest by which a person answers it. Evidence with no bytes has one of its own."""
        changes = self.detail.changes if self.detail else ()
        code = next((change.after for change in changes if change.field == "digest"), None)
        told = ascii((self.kind, self.cause, changes)).encode()
        return self.digest or code or hashlib.sha256(told).hexdigest()


@dataclass(frozen=True)
class Fingerprint:
    version: str
    platform_tag: str
    sha256: str

    @classmethod
    def of(cls, artifact: Artifact) -> "Fingerprint":
        version = (artifact.version or "")[:MAX_KEY]
        return cls(version, artifact.platform_tag[:MAX_KEY], artifact.sha256)

    @property
    def release(self) -> tuple[str, str]:
        return self.version, self.platform_tag

    def build_id(self, server_id: str) -> str:
        parts = "\0".join((server_id, *self.release, self.sha256))
        return hashlib.sha256(parts.encode()).hexdigest()[:32]

    def __str__(self) -> str:
        return f"{self.version} ({self.sha256[:12]})" if self.version else self.sha256[:12]


@dataclass(frozen=True, kw_only=True)
class Approval:
    reason: str
    by: str
    at: int
    expires_at: int
    # Accepted in bulk on day one, and so still unreviewed.
    baseline: bool = False
    fingerprints: tuple[Fingerprint, ...] = ()
    # Digests that the approver named, which is the only way to approve what is in doubt.
    named: tuple[str, ...] = ()
    # The versions that were shown, on disk or only pinned.
    versions: tuple[str, ...] = ()
    install_scripts: tuple[str, ...] = ()
    # Digests by the client cache that they came from, then by tool.
    tools: dict[str, dict[str, tuple[str, ...]]] = field(default_factory=dict)
    # Each `dependencies_sha256` that was shown, and the digests of each published dependency.
    dependency_sets: tuple[str, ...] = ()
    dependencies: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # Launchers and tool lists that came as a rug pull, and unread code, that were approved since.
    accepted: tuple[str, ...] = ()

    def covers(self, artifact: Artifact) -> bool:
        trusted = artifact.integrity != "modified" or artifact.sha256 in self.named
        return trusted and Fingerprint.of(artifact) in self.fingerprints

    def covers_dependencies(self, artifact: Artifact) -> bool:
        """Those that could not be read are judged as `Tracked.unread`."""
        digest = artifact.dependencies_sha256
        return digest is None or digest in self.dependency_sets

    @property
    def digests(self) -> set[str]:
        own = (fingerprint.sha256 for fingerprint in self.fingerprints)
        return {*own, *self.dependency_sets, *self.accepted, *self.named}


@dataclass(frozen=True, kw_only=True)
class Block:
    """With neither a version nor a digest, it blocks the whole server."""

    reason: str
    by: str
    at: int
    version: str | None = None
    digest: str | None = None

    def matches(self, version: str | None, digest: str | None) -> bool:
        return self.version in (None, version) and self.digest in (None, digest)

    @property
    def subject(self) -> str:
        if self.digest:
            return f"digest {self.digest[:12]}"
        return f"version {self.version}" if self.version else "every version"


@dataclass(frozen=True, kw_only=True)
class Review:
    """Everything that people have decided about one server."""

    owner: str | None = None
    owner_left: bool = False
    # The one person whose own edits to a local server do not alert.
    developer: str | None = None
    approval: Approval | None = None
    blocks: tuple[Block, ...] = ()
    terms: Terms | None = None

    @property
    def versions(self) -> tuple[str, ...]:
        """The approved versions that no block rules out, by name or by every approved build."""
        if self.approval is None:
            return ()
        builds = self.approval.fingerprints
        return tuple(
            version
            for version in self.approval.versions
            if not all(
                self.is_blocked(version, digest)
                for digest in [b.sha256 for b in builds if b.version == version] or [""]
            )
        )

    def is_blocked(self, version: str | None, digest: str | None) -> bool:
        return any(block.matches(version, digest) for block in self.blocks)

    def status(self, now: int, *, changed: bool = False) -> str:
        """By the decisions alone, unless told what the fleet runs. `Server.status` knows that."""
        if any(not (block.version or block.digest) for block in self.blocks):
            return "blocked"
        if self.approval is None:
            return "unreviewed"
        if self.approval.expires_at <= now:
            return "unreviewed" if self.approval.baseline else "expired"
        return "baseline" if self.approval.baseline else "changed" if changed else "approved"


@dataclass(frozen=True, kw_only=True)
class Server:
    id: str
    identity: str
    label: str
    review: Review
    package: str | None = None
    advisories: tuple[str, ...] = ()
    # Blocks of its package from another registry, or of the whole of it.
    kin_blocks: tuple[Block, ...] = ()
    # Whether an enabled install has something that the approval lacks.
    changed: bool = False

    @property
    def blocks(self) -> tuple[Block, ...]:
        return *self.review.blocks, *self.kin_blocks

    def status(self, now: int) -> str:
        return self.review.status(now, changed=self.changed)


@dataclass(frozen=True, kw_only=True)
class Tracked:
    """An install as last reported, with the last complete view of whatever was missing then."""

    install: Install
    # Whether the last report found the code, and what the entry asked for when one last did.
    on_disk: bool = False
    target: str = ""
    # False when the code arrived as a rug pull, which then stands in for a `new` alert.
    chosen: bool = True
    # Tool caches lag, so a spec edit explains the next change of tools, for a while.
    tools_excused_until: int = 0
    # The last change of code, if it raised no rug pull. A high verdict still will.
    upgrade: CodeChange | None = None
    # The latest of its earlier code that its laptop had read when the next came.
    last_read: Code | None = None
    # The digests of its dependencies and tool lists, where those arrived as a rug pull.
    pulled: tuple[str, ...] = ()
    # The digest of each swapped launcher, and that of the one before the swap.
    swapped: dict[str, str] = field(default_factory=dict)
    # While its code is there but cannot be read: the digest by which a person accepts that.
    unread: str = ""
    # The last edit of the entry, in words, if it was a grave one or replaced a credential.
    edit: str = ""

    @property
    def artifact(self) -> Artifact | None:
        """The code behind the entry as it is written now."""
        return self.install.artifact if self.target == self.install.target else None

    @property
    def fingerprint(self) -> Fingerprint | None:
        return Fingerprint.of(self.artifact) if self.artifact else None

    @property
    def pinned_version(self) -> str | None:
        package = self.install.package
        is_exact = self.install.pin == "pinned" or self.install.is_pinned_gateway
        if is_exact and package and package.requested:
            return package.requested[:MAX_KEY]
        return None

    @property
    def version(self) -> str | None:
        return (self.fingerprint and self.fingerprint.version) or self.pinned_version
