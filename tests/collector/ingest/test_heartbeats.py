"""Heartbeats that come together share a transaction, and each fares as it would have alone."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from roster_collector.admin.review import devices
from roster_collector.admin.review.subjects import find_device
from roster_collector.fleet.inventory.devices import load_device, update_device
from roster_collector.ingest.heartbeats import if_short, receive_heartbeats
from roster_collector.store.pipeline import Pipeline
from roster_collector.store.tables import core
from roster_collector.web.app import create_app
from roster_collector.web.devices.routes import device_routes
from roster_inventory.records.report import REPORT_ROUTE
from roster_signing import dsse
from roster_signing.keys import SigningKey
from tests.support.fleet import LEAD, npm
from tests.support.readings import reading

on_postgres = pytest.mark.parametrize("fleet", ["postgres"], indirect=True)
NOTES = npm("notes")


def reporting(fleet, count):
    laptops = [fleet.enrol(f"laptop-{n}") for n in range(count)]
    for laptop in laptops:
        laptop.report(NOTES)
    return laptops


def together(fleet, *bodies):
    """The sequence number in each one's receipt, if it was taken."""
    with fleet.database.grouped():
        receipts = receive_heartbeats(fleet.database, [if_short(body) for body in bodies])
    return [receipt and receipt.sequence for receipt in receipts]


def revoke(fleet, laptop):
    with fleet.database.write() as tx:
        devices.revoke(tx, LEAD, find_device(tx, laptop.id))


def test_each_of_a_crowd_gets_its_own_answer(fleet):
    plain, twice, forged, gone, lost, hasty, emptied, silent = reporting(fleet, 8)
    revoke(fleet, gone)
    fleet.block("notes")
    forged.key = SigningKey.generate()
    with fleet.database.write() as tx:
        update_device(tx, hasty.id, spent={"reports": 3000, "at": tx.now})
        update_device(tx, silent.id, status="silent")
    bodies = [each.sign(None) for each in (plain, twice, silent, forged, gone, hasty)]
    bodies += [bodies[1], lost.sign(None, digest="0" * 64), emptied.sign(emptied.inventory())]
    bodies += [plain.sign(None, device_id=lost.id)]

    async def play():
        transport = httpx.ASGITransport(create_app(device_routes(fleet.database)))
        client = httpx.AsyncClient(transport=transport, base_url="http://collector")
        return await asyncio.gather(*(client.post(REPORT_ROUTE, content=body) for body in bodies))

    answers = asyncio.run(play())
    statuses = [answer.status_code for answer in answers]
    assert statuses == [200, 200, 200, 401, 403, 429, 200, 409, 200, 401]
    receipts = [answer.json() for answer in answers if answer.is_success]
    assert all(r["sequence"] == 2 and r["policy_digest"] and r["fleet_key"] for r in receipts)
    moved = {
        row.id for row in fleet.rows(core.devices) if (row.sequence, row.status) == (2, "active")
    }
    assert moved == {plain.id, twice.id, silent.id, emptied.id}


def test_one_that_is_overtaken_undoes_nothing(fleet, monkeypatch):
    laptops = reader, changer, gone, rekeyed = reporting(fleet, 4)
    bodies = [laptop.sign(None) for laptop in laptops]

    def overtake(*arguments):
        monkeypatch.undo()
        reader.read(reading(NOTES))
        changer.report(npm("mail"))
        revoke(fleet, gone)
        with fleet.database.write() as tx:
            update_device(tx, rekeyed.id, public_key=SigningKey.generate().public.hex)
        return dsse.verified_payload(*arguments)

    monkeypatch.setattr("roster_collector.ingest.heartbeats.verified_payload", overtake)
    assert together(fleet, *bodies) == [2, None, None, None]
    with fleet.database.read() as tx:
        assert load_device(tx, reader.id).spent["facts"] > 0


@on_postgres
def test_they_wait_for_no_device_that_another_replica_holds(fleet):
    held, free = reporting(fleet, 2)
    with ThreadPoolExecutor(1) as pool, fleet.database.ingest() as tx:
        load_device(tx, held.id, lock=True)
        taken = pool.submit(together, fleet, held.sign(None), free.sign(None))
        assert taken.result(60) == [None, 2]


@on_postgres
def test_any_number_take_three_round_trips_and_one_for_the_disk(fleet, monkeypatch):
    longest = {"previous": None, "acknowledged": 1, "created_at": 2**53}
    bodies, trips, results = [], [], Pipeline._results
    for laptop in reporting(fleet, 5):
        with fleet.database.read() as tx:
            longest["previous"] = load_device(tx, laptop.id).latest_report
        bodies.append(laptop.sign(None, **longest))
    monkeypatch.setattr(Pipeline, "_results", lambda self: trips.append(1) or results(self))
    assert together(fleet, *bodies) == [2] * 5
    assert len(trips) == 4
