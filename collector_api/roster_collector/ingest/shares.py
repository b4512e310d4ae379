"""Charge a batch of calls or a reading to the user whose it is."""

from typing import Protocol, TypeVar

from roster_collector.fleet.inventory.devices import Device, settle_limits, update_device
from roster_collector.ingest.enrolment import admitted
from roster_collector.ingest.refusals import RefusedError, refusing_bad_input
from roster_collector.rules.rate_limit import RateLimits
from roster_collector.store.database import Database, Transaction
from roster_inventory.codec import parse
from roster_signing.dsse import Envelope, verified_payload
from roster_signing.keys import PublicKey


class _OfUser(Protocol):
    @property
    def user(self) -> str: ...


_Upload = TypeVar("_Upload", bound=_OfUser)


def open_upload(
    database: Database, body: bytes, name: str, payload_type: str, record: type[_Upload]
) -> tuple[Device, _Upload, int]:
    """The signer, record and size of an upload that is within its share, with no write lock."""
    with refusing_bad_input():
        envelope = Envelope.from_json(body)
        with database.read() as tx:
            signer = admitted(tx, envelope.signatures[0].keyid)
        check_share(known := RateLimits(signer.spent, tx.now), name)
        payload = verified_payload(envelope, PublicKey(signer.public_key), payload_type)
        upload = parse(record, payload)
        check_share(known, name, upload.user)
    return signer, upload, len(payload)


def check_share(limits: RateLimits, name: str, user: str | None = None) -> None:
    """With no user, it checks the device's ceiling, which needs nothing parsed."""
    if wait := limits.wait(name, user=user):
        who = "device" if user is None else "account"
        raise RefusedError("rate-limited", f"this {who} sends too many {name}", retry_after=wait)


def charge(
    tx: Transaction, device: Device, limits: RateLimits, name: str, user: str, amount: int
) -> None:
    limits.spend(name, amount, user)
    # Noted now, since a refusal stores nothing.
    if limits.left(name, user) < 1:
        limits.reach(name, user)
    settle_limits(tx, device, limits)
    update_device(tx, device.id, spent=limits.stored())
