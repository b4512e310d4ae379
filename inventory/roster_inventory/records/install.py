"""One config entry, with its secrets withheld."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from roster_inventory.records.code import Artifact, Program
from roster_inventory.records.fields import (
    FEW,
    Count,
    Digest,
    Otherwise,
    Severity,
    Text,
    TextMap,
    Texts,
)
from roster_inventory.records.tools import ToolList

Pin = Literal["pinned", "unpinned", "local", "remote", "unknown"]
Transport = Literal["stdio", "http", "sse", "ws"]


@dataclass(frozen=True, kw_only=True)
class Package:
    # npm, pypi, oci, jsr, nuget, go, git or url
    ecosystem: Text
    name: Text
    requested: Text | None = None
    # Set only when the entry names a registry other than the ecosystem's own.
    registry: Text | None = None


@dataclass(frozen=True, kw_only=True)
class Launch:
    """How an entry starts or reaches its server. Every value here is already redacted."""

    # Keyed, over the unredacted entry less its credentials: the entry drifted if this moved.
    digest: Digest
    command: Text | None = None
    args: Texts = ()
    url: Text | None = None
    cwd: Text | None = None
    # Includes what wrappers set, as in `env NODE_OPTIONS=... npx`.
    env: TextMap = field(default_factory=dict)
    headers: TextMap = field(default_factory=dict)
    # Tool names; "*" is every tool.
    auto_approve: Texts = ()
    # Other fields that change what runs, such as `envFile` and `headersHelper`.
    options: TextMap = field(default_factory=dict)
    # Names of the variables, headers and flags that carry a credential, literal or referenced.
    credentials: Texts = ()
    # The host of every URL in the entry. One named outside a URL, as in DB_HOST, is withheld.
    hosts: Texts = ()
    # Where flags or variables make the launcher download from, if not from its default.
    registry: Text | None = None
    # The same for files such as `.npmrc`, which `digest` leaves out. None if nobody looked.
    configured_registry: Text | None = None


@dataclass(frozen=True, kw_only=True)
class Finding:
    check: Text
    severity: Annotated[Severity, Otherwise("medium")]
    summary: Text


@dataclass(frozen=True, kw_only=True)
class Gap:
    """Something we could not look at, and why. `reason` never quotes a file."""

    path: Text
    reason: Text
    # Nothing is there to read yet, as with a package that is not installed: no blind spot.
    absent: bool = False


@dataclass(frozen=True, kw_only=True)
class Install:
    user: Text
    client: Text
    name: Text
    # user, project, local, profile, plugin, extension, managed, account or process
    scope: Text
    config_path: Text
    project: Text | None = None
    # For a project: whether a client has opened it, or the config merely came with a clone.
    opened: bool | None = None
    enabled: bool = True
    transport: Annotated[Literal[Transport, "unknown"], Otherwise("unknown")] = "stdio"
    url_host: Text | None = None
    pin: Annotated[Pin, Otherwise("unknown")]
    package: Package | None = None
    # The identity that installs share across the fleet; see `roster_inventory.identity`.
    server: Text
    identity_scheme: Count = 1
    # What scheme 1 calls it, if that differs.
    former_server: Text = ""
    # The package specs or program path that the entry asks for. Only an edit to this explains
    # new code.
    target: Text = ""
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
