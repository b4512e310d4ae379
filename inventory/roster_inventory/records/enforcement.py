"""What an agent made of the policy: what it wrote for each client, and what that stops.

It travels apart from reports, since a new policy must not cost every laptop a whole inventory.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

from roster_inventory.records.fields import (
    FEW,
    Count,
    Digest,
    Given,
    Identity,
    Name,
    Otherwise,
    Place,
    Prose,
    Version,
    Word,
)

ENFORCEMENT_ROUTE = "/v1/enforcement"
ENFORCEMENT_TYPE = "application/vnd.mcp-roster.enforcement.v1+json"
MAX_ENFORCEMENT_BYTES = 2**20

Obstacle = Literal[
    "enforce-off",
    "no-means",
    "overridden",
    "user-disabled",
    "write-failed",
    "unreadable",
    "ambiguous",
    "unknown",
]
OBSTACLES: dict[Obstacle, str] = {
    "enforce-off": "`enforce` is off",
    "no-means": "the client has no means to stop a server",
    "overridden": "the company's own settings for the client override ours",
    "user-disabled": "the user's settings switch the hook off",
    "write-failed": "the client's managed settings could not be written",
    "unreadable": "not every user can read the client's managed settings",
    "ambiguous": "no deny rule fits it alone without showing a secret",
    "unknown": "the agent gave a reason that this release does not know",
}
_Obstacle = Annotated[Obstacle, Otherwise("unknown")]


@dataclass(frozen=True, kw_only=True)
class Means:
    """One client's deny list or hook."""

    client: Word
    # list or hook
    kind: Word
    path: Place
    # None if it is in place and nothing is known to override it.
    obstacle: _Obstacle | None = None
    detail: Prose = ""


@dataclass(frozen=True, kw_only=True)
class Stop:
    """A blocked install, named as in the inventory."""

    user: Given
    client: Word
    name: Name
    config_path: Place
    project: Place | None = None
    server: Identity
    # list, hook or wrapper. With none, it still runs, and `obstacle` says why.
    by: Annotated[tuple[Word, ...], FEW] = ()
    # Whether each running copy of the client is known to have the hook. None if none was seen.
    is_hook_loaded: bool | None = None
    obstacle: _Obstacle | None = None
    detail: Prose = ""


@dataclass(frozen=True, kw_only=True)
class Enforcement:
    """Replaces the device's last one. With `enforce` off, it has no means and no stops."""

    enforce: bool = False
    # The policy that was applied. Empty and zero if the agent holds none.
    policy_digest: Version = ""
    revision: Count = 0
    issued_at: Count = 0
    means: Annotated[tuple[Means, ...], FEW] = ()
    stops: Annotated[tuple[Stop, ...], FEW] = ()


@dataclass(frozen=True, kw_only=True)
class EnforcementReceipt:
    # The record's payload digest, so that a proxy's answer cannot pass for this.
    taken: Digest
