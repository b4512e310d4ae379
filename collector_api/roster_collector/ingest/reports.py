"""Take one signed report. The caller acknowledges only after this has returned."""

import gzip
from typing import Any

import sqlalchemy as sa

from roster_collector.fleet.inventory.devices import (
    Device,
    set_person,
    settle_device,
    settle_limits,
    update_device,
)
from roster_collector.fleet.inventory.grants import apply_grants
from roster_collector.fleet.inventory.intake import apply_inventory
from roster_collector.fleet.inventory.judging import PER_REPORT, CachingJudge
from roster_collector.fleet.inventory.managed_devices import match_device
from roster_collector.ingest.enrolment import admitted, check_rate_limits, machine_columns
from roster_collector.ingest.refusals import RefusedError, refusing_bad_input
from roster_collector.rules.devices import blind_spots, cloned, coverage_gap, limits_reached
from roster_collector.rules.rate_limit import RateLimits
from roster_collector.rules.sequence import Position, place
from roster_collector.store.database import Database, Transaction
from roster_collector.store.prepared import Prepared
from roster_collector.store.tables.core import installs, reports
from roster_inventory.codec import parse
from roster_inventory.identity import server_id
from roster_inventory.records.report import REPORT_TYPE, Inventory, Receipt, Report, payload_digest
from roster_signing.dsse import Envelope, verified_payload
from roster_signing.keys import PublicKey

_INSERT = Prepared(reports.insert())
_SPAN_BYTES = 1000
_RESYNC = {
    "stale": "the collector is past this sequence number",
    "conflict": "another report has this sequence number",
    "new": "the collector does not hold what this report follows on from",
}


def receive(database: Database, body: bytes, gzipped: bytes | None = None) -> Receipt:
    """`gzipped` is the body as it arrived, which saves compressing it again."""
    with refusing_bad_input():
        envelope = Envelope.from_json(body)
        # 1. The key id only says which key to try.
        with database.read() as looked:
            signer = admitted(looked, envelope.signatures[0].keyid)
        check_rate_limits(RateLimits(signer.spent, looked.now))
        # 2. Nothing is parsed until that key is known to have signed it.
        payload = verified_payload(envelope, PublicKey(signer.public_key), REPORT_TYPE)
        report = parse(Report, payload)
    # 3. A device speaks for itself alone.
    if report.device_id != signer.id:
        raise RefusedError("bad-signature", "the report names another device than its signer")
    digest = payload_digest(payload)
    stored = (gzipped or gzip.compress(body, compresslevel=1)) if report.inventory else b""

    # 4. Order is by sequence number, under the device's lock.
    with database.ingest() as tx:
        device = signer if tx is looked else admitted(tx, signer.id, lock=True)
        position = Position(**device.position)
        verdict = place(device.sequence, report.sequence, digest, _known(tx, device, report))
        if verdict == "resend":
            return Receipt(sequence=device.sequence, latest=device.latest_report)
        if verdict == "new" and follows(device, report):
            _accept(tx, device, report, digest, stored)
            latest = digest if report.inventory else device.latest_report
            return Receipt(sequence=report.sequence, latest=latest)
        if verdict == "conflict":
            _note_conflict(tx, device, position, report.sequence)
    raise RefusedError("resync", _RESYNC[verdict], device.sequence, device.latest_report)


def follows(device: Device, report: Report) -> bool:
    """After a restore it does not, and what was forgotten must come first."""
    return (
        report.acknowledged <= device.sequence
        and report.previous in (None, device.latest_report)
        and (report.inventory is not None or report.digest == device.digest)
    )


def heard(device: Device, report: Report, digest: str, now: int) -> dict[str, Any]:
    """The device's columns that every accepted report moves."""
    return {
        "sequence": report.sequence,
        "position": vars(Position(**device.position).accepted(report.sequence, digest)),
        "last_seen": now,
        "observed_at": now,
    }


def _known(tx: Transaction, device: Device, report: Report) -> str | None:
    if report.sequence > device.sequence:
        return None
    query = sa.select(reports.c.payload_digest).where(
        reports.c.device_id == device.id, reports.c.sequence == report.sequence
    )
    recent = Position(**device.position).recent
    return recent.get(str(report.sequence)) or tx.execute(query).scalar()


def _accept(tx: Transaction, device: Device, report: Report, digest: str, stored: bytes) -> None:
    limits = RateLimits(device.spent, tx.now)
    limits.spend("reports")
    limits.spend("bytes", len(stored))
    lapsed, values = limits.lapse(), heard(device, report, digest, tx.now)
    if report.dropped:
        values["dropped"] = min(device.dropped + report.dropped, 2**53)
    if report.inventory:
        row = {"device_id": device.id, "sequence": report.sequence, "payload_digest": digest}
        tx.run(_INSERT, received_at=tx.now, envelope=stored, **row)
        # A spooled report is older than its arrival, but no clock may rewrite earlier history.
        observed_at = min(tx.now, max(report.created_at, device.observed_at))
        values |= _apply(tx, device, report.inventory, observed_at, limits)
        values |= {"digest": report.digest, "observed_at": observed_at}
        values |= {"latest_report": digest, "reports_held": device.reports_held + 1}
    elif lapsed:
        # What was left out may have room now, so the next heartbeat is asked for a full report.
        values["digest"] = None
    settle_limits(tx, device, limits)
    if device.status != "active":
        values["status"] = "active"
        settle_device(tx, device.id, "device-silent", ())
    update_device(tx, device.id, spent=limits.stored(), **values)
    if "hostname" in values or "serial" in values:
        match_device(tx, device.id)


def _apply(
    tx: Transaction, device: Device, inventory: Inventory, at: int, limits: RateLimits
) -> dict[str, Any]:
    """Apply the inventory, and return the device's columns that it changes."""
    said, judge = machine_columns(inventory.machine), CachingJudge(PER_REPORT)
    # Offboarding often strips the profile that names the person. That is no new owner.
    said["reported_person"] = said["reported_person"] or device.reported_person
    if said["reported_person"] != device.reported_person:
        # This reassesses every install, and locks must be taken all at once.
        query = sa.select(installs.c.server_id).where(installs.c.device_id == device.id)
        reported = (server_id(install.server) for install in inventory.installs)
        stored = tx.execute(query).scalars().all()
        tx.lock_servers([*stored, *reported])
        # A new person begins a new span of history for each install.
        limits.spend("bytes", _SPAN_BYTES * len(stored))
        set_person(
            tx,
            device,
            assigned=device.assigned_person,
            reported=said["reported_person"],
            judge=judge,
            at=at,
        )
        device = admitted(tx, device.id)
    left_out = apply_inventory(tx, device, inventory, at, limits, judge)
    apply_grants(tx, device, inventory, limits)
    for name, user in sorted(limits_reached(inventory)):
        limits.reach(name, user)
    said["gaps"] = blind_spots(inventory, left_out)
    if said["gaps"] != device.gaps:
        found = [coverage_gap(said["hostname"], *gap) for gap in said["gaps"]]
        settle_device(tx, device.id, "coverage-gap", found)
    return {name: value for name, value in said.items() if value != getattr(device, name)}


def _note_conflict(tx: Transaction, device: Device, position: Position, sequence: int) -> None:
    recent = device.conflict_at is not None
    after = position.conflicted(sequence, device.sequence, earlier_ones_count=recent)
    if after != position:
        update_device(tx, device.id, position=vars(after), conflict_at=tx.now)
        if after.is_cloned:
            settle_device(tx, device.id, "device-cloned", [cloned(device.hostname)])
