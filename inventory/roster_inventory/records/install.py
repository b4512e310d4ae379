"""One config entry, with its secrets withheld."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from roster_inventory.records.code import Artifact, Program
from roster_inventory.records.fields import (
    FEW,
    Count,
    Digest,
    Given,
    Host,
    Identity,
    Name,
    Names,
    Otherwise,
    Place,
    Prose,
    Severity,
    Version,
    Word,
    WordMap,
    Words,
)
from roster_inventory.records.tools import ToolList

Pin = Literal["pinned", "unpinned", "local", "remote", "unknown"]
Transport = Literal["stdio", "http", "sse", "ws"]
# The agent reads these clients' lists of the projects that they have opened.
LISTS_PROJECTS = frozenset(
    {"claude-code", "codex", "gemini-cli", "copilot-cli", "opencode", "zed", "jetbrains"}
    | {"vscode", "cursor", "windsurf", "roo-code", "antigravity"}
)


@dataclass(frozen=True, kw_only=True)
class Package:
    # npm, pypi, oci, jsr, nuget, go, git or url
    ecosystem: Word
    name: Word
    requested: Version | None = None
    # Set only when the entry names a registry other than the ecosystem's own.
    registry: Word | None = None


@dataclass(frozen=True, kw_only=True)
class Launch:
    """How an entry starts or reaches its server. Every value here is already redacted."""

    # Keyed, over the unredacted entry less its credentials: the entry drifted if this moved.
    digest: Digest
    command: Word | None = None
    args: Words = ()
    url: Word | None = None
    cwd: Word | None = None
    # Includes what wrappers set, as in `env NODE_OPTIONS=... npx`.
    env: WordMap = field(default_factory=dict)
    headers: WordMap = field(default_factory=dict)
    # Tool names; "*" is every tool.
    auto_approve: Names = ()
    # Other fields that change what runs, such as `envFile` and `headersHelper`.
    options: WordMap = field(default_factory=dict)
    # Names of the variables, headers and flags that carry a credential, literal or referenced.
    credentials: Words = ()
    # Each literal one's digest, under the laptop's own key. None from an agent that makes none.
    credential_digests: Annotated[dict[Word, Digest], FEW] | None = None
    # The host of every URL in the entry. One named outside a URL, as in DB_HOST, is withheld.
    hosts: Annotated[tuple[Host, ...], FEW] = ()
    # Where flags or variables make the launcher download from, if not from its default.
    registry: Word | None = None
    # The same for files such as `.npmrc`, which `digest` leaves out. None if nobody looked.
    configured_registry: Word | None = None


@dataclass(frozen=True, kw_only=True)
class Finding:
    check: Word
    severity: Annotated[Severity, Otherwise("medium")]
    summary: Prose


@dataclass(frozen=True, kw_only=True)
class Gap:
    """Something we could not look at, and why. `reason` never quotes a file."""

    path: Place
    reason: Prose
    # Nothing is there to read yet, as with a package that is not installed: no blind spot.
    absent: bool = False


@dataclass(frozen=True, kw_only=True)
class Install:
    user: Given
    client: Word
    name: Name
    # user, project, local, profile, plugin, extension, managed, account or process
    scope: Word
    config_path: Place
    project: Place | None = None
    # For a project: whether a client has opened it, or the config merely came with a clone.
    opened: bool | None = None
    enabled: bool = True
    transport: Annotated[Literal[Transport, "unknown"], Otherwise("unknown")] = "stdio"
    url_host: Host | None = None
    pin: Annotated[Pin, Otherwise("unknown")]
    package: Package | None = None
    # For a package that no launcher fetches: what `configured_registry` is for one that is.
    installers_registry: Word = ""
    # The identity that installs share across the fleet; see `roster_inventory.identity`.
    server: Identity
    identity_scheme: Count = 1
    # What scheme 1 calls it, if that differs.
    former_server: Identity = ""
    # The package specs or program path that the entry asks for. Only an edit to this explains
    # new code.
    target: Word = ""
    launch: Launch
    launcher: Program | None = None
    interpreter: Program | None = None
    artifact: Artifact | None = None
    # None when processes could not be seen.
    running: bool | None = None
    # Whether it runs behind `mcp-roster wrap`, and the `--rate` that the entry gives that.
    wrapped: bool = False
    rate: Count | None = None
    # Whether its client puts each call to `mcp-roster hook`.
    hooked: bool = False
    tool_lists: Annotated[tuple[ToolList, ...], FEW] = ()
    findings: Annotated[tuple[Finding, ...], FEW] = ()
    # Why a launcher, artifact or tool list is missing: not installed, over a limit, unreadable.
    gaps: Annotated[tuple[Gap, ...], FEW] = ()

    @property
    def is_pinned_gateway(self) -> bool:
        """Only the server that it looks up floats, and for that no version can be written."""
        return any((each.check, each.severity) == ("unpinned", "low") for each in self.findings)

    @property
    def is_unopened(self) -> bool:
        """It came with a clone, and nothing has started it."""
        # The first agents said so also of a client that keeps no list.
        is_known = self.identity_scheme > 1 or self.client in LISTS_PROJECTS
        return self.opened is False and is_known and not self.running
