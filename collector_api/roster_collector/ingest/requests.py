"""Take one user's signed requests, and say how each stands. Sending one again adds nothing."""

import sqlalchemy as sa

from roster_collector.admin.owners.requests import add_request
from roster_collector.fleet.inventory.devices import update_device
from roster_collector.ingest.enrolment import admitted, check_rate_limits
from roster_collector.ingest.refusals import refusing_bad_input
from roster_collector.rules.rate_limit import RateLimits
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.owners import requests
from roster_inventory.codec import parse
from roster_inventory.records.requests import (
    MAX_REQUESTS,
    REQUESTS_TYPE,
    RequestAnswer,
    RequestBatch,
    RequestReceipt,
)
from roster_signing.dsse import Envelope, verified_payload
from roster_signing.keys import PublicKey

MAX_REQUESTS_BYTES = 2**20


def receive_requests(database: Database, body: bytes) -> RequestReceipt:
    with refusing_bad_input(), database.read() as tx:
        envelope = Envelope.from_json(body)
        signer = admitted(tx, envelope.signatures[0].keyid)
        limits = RateLimits(signer.spent, tx.now)
        check_rate_limits(limits)
        payload = verified_payload(envelope, PublicKey(signer.public_key), REQUESTS_TYPE)
        batch = parse(RequestBatch, payload)
        answers = _answers(tx, signer.id, batch)
        has_room = limits.left("requests") > 0 and _room(tx, signer.id, batch) > 0
    if has_room and any(each.token not in answers for each in batch.requests):
        with database.write() as tx:
            device, known = admitted(tx, signer.id, lock=True), _answers(tx, signer.id, batch)
            limits = RateLimits(device.spent, tx.now)
            new = {each.token: each for each in batch.requests if each.token not in known}
            room = min(limits.left("requests"), _room(tx, device.id, batch))
            for each in list(new.values())[: max(0, room)]:
                limits.spend("requests")
                add_request(tx, each, device.person, device.id, batch.user)
            update_device(tx, device.id, spent=limits.stored())
            answers = _answers(tx, device.id, batch)
    return RequestReceipt(answers=answers)


def _room(tx: Transaction, device_id: str, batch: RequestBatch) -> int:
    theirs = sa.select(sa.func.count()).select_from(requests)
    waiting = theirs.filter_by(device_id=device_id, user=batch.user, state="open")
    return MAX_REQUESTS - int(tx.execute(waiting).scalar_one())


def _answers(tx: Transaction, device_id: str, batch: RequestBatch) -> dict[str, RequestAnswer]:
    query = sa.select(requests).filter_by(device_id=device_id, user=batch.user)
    rows = tx.execute(query.where(requests.c.token.in_([each.token for each in batch.requests])))
    return {r.token: RequestAnswer(state=r.state, note=r.note, line=r.line) for r in rows}
