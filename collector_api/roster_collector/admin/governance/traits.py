"""What a server's enabled installs have in common, summed up."""

from dataclasses import dataclass

from roster_audit.report import ToolRow

# Each list of a survey is cut at this length.
MOST = 500


@dataclass(frozen=True, kw_only=True)
class Traits:
    installs: int = 0
    # How many installs are each of these.
    unpinned: int = 0
    opaque: int = 0
    unsigned: int = 0
    wrapped: int = 0
    capped: int = 0
    enforced: int = 0
    capped_by_policy: int = 0
    # No grant for the server was seen on their laptop.
    without_grant: int = 0
    # Their call log reaches the collector intact, and their code is approved.
    accounted_for: int = 0
    remote: bool = False
    tools: tuple[ToolRow, ...] = ()
    # Those of the installs whose code is approved.
    approved_tools: tuple[ToolRow, ...] = ()
    used_tools: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    credentials: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()
    scopes: tuple[str, ...] = ()
    # Whole homes or disks, engine sockets and privileged containers.
    broad_access: tuple[str, ...] = ()
    # The weakest grant's score; None if no grant was seen.
    grant_level: int | None = None

    @property
    def is_cut(self) -> bool:
        return max(map(len, (self.tools, self.credentials, self.hosts, self.scopes))) >= MOST
