"""Take one signed batch of calls. A call is known by its hash, so a resend adds nothing."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from roster_collector.admin.operations.retention import DAY, kept_days
from roster_collector.fleet.alerts.events import event, publish
from roster_collector.fleet.inventory.clones import open_called_clones
from roster_collector.fleet.inventory.devices import Device
from roster_collector.fleet.inventory.identities import resolve
from roster_collector.fleet.inventory.installs import remembered
from roster_collector.fleet.inventory.sightings import note_calls
from roster_collector.ingest.enrolment import admitted
from roster_collector.ingest.refusals import RefusedError
from roster_collector.ingest.shares import charge, open_upload
from roster_collector.rules.call_chain import INTACT, Head, join
from roster_collector.rules.rate_limit import RateLimits
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.calls import call_logs, calls
from roster_collector.store.tables.sinks import sinks
from roster_collector.values import brief
from roster_inventory.identity import SCHEME
from roster_inventory.records.calls import CALLS_TYPE, CallBatch, CallReceipt, Link
from roster_inventory.records.policy import VIOLATIONS

MAX_BATCH_BYTES = 8 * 2**20
# Per device. A log's head is never pruned, or its next call would look like a gap.
MAX_USERS = 1000
# A call longer than this counts as several.
_CALL_BYTES = 1000


def receive_calls(database: Database, body: bytes) -> CallReceipt:
    signer, batch, size = open_upload(database, body, "calls", CALLS_TYPE, CallBatch)
    with database.ingest() as tx:
        device = admitted(tx, signer.id, lock=True)
        rows = _store(tx, device, batch)
        note_calls(tx, device.id, rows)
        cost = max(1, len(rows), size // _CALL_BYTES)
        charge(tx, device, RateLimits(device.spent, tx.now), "calls", batch.user, cost)
        open_called_clones(tx, device.id, rows)
        _forward(tx, device, rows)
    return CallReceipt(new=len(rows))


def _store(tx: Transaction, device: Device, batch: CallBatch) -> list[dict[str, Any]]:
    whose = {"device_id": device.id, "user": batch.user}
    this_log = [call_logs.c[name] == value for name, value in whose.items()]
    last = tx.execute(sa.select(call_logs).where(*this_log)).first()
    users = sa.select(sa.func.count()).where(call_logs.c.device_id == device.id)
    if not last and tx.execute(users).scalar_one() >= MAX_USERS:
        raise RefusedError("too-large", f"this device has logs of over {MAX_USERS:,} users")
    head, rows = Head(last.log, last.number, last.hash) if last else None, []
    ids = _server_ids(tx, device, {link.call.server for link in batch.links})
    for link in _unseen(tx, device, batch, head):
        if batch.late and head:
            # The call after it already shows the gap that it left.
            chain, missing = "altered" if link.altered else INTACT, 0
        else:
            chain, missing = join(head, link)
            head = Head(link.log, link.number, link.hash)
        rows.append(
            vars(link.call)
            | whose
            | {
                "also": " ".join(name for name in VIOLATIONS if name in link.call.also),
                "person": device.person,
                "server_id": ids[link.call.server],
                "server": brief(link.call.server, 300),
                "at": min(link.call.at, tx.now),
                "received_at": tx.now,
                "hash": link.hash,
                "chain": chain,
                "missing": missing,
            }
        )
    if rows and head:
        tx.execute_many(calls.insert(), rows)
        tx.execute(call_logs.delete().where(*this_log))
        tx.execute(call_logs.insert(), whose | head._asdict())
    return rows


def _server_ids(tx: Transaction, device: Device, identities: set[str]) -> dict[str, str]:
    """A log outlives an upgrade, so an identity may be of either scheme."""
    ids = resolve(tx, [(identity, scheme) for identity in identities for scheme in (1, SCHEME)])
    has = {row.server_id for row in remembered(tx, device.id)}
    return {name: ids[name, SCHEME if ids[name, SCHEME] in has else 1] for name in identities}


def _unseen(tx: Transaction, device: Device, batch: CallBatch, head: Head | None) -> Iterator[Link]:
    hashes = [link.hash for link in batch.links]
    query = sa.select(calls.c.hash).where(calls.c.device_id == device.id, calls.c.hash.in_(hashes))
    known = set(tx.execute(query).scalars())
    days = kept_days(tx).get("calls")
    pruned_before = tx.now - days * DAY if days else 0
    for link in batch.links:
        passed = not batch.late and head and head.log == link.log and link.number <= head.number
        if link.hash not in known and not (passed and link.call.at < pruned_before):
            known.add(link.hash)
            yield link


def _forward(tx: Transaction, device: Device, rows: list[dict[str, Any]]) -> None:
    """Only a SIEM takes calls. Without one, the outbox would hold a second copy for nobody."""
    if rows and tx.execute(sa.select(sinks.c.id).where(sinks.c.kind == "splunk")).first():
        data = {"hostname": device.hostname, "calls": rows}
        publish(tx, event("calls.logged", data, device_id=device.id))
