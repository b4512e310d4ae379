"""Check the stored reports again, and the history against them, one device at a time."""

import gzip
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from roster_collector.fleet.inventory.identities import lineage
from roster_collector.fleet.inventory.schemes import links_of
from roster_collector.rules.model import MAX_KEY
from roster_collector.rules.schemes import apart
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.core import device_keys, devices, installs, reports, sightings
from roster_collector.store.tables.devices import rotations
from roster_inventory.codec import parse
from roster_inventory.identity import server_id
from roster_inventory.records.report import (
    NO_REPORT,
    REPORT_TYPE,
    ROTATION_TYPE,
    Inventory,
    Report,
    Rotation,
    payload_digest,
)
from roster_signing.dsse import Envelope, verified_payload
from roster_signing.keys import PublicKey

Row = sa.Row[Any]
_TALLY: dict[str, Any] = {"oldest": sa.func.min, "newest": sa.func.max, "found": sa.func.count}


@dataclass(frozen=True)
class Fault:
    device: str
    # The report's number, if the fault is in one.
    sequence: int | None
    problem: str


@dataclass
class Checked:
    """What was found for one device."""

    device: str
    reports: int = 0
    spans: int = 0
    faults: list[Fault] = field(default_factory=list)

    def fault(self, problem: str, sequence: int | None = None) -> None:
        self.faults.append(Fault(self.device, sequence, problem))


@dataclass(frozen=True)
class _Keyring:
    keys: Sequence[PublicKey]

    def verifies(self, signature: bytes, message: bytes) -> bool:
        return any(key.verifies(signature, message) for key in self.keys)


def device_ids(tx: Transaction) -> list[str]:
    """Every device, and every id that a report is filed under."""
    query = sa.union(sa.select(devices.c.id), sa.select(reports.c.device_id))
    return sorted(tx.execute(query).scalars())


def verify_device(database: Database, device_id: str) -> Checked:
    checked, filed = Checked(device_id), reports.c.device_id == device_id
    with database.read() as tx:
        # In this order, a report that arrives meanwhile is left out of all three or adds no fault.
        its = sa.select(installs.c.id).where(installs.c.device_id == device_id)
        spans = tx.execute(sa.select(sightings).where(sightings.c.install_id.in_(its))).all()
        tally = [
            sa.select(count(reports.c.id)).where(filed).scalar_subquery().label(name)
            for name, count in _TALLY.items()
        ]
        device = tx.execute(sa.select(devices, *tally).where(devices.c.id == device_id)).first()
        if device is None:
            checked.fault("reports are filed under it, but it is not enrolled")
            return checked
        keyring = _keyring(tx, device, checked)
        known_as = {its_id: lineage(tx, its_id) for its_id in {span.server_id for span in spans}}
        signed, vouched_from = _check_reports(tx, device, keyring, checked)
    for span in spans:
        if vouched_from is not None and span.started_at >= vouched_from:
            checked.spans += 1
            ids, whole = known_as[span.server_id], vouched_from == 0
            if not any(_is_signed(span, its_id, signed, whole=whole) for its_id in ids):
                checked.fault(f"no signed report backs span {span.id} of its history")
    return checked


def _check_reports(
    tx: Transaction, device: Row, keyring: _Keyring, checked: Checked
) -> tuple[set[tuple[str | None, ...]], int | None]:
    """Return what they claim, and the time from which they must back all history."""
    its = (reports.c.device_id == device.id, reports.c.id <= (device.newest or 0))
    query = sa.select(reports).where(*its).order_by(reports.c.id)
    signed: set[tuple[str | None, ...]] = set()
    digest, number, predecessor, vouched_from = None, -1, "", None
    for row in tx.execute(query.execution_options(yield_per=20)):
        checked.reports += 1
        if not number < row.sequence <= device.sequence:
            checked.fault("its number is out of order", row.sequence)
        if vouched_from is None:
            # More may have been pruned since the device was read.
            predecessor = device.pruned_report if row.id == device.oldest else ""
            whole = predecessor == NO_REPORT or row.sequence == 1
            vouched_from = 0 if whole else row.received_at + 1
        if report := _signed_report(row, keyring, checked):
            if predecessor and report.previous not in (None, predecessor):
                checked.fault(
                    "the report that it names as its predecessor is missing", row.sequence
                )
            digest = report.digest
            signed.update(_claims(report.inventory))
        number, predecessor = row.sequence, row.payload_digest
    if (missing := device.reports_held - device.found) > 0:
        checked.fault(f"it lacks {missing:,} of the {device.reports_held:,} reports not yet pruned")
    if device.digest not in (None, digest):
        checked.fault("the report of its current inventory is missing or damaged")
    return signed | _renamed(tx, signed), vouched_from


