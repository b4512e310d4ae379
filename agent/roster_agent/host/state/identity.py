"""Who this device is: its keys, and the collector that knows them."""

from dataclasses import dataclass, field

from roster_agent.host.settings.keys import Settings
from roster_agent.host.state.folder import StateFolder
from roster_agent.host.state.storage import load, save


@dataclass(frozen=True, kw_only=True)
class Keyring:
    """Private keys as PEM, in one file, so that a rotation is one atomic step."""

    current: str = field(repr=False)
    made_at: int
    # Offered to the collector, which may or may not have heard.
    next: str | None = field(default=None, repr=False)
    # Newest first. A collector restored from a backup may know only one of these.
    earlier: list[str] = field(default_factory=list, repr=False)

    @classmethod
    def load(cls, state: StateFolder) -> "Keyring | None":
        return load(state.file("keys.json"), cls)

    def save(self, state: StateFolder) -> None:
        save(state.file("keys.json"), self)


@dataclass(frozen=True, kw_only=True)
class Membership:
    device_id: str
    collector: str
    collector_key: str
    ca_file: str | None = None
    # The settings at enrolment, to tell when an admin has changed them. Never the token itself.
    settings_collector: str | None = None
    token_digest: str = ""

    @classmethod
    def load(cls, state: StateFolder) -> "Membership | None":
        return load(state.file("enrolment.json"), cls)

    def save(self, state: StateFolder) -> None:
        save(state.file("enrolment.json"), self)


def collector_address(membership: Membership | None, settings: Settings) -> str | None:
    """The later decision wins: an `enroll` command, or a change to the settings."""
    if membership and settings.collector in (None, membership.settings_collector):
        return membership.collector
    return settings.collector
