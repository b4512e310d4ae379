"""How far delivery has come. The protocol can rebuild all of it, so a damaged file starts anew."""

from dataclasses import dataclass, field
from typing import ClassVar, Self

from roster_agent.host.state.folder import StateFolder
from roster_agent.host.state.storage import DamagedFileError, load, save_even_if_full


class Rebuildable:
    FILE: ClassVar[str]

    @classmethod
    def load(cls, state: StateFolder) -> Self:
        try:
            return load(state.file(cls.FILE), cls) or cls()
        except DamagedFileError:
            return cls()

    def save(self, state: StateFolder) -> None:
        save_even_if_full(state.file(self.FILE), self)


@dataclass(kw_only=True)
class Checkpoint(Rebuildable):
    """Written only under the delivery lock. A position is a place in the spool."""

    FILE = "ledger.json"

    # The highest sequence number used, and the position that it was given to, if any.
    sequence: int = 0
    numbered: int | None = None
    # What the collector last said that it holds: a number, and its last full report's digest.
    acknowledged: int = 0
    latest: str | None = None
    # The last position that was delivered or set aside.
    settled: int = 0
    # The last that was delivered; None if that was forgotten, when no gap can be counted.
    delivered: int | None = None
    delivered_digest: str | None = None
    delivered_at: int | None = None
    # Reports that never arrived, whatever the cause, and those of them that the collector refused.
    dropped: int = 0
    refused: int = 0
    revoked_by: str | None = None
    # How often the oldest waiting report has failed in a way that it may be the cause of.
    chokes: int = 0


@dataclass(kw_only=True)
class Journal(Rebuildable):
    """Which position each recent full report came from, oldest first, by its number."""

    FILE = "journal.json"

    in_turn: dict[str, int] = field(default_factory=dict)
    late: dict[str, int] = field(default_factory=dict)


@dataclass(kw_only=True)
class Attempt(Rebuildable):
    """How the last try at delivery ended."""

    FILE = "attempt.json"

    error: str | None = None
    retry_at: int | None = None
