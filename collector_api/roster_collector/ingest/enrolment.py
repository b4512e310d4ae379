"""How a key becomes a device, and how a device changes its key."""

from typing import Any

import sqlalchemy as sa

from roster_collector.admin.access.tokens import hashed, token_state
from roster_collector.fleet.alerts.events import event, publish
from roster_collector.fleet.inventory.devices import (
    Device,
    has_left,
    load_device,
    settle_device,
    update_device,
)
from roster_collector.fleet.inventory.managed_devices import match_device, revoked_twin
from roster_collector.ingest.refusals import RefusedError, refusing_bad_input
from roster_collector.rules.devices import returned
from roster_collector.rules.model import MAX_KEY
from roster_collector.rules.rate_limit import RateLimits
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.core import device_keys, devices, tokens
from roster_collector.store.tables.devices import rotations
from roster_collector.values import as_email
from roster_inventory.codec import parse
from roster_inventory.records.report import (
    ENROLMENT_TYPE,
    ROTATION_TYPE,
    Enrolment,
    Machine,
    Rotation,
    Welcome,
)
from roster_signing.dsse import Envelope, verified_payload
from roster_signing.keys import PublicKey

# Anyone may send an enrolment, so it gets far less room than a report.
MAX_ENROLMENT_BYTES = 64 * 1024
# Keys are kept for good, so a change of key is charged as if it were a large report.
_ROTATION_COST = 2**20


def enrol(database: Database, body: bytes, collector_key: PublicKey) -> Welcome:
    # 1. The enrolment is signed by the key that it names.
    with refusing_bad_input():
        envelope = Envelope.from_json(body)
        enrolment = parse(Enrolment, envelope.payload)
        key = PublicKey(enrolment.public_key)
        verified_payload(envelope, key, ENROLMENT_TYPE)
    # 2. The token is good. A bad one must not cost the write lock.
    with database.read() as tx:
        _check_token(tx, enrolment.token)
    with database.write() as tx:
        token_id = _check_token(tx, enrolment.token)
        # 3. A key enrols once. Asking again changes nothing, and does not undo a revocation.
        device = admitted(tx, _holder(tx, key) or _add_device(tx, enrolment, key, token_id))
        if device.public_key != key.hex:
            raise RefusedError("bad-signature", "this device has since changed to another key")
    return _welcome(device, collector_key)


def rotate(database: Database, body: bytes, collector_key: PublicKey) -> Welcome:
    with refusing_bad_input():
        envelope = Envelope.from_json(body)
        rotation = parse(Rotation, envelope.payload)
        key = PublicKey(rotation.public_key)
        verified_payload(envelope, key, ROTATION_TYPE)
        with database.ingest() as tx:
            device = admitted(tx, rotation.device_id, lock=True)
            # A repeat after a lost answer finds the new key in place, and passes too.
            verified_payload(envelope, PublicKey(device.public_key), ROTATION_TYPE)
            if device.public_key != key.hex:
                limits = RateLimits(device.spent, tx.now)
                check_rate_limits(limits)
                limits.spend("bytes", _ROTATION_COST)
                if _holder(tx, key):
                    raise RefusedError("malformed", "that key has been used; make a new one")
                update_device(tx, device.id, public_key=key.hex, spent=limits.stored())
                _add_key(tx, device.id, key, "device.rotated", device.hostname)
                tx.execute(rotations.insert(), {"public_key": key.hex, "envelope": body})
    return _welcome(device, collector_key)


def _welcome(device: Device, collector_key: PublicKey) -> Welcome:
    return Welcome(
        device_id=device.id,
        collector_key=collector_key.hex,
        sequence=device.sequence,
        latest=device.latest_report,
    )


def admitted(tx: Transaction, device_id: str, *, lock: bool = False) -> Device:
    device = load_device(tx, device_id, lock=lock) if device_id.isalnum() else None
    if device is None:
        raise RefusedError("unknown-device", "this device is not enrolled here; enrol it")
    if device.status == "revoked":
        raise RefusedError("revoked", "this device was revoked; ask the security team")
    return device


def check_rate_limits(limits: RateLimits) -> None:
    if wait := limits.wait("reports", "bytes"):
        raise RefusedError("rate-limited", "this device is sending too much", retry_after=wait)


def _check_token(tx: Transaction, token: str) -> str:
    """Return the id of a token that may enrol a device now."""
    row = tx.execute(sa.select(tokens).where(tokens.c.sha256 == hashed(token))).first()
    state = token_state(row, tx.now) if row else "not known here"
    if row is None or state != "valid":
        raise RefusedError("bad-token", f"the enrolment token is {state}; ask for a new one")
    return str(row.id)


def _note_use(tx: Transaction, token_id: str) -> None:
    token = tx.execute(sa.select(tokens).where(tokens.c.id == token_id)).one()
    limits = RateLimits(token.spent, tx.now)
    if wait := limits.wait("enrolments"):
        raise RefusedError("rate-limited", "this token is enrolling too fast", retry_after=wait)
    limits.spend("enrolments")
    values = {"uses": token.uses + 1, "last_used_at": tx.now, "spent": limits.stored()}
    tx.execute(tokens.update().where(tokens.c.id == token_id), values)


def _holder(tx: Transaction, key: PublicKey) -> str | None:
    query = sa.select(device_keys.c.device_id).where(device_keys.c.public_key == key.hex)
    return tx.execute(query).scalar()


def _add_device(tx: Transaction, enrolment: Enrolment, key: PublicKey, token_id: str) -> str:
    row = machine_columns(enrolment.machine)
    row |= {
        "id": key.fingerprint,
        "public_key": key.hex,
        "token_id": token_id,
        "status": "active",
        "person": row["reported_person"],
        "person_left": has_left(tx, row["reported_person"]),
        "enrolled_at": tx.now,
        "last_seen": tx.now,
        "observed_at": tx.now,
    }
    tx.execute(devices.insert(), row)
    _note_use(tx, token_id)
    match_device(tx, key.fingerprint)
    _add_key(tx, key.fingerprint, key, "device.enrolled", row["hostname"])
    if twin := revoked_twin(tx, row["hostname"], row["serial"]):
        settle_device(tx, key.fingerprint, "device-returned", [returned(row["hostname"], twin)])
    return key.fingerprint


def _add_key(tx: Transaction, device_id: str, key: PublicKey, news: str, hostname: str) -> None:
    row = {"public_key": key.hex, "device_id": device_id, "added_at": tx.now}
    tx.execute(device_keys.insert(), row)
    publish(tx, event(news, {"hostname": hostname}, device_id=device_id))


def machine_columns(machine: Machine) -> dict[str, Any]:
    """What a device says of itself, cut down to what its row holds."""
    return {
        "hostname": machine.hostname[:MAX_KEY],
        "platform": machine.platform[:MAX_KEY],
        "agent_version": machine.agent_version[:MAX_KEY],
        "serial": machine.serial[:MAX_KEY] if machine.serial else None,
        "reported_person": as_email(machine.email or ""),
    }
