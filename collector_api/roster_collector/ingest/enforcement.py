"""Take an agent's signed account of what it wrote. It replaces the device's last one."""

import sqlalchemy as sa

from roster_collector.fleet.inventory.devices import update_device
from roster_collector.ingest.enrolment import admitted, check_rate_limits
from roster_collector.ingest.refusals import refusing_bad_input
from roster_collector.rules.rate_limit import RateLimits
from roster_collector.store.database import Database
from roster_collector.store.prepared import Prepared
from roster_collector.store.tables.devices import enforcements
from roster_inventory.codec import parse
from roster_inventory.records.enforcement import ENFORCEMENT_TYPE, Enforcement, EnforcementReceipt
from roster_inventory.records.report import payload_digest
from roster_signing.dsse import Envelope, verified_payload
from roster_signing.keys import PublicKey

_DELETE = Prepared(enforcements.delete().where(enforcements.c.device_id == sa.bindparam("device")))
_INSERT = Prepared(enforcements.insert())


def receive_enforcement(database: Database, body: bytes) -> EnforcementReceipt:
    with refusing_bad_input():
        envelope = Envelope.from_json(body)
        with database.read() as tx:
            signer = admitted(tx, envelope.signatures[0].keyid)
        check_rate_limits(RateLimits(signer.spent, tx.now))
        payload = verified_payload(envelope, PublicKey(signer.public_key), ENFORCEMENT_TYPE)
        record = parse(Enforcement, payload)
    with database.ingest() as tx:
        limits = RateLimits(admitted(tx, signer.id, lock=True).spent, tx.now)
        limits.spend("reports")
        update_device(tx, signer.id, spent=limits.stored())
        row = {
            "device_id": signer.id,
            "enforce": record.enforce,
            "revision": record.revision,
            "stops": [vars(stop) for stop in record.stops],
            "received_at": tx.now,
        }
        tx.execute_many(_DELETE, [{"device": signer.id}])
        tx.execute_many(_INSERT, [row])
    return EnforcementReceipt(taken=payload_digest(payload))
