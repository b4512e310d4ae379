"""What the collector tells the wrappers of a fleet, under its signature."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from roster_inventory.records.fields import Count, Digest, Text, Version

POLICY_ROUTE = "/v1/policy"
MARK_ROUTE = "/v1/policy/mark"
POLICY_REQUEST_TYPE = "application/vnd.mcp-roster.policy-request.v1+json"
POLICY_TYPE = "application/vnd.mcp-roster.policy.v1+json"
MAX_POLICY_BYTES = 32 * 2**20
MAX_RATE = 1_000_000

Mode = Literal["report", "enforce"]

RATE = "rate-limit"
# What an admin can enforce, gravest first, and how each completes "Refused by policy: ...".
VIOLATIONS = {
    "blocked": "this server is blocked",
    "unpinned": "this server is not pinned to an exact version",
    "ownerless": "this server has no owner",
    "unapproved": "this server has no current approval",
    "changed-code": "this server's code is not the code that was approved",
    "unverified-code": "this server's code cannot be read, to compare it with the approval",
    "unapproved-tool": "this tool is outside the server's approval",
    RATE: "this tool is called more often than the cap allows",
}


def enforced_by(mode: str, singly: Iterable[str]) -> tuple[str, ...]:
    chosen = set(VIOLATIONS if mode == "enforce" else singly)
    return tuple(name for name in VIOLATIONS if name in chosen)


@dataclass(frozen=True, kw_only=True)
class PolicyRequest:
    # Whether this agent knows `Policy.enforced`.
    enforces_singly: bool = False
    # The digest of the policy that it holds, if it can take the changes alone.
    holds: Version = ""


@dataclass(frozen=True, kw_only=True)
class ServerRule:
    """What people decided about one server. The defaults describe one that nobody has seen."""

    owned: bool = False
    # A version and a digest. None stands for any.
    blocks: tuple[tuple[Text | None, Digest | None], ...] = ()
    # The same, each with its reason, to show whoever is refused.
    block_reasons: tuple[tuple[Text | None, Digest | None, Text], ...] = ()
    approved_until: Count = 0
    # Approved, and not blocked.
    versions: tuple[Text, ...] = ()
    # Approved code, and that of it which may fail its package's own manifest.
    digests: tuple[Digest, ...] = ()
    named: tuple[Digest, ...] = ()
    # The approved digests of all its dependencies together. None says nothing of them.
    dependencies: tuple[Digest, ...] | None = None
    # Approved definitions by name; none where only a client's cache showed the tool.
    tools: dict[Text, tuple[Digest, ...]] = field(default_factory=dict)
    # Digests of scheme 1 among these whose successors are listed beside them.
    carried: tuple[Digest, ...] = ()
    # Its place in the install list: green, amber or red, and why.
    light: Text = ""
    reasons: tuple[Text, ...] = ()
    # The same for an entry that is pinned to one of `versions`.
    lights: dict[Text, tuple[Text, tuple[Text, ...]]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Policy:
    # Policies are ordered by these two: the collector's clock, then its newest decision.
    issued_at: Count = 0
    revision: Count = 0
    # Names all that follows, and is what a receipt announces.
    digest: Text = ""
    # Changes with each block, lift or choice of what to enforce. Agents poll for it.
    mark: Text = ""
    # If set, `servers` has only what differs from the policy with this digest, but for `removed`.
    base: Text = ""
    removed: tuple[Digest, ...] = ()
    mode: Mode = "report"
    # Violations that are refused although the mode is `report`. So an agent that does not know
    # this field refuses nothing that the admin did not choose.
    enforced: tuple[Text, ...] = ()
    rate: Count | None = None
    contact: Text = ""
    # By server id, so that no laptop learns the addresses and paths on another.
    servers: dict[Digest, ServerRule] = field(default_factory=dict)
    # From the id that an identity gives to its server's, where the two differ.
    aliases: dict[Digest, Digest] = field(default_factory=dict)