def _keyring(tx: Transaction, device: Row, checked: Checked) -> _Keyring:
    """The key that its id is the fingerprint of, and each that an earlier key handed over to."""
    query = (
        sa.select(device_keys.c.public_key, rotations.c.envelope)
        .outerjoin(rotations, rotations.c.public_key == device_keys.c.public_key)
        .where(device_keys.c.device_id == device.id)
        .order_by(device_keys.c.added_at)
    )
    keys: list[PublicKey] = []
    unproven = list(tx.execute(query))
    # Times may tie or be altered, so the order is only a first guess.
    while row := next((row for row in unproven if _is_next(row, device.id, keys)), None):
        keys.append(PublicKey(row.public_key))
        unproven.remove(row)
    if unproven:
        checked.fault("its keys are damaged, or one was not handed over by the key before it")
    elif keys[-1:] != [PublicKey(device.public_key)]:
        checked.fault("its keys do not end with the one that it has now")
    return _Keyring(keys)


def _is_next(row: Row, device_id: str, keys: list[PublicKey]) -> bool:
    try:
        if not keys:
            return PublicKey(row.public_key).fingerprint == device_id
        payload = verified_payload(Envelope.from_json(row.envelope or b""), keys[-1], ROTATION_TYPE)
        return parse(Rotation, payload) == Rotation(device_id=device_id, public_key=row.public_key)
    except ValueError:
        return False


def _signed_report(row: Row, keyring: _Keyring, checked: Checked) -> Report | None:
    try:
        envelope = Envelope.from_json(gzip.decompress(row.envelope))
        payload = verified_payload(envelope, keyring, REPORT_TYPE)
        report = parse(Report, payload)
    except (OSError, EOFError, zlib.error):
        problem = "its stored bytes are damaged"
    except ValueError as error:
        problem = str(error)
    else:
        filed_as = (row.device_id, row.sequence, row.payload_digest)
        if filed_as == (report.device_id, report.sequence, payload_digest(payload)):
            return report
        problem = "it is not the report that was accepted under this number"
    checked.fault(problem, row.sequence)
    return None


def _claims(inventory: Inventory | None) -> Iterator[tuple[str | None, ...]]:
    for install in inventory.installs if inventory else ():
        place = (server_id(install.server), install.user, install.client)
        code = install.artifact
        yield *place, None
        yield (*place, code.sha256, (code.version or "")[:MAX_KEY]) if code else (*place, "absent")


def _renamed(tx: Transaction, signed: set[tuple[str | None, ...]]) -> set[tuple[str | None, ...]]:
    """History names bytes as their server first knew them, which may be by the other scheme."""
    claims = [claim for claim in signed if len(claim) == 5]
    digests = {claim[3] or "" for claim in claims}
    names = {digest: {apart(digest)} for digest in digests}
    for link in links_of(tx, digests):
        for digest in digests.intersection(link[:2]) if link.carries else ():
            names[digest].update(link[:2])
    return {(*claim[:3], name, claim[4]) for claim in claims for name in names[claim[3] or ""]}


def _is_signed(span: Row, its_id: str, signed: set[tuple[str | None, ...]], *, whole: bool) -> bool:
    place = (its_id, span.user, span.client)
    if span.sha256 is None:
        return (*place, None) in signed
    # Code with no version of its own goes by the one that its entry pins.
    seen = any((*place, span.sha256, version) in signed for version in (span.version, ""))
    # A digest outlives a cleared cache, so the report that gave it may have been pruned.
    return seen or (not whole and (*place, "absent") in signed)
