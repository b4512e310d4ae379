"""Take many heartbeats in one transaction, with three round trips for all of them.

Only one that moves nothing but its device's row is taken here, as nearly all do. The rest are
left for `reports.receive`, which alone refuses.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import sqlalchemy as sa

from roster_collector.ingest.refusals import RefusedError, refusing_bad_input
from roster_collector.ingest.reports import follows, heard
from roster_collector.rules.rate_limit import RateLimits
from roster_collector.store.database import Database
from roster_collector.store.prepared import Prepared
from roster_collector.store.tables.core import devices
from roster_inventory.codec import parse
from roster_inventory.records.report import REPORT_TYPE, Receipt, Report, payload_digest
from roster_signing.dsse import Envelope, MalformedEnvelopeError, verified_payload
from roster_signing.keys import PublicKey

# A heartbeat's envelope has about 600.
_SHORT_BYTES = 800

_NAMED = devices.c.id.in_(sa.bindparam("ids", expanding=True))
_KEYS = Prepared(sa.select(devices.c.id, devices.c.public_key).where(_NAMED))
# Waiting for one device while holding another could deadlock, so this waits for none.
_FREE = Prepared(
    sa.select(*devices.c["id", "public_key", "sequence", "position", "spent"])
    .add_columns(*devices.c["status", "digest", "latest_report"])
    .where(_NAMED)
    .with_for_update(skip_locked=True)
)
_UPDATE = Prepared(devices.update().where(devices.c.id == sa.bindparam("device")))


class _Signed(NamedTuple):
    place: int
    key: str
    report: Report
    digest: str


def if_short(body: bytes) -> Envelope | None:
    """The envelope of a body that is short enough to be a heartbeat."""
    with suppress(MalformedEnvelopeError):
        return Envelope.from_json(body) if len(body) <= _SHORT_BYTES else None
    return None


def receive_heartbeats(database: Database, envelopes: Sequence[Envelope]) -> list[Receipt | None]:
    """None for each that was not taken."""
    receipts: list[Receipt | None] = [None] * len(envelopes)
    signed = {each.report.device_id: each for each in _verified(database, envelopes)}
    if not signed:
        return receipts
    with database.ingest() as tx:
        rows: list[dict[str, Any]] = []
        for device in tx.run_over(_FREE, "ids", signed):
            place, key, report, digest = signed[device.id]
            limits = RateLimits(device.spent, tx.now)
            is_next = report.sequence > device.sequence and follows(device, report)
            is_limited = limits.reached() or limits.wait("reports", "bytes")
            if is_next and (device.status, device.public_key) == ("active", key) and not is_limited:
                limits.spend("reports")
                values = heard(device, report, digest, tx.now)
                rows.append(values | {"spent": limits.stored(), "device": device.id})
                receipts[place] = Receipt(sequence=report.sequence, latest=device.latest_report)
        tx.execute_many(_UPDATE, rows)
    return receipts


def _verified(database: Database, envelopes: Sequence[Envelope]) -> Iterator[_Signed]:
    """Nothing is locked or parsed until the device's key is known to have signed it."""
    ids = [envelope.signatures[0].keyid for envelope in envelopes]
    with database.read() as tx:
        keys = dict(tx.run_over(_KEYS, "ids", set(filter(str.isalnum, ids))))
    for place, (device_id, envelope) in enumerate(zip(ids, envelopes, strict=True)):
        if key := keys.get(device_id):
            with suppress(RefusedError), refusing_bad_input():
                payload = verified_payload(envelope, PublicKey(key), REPORT_TYPE)
                report = parse(Report, payload)
                if report.device_id == device_id and not (report.inventory or report.dropped):
                    yield _Signed(place, key, report, payload_digest(payload))
