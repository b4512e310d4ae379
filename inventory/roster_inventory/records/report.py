"""The signed messages between agent and collector, and the collector's answers."""

import hashlib
from dataclasses import dataclass
from typing import Annotated

from roster_inventory.records.fields import (
    FEW,
    MAX_INSTALLS,
    Count,
    Digest,
    Given,
    Kind,
    Limit,
    Text,
    Word,
)
from roster_inventory.records.grants import Grant
from roster_inventory.records.install import Gap, Install

ENROLL_ROUTE = "/v1/enroll"
REPORT_ROUTE = "/v1/reports"
ROTATE_ROUTE = "/v1/rotate"

ENROLMENT_TYPE = "application/vnd.mcp-roster.enrolment.v1+json"
REPORT_TYPE = "application/vnd.mcp-roster.report.v1+json"
ROTATION_TYPE = "application/vnd.mcp-roster.rotation.v1+json"

# For a request body, before and after decompression.
MAX_BODY_BYTES = 16 * 2**20

PublicKey = Annotated[str, Limit(pattern=r"^[0-9a-f]{64}$"), Kind.DIGEST]
FleetKey = PublicKey
# The predecessor of a device's first report.
NO_REPORT = "0" * 32


def payload_digest(payload: bytes) -> str:
    """The name of a signed message."""
    return hashlib.sha256(payload).hexdigest()[:32]


@dataclass(frozen=True, kw_only=True)
class Machine:
    """What a device says of itself. None of it is identity: a device is its key."""

    hostname: Given
    platform: Word
    agent_version: Word
    serial: Given | None = None
    # The laptop's person, from MDM settings.
    email: Given | None = None


@dataclass(frozen=True, kw_only=True)
class Inventory:
    machine: Machine
    installs: Annotated[tuple[Install, ...], Limit(max_length=MAX_INSTALLS)] = ()
    # Config files not read in full. Installs last seen in one are unknown, not removed.
    problems: Annotated[tuple[Gap, ...], FEW] = ()
    # Folders, homes and subsystems not looked at. The same holds for installs last seen below one.
    gaps: Annotated[tuple[Gap, ...], FEW] = ()
    grants: Annotated[tuple[Grant, ...], FEW] = ()


@dataclass(frozen=True, kw_only=True)
class Report:
    device_id: Digest
    sequence: Count
    # Seconds since the epoch by the device's clock: evidence, never used for order.
    created_at: Count
    # Names the inventory. Without an `inventory`, the report says "unchanged since this digest".
    digest: Digest
    inventory: Inventory | None = None
    # How many earlier reports a full spool gave up since the last one that was delivered.
    dropped: Count = 0
    # The `latest` and `sequence` of the collector's last answer. One that holds less was restored.
    previous: Digest | None = None
    acknowledged: Count = 0


@dataclass(frozen=True, kw_only=True)
class Enrolment:
    """Signed by the key that it names, which proves possession."""

    token: Given
    public_key: PublicKey
    machine: Machine


@dataclass(frozen=True, kw_only=True)
class Rotation:
    """Signed by both the device's current key and the new one."""

    device_id: Digest
    public_key: PublicKey


@dataclass(frozen=True, kw_only=True)
class Welcome:
    device_id: Digest
    collector_key: PublicKey
    sequence: Count
    latest: Digest | None = None
    # For digests that must compare across laptops, as in an identity.
    fleet_key: FleetKey | None = None


@dataclass(frozen=True, kw_only=True)
class Receipt:
    """The report is committed. `sequence` is the highest that the collector holds."""

    sequence: Count
    # The payload digest of the last full report that it holds.
    latest: Digest | None = None
    # Names the wrappers' policy, if there is one. An agent that holds another asks for it.
    policy_digest: Text | None = None
    fleet_key: FleetKey | None = None


@dataclass(frozen=True, kw_only=True)
class Refusal:
    """The body of every 4xx and 5xx answer on the device routes.

    400 malformed or garbled, 401 bad-signature, bad-token or unknown-device, 403 revoked,
    409 resync, 411 length-required, 413 too-large, 415 unsupported, 429 rate-limited,
    503 unavailable.
    """

    error: Text
    reason: Text
    # With `resync`: number the next report above this, and make it a full one.
    sequence: Count | None = None
    latest: Digest | None = None
    # The payload digest of what is refused, where the agent would act on that for good.
    refused: Digest | None = None
