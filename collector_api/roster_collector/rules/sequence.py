"""Order reports by their signed numbers, and tell a resend from a restore from a clone. Pure."""

from dataclasses import dataclass, field, replace
from typing import Literal

# Heartbeats are not stored, so only this many of the latest can be recognised again.
RECENT = 8
CLONE_CONFLICTS = 3
CLONE_WINDOW_SECONDS = 7 * 86_400

Verdict = Literal["new", "resend", "stale", "conflict"]


@dataclass(frozen=True)
class Position:
    # Payload digests of the latest reports, by sequence number.
    recent: dict[str, str] = field(default_factory=dict)
    conflicts: int = 0
    # Our number at the last conflict. A copy that is alive comes back above it; a replay cannot.
    floor: int = 0

    def accepted(self, sequence: int, digest: str) -> "Position":
        recent = [*self.recent.items(), (str(sequence), digest)]
        return replace(self, recent=dict(recent[-RECENT:]))

    def conflicted(self, sequence: int, last: int, *, earlier_ones_count: bool) -> "Position":
        """One conflict is a laptop restored from a backup. Only fresh ones add up to a clone."""
        if sequence <= self.floor:
            return self
        return replace(self, conflicts=self.conflicts * earlier_ones_count + 1, floor=last)

    @property
    def is_cloned(self) -> bool:
        return self.conflicts >= CLONE_CONFLICTS


def place(last: int, sequence: int, digest: str, known_digest: str | None) -> Verdict:
    """`known_digest` is what we accepted under this number, if we still know."""
    if sequence > last:
        return "new"
    if known_digest is None:
        return "stale"
    return "resend" if known_digest == digest else "conflict"
