"""Callers who take more than their share, and databases that fail in the middle of a commit."""

import asyncio
import threading

import httpx
import pytest
import sqlalchemy as sa
from starlette.responses import JSONResponse
from starlette.routing import Route

from roster_collector.ingest.refusals import RefusedError
from roster_collector.store import database as store
from roster_collector.store.tables.core import leavers, reports
from roster_collector.web.app import create_app
from roster_collector.web.devices import admission
from roster_collector.web.devices.routes import device_routes
from roster_inventory.records.report import REPORT_ROUTE
from tests.support.fleet import Fleet, npm

on_sqlite = pytest.mark.parametrize("fleet", ["sqlite"], indirect=True)
on_postgres = pytest.mark.parametrize("fleet", ["postgres"], indirect=True)


def caller(app, address="192.0.2.1"):
    """In this process: the address is only what the app is told."""
    transport = httpx.ASGITransport(app, client=(address, 1))
    return httpx.AsyncClient(transport=transport, base_url="http://collector")


def app_that(fleet, work):
    gate = admission.Admission(fleet.database)

    async def endpoint(request):
        try:
            return JSONResponse(await gate.run(request, work))
        except RefusedError as error:
            return JSONResponse(None, error.status)

    return create_app([Route("/", endpoint, methods=["POST"])])


def sharing_a_commit(fleet, work):
    """The statuses of three requests, whose bodies are 0, 1 and 2."""

    async def play():
        client = caller(app_that(fleet, work))
        # Holding the write lock makes them all wait.
        with fleet.database.write():
            posts = [asyncio.create_task(client.post("/", content=str(n))) for n in range(3)]
            await asyncio.sleep(0.05)
        return [answer.status_code for answer in await asyncio.gather(*posts)]

    return asyncio.run(play())


@on_sqlite
def test_uploads_that_stall_give_way_to_reports(fleet, monkeypatch):
    monkeypatch.setattr(admission, "MAX_BUFFERED_BYTES", 100_000)
    app, ana = create_app(device_routes(fleet.database)), fleet.enrol("ana")

    async def play():
        stalled = asyncio.Event()

        async def all_but_the_end():
            yield bytes(99_999)
            stalled.set()
            await asyncio.Event().wait()

        slow = {"content": all_but_the_end(), "headers": {"Content-Length": "100000"}}
        hog = asyncio.create_task(caller(app).post(REPORT_ROUTE, **slow))
        await stalled.wait()
        body = ana.sign(ana.inventory(npm("notes")))
        assert (await caller(app).post(REPORT_ROUTE, content=body)).status_code == 200
        refused = await hog
        assert refused.status_code == 503 and int(refused.headers["Retry-After"]) > 0

    asyncio.run(play())


@on_sqlite
@pytest.mark.parametrize(("limit", "room"), [("MAX_WAITING", 5), ("MAX_BUFFERED_BYTES", 6 * 4)])
def test_a_flood_from_one_address_neither_shuts_out_nor_holds_up_another(
    fleet, monkeypatch, limit, room
):
    monkeypatch.setattr(admission, limit, room)
    begun, go_on, served = threading.Event(), threading.Event(), []

    def work(body):
        begun.set()
        go_on.wait(60)
        served.append(body)

    async def play():
        app = app_that(fleet, work)
        flood = [asyncio.create_task(caller(app).post("/", content="loud"))]
        await asyncio.to_thread(begun.wait, 60)
        flood += [asyncio.create_task(caller(app).post("/", content="loud")) for _ in range(9)]
        refusals = asyncio.as_completed(flood)
        for _ in range(4):
            await next(refusals)
        ana = asyncio.create_task(caller(app, "192.0.2.2").post("/", content="ana"))
        await next(refusals)
        go_on.set()
        assert (await ana).status_code == 200
        assert sorted([(await one).status_code for one in refusals]) == [200] * 5

    asyncio.run(play())
    assert served.index(b"ana") == 2


@on_sqlite
@pytest.mark.parametrize("place", [1, 2])
def test_nothing_is_acknowledged_from_a_group_that_sqlite_undid(fleet, place):
    def work(body):
        with fleet.database.ingest() as tx:
            tx.execute(leavers.insert(), {"email": body.decode(), "left_at": 0})
            if int(body) == place:
                # As SQLite does when it runs out of memory.
                tx.connection.exec_driver_sql("ROLLBACK")
                raise MemoryError

    statuses = sharing_a_commit(fleet, work)
    assert statuses[place] == 503
    acknowledged = [str(n) for n, status in enumerate(statuses) if status == 200]
    assert [row.email for row in fleet.rows(leavers)] == acknowledged


def test_a_statement_that_fails_asks_its_own_laptop_to_return_and_no_other(fleet):
    def work(body):
        with fleet.database.ingest() as tx:
            tx.execute(leavers.insert(), {"email": body.decode(), "left_at": 0})
            if body == b"1":
                tx.connection.exec_driver_sql("SELECT renamed_by_a_newer_replica FROM devices")

    assert sharing_a_commit(fleet, work) == [200, 503, 200]
    assert [row.email for row in fleet.rows(leavers)] == ["0", "2"]


def test_a_damaged_database_asks_laptops_to_return(tmp_path):
    file = tmp_path / "roster.db"
    fleet = Fleet(f"sqlite:///{file}")
    app, ana = create_app(device_routes(fleet.database)), fleet.enrol("ana")
    fleet.database.close()
    file.write_bytes(file.read_bytes()[:4096].ljust(file.stat().st_size, b"\xff"))
    answer = asyncio.run(caller(app).post(REPORT_ROUTE, content=ana.sign(ana.inventory())))
    assert (answer.status_code, answer.headers["Retry-After"]) == (503, "10")


@on_postgres
def test_a_standby_that_is_still_read_only_asks_laptops_to_return(fleet):
    def work(_):
        with fleet.database.ingest() as tx:
            tx.connection.exec_driver_sql("SET TRANSACTION READ ONLY")
            tx.execute(reports.delete())

    assert asyncio.run(caller(app_that(fleet, work)).post("/")).status_code == 503


@on_postgres
def test_a_replica_that_freezes_with_the_lock_loses_it(fleet, monkeypatch):
    ana = fleet.enrol("ana")
    monkeypatch.setattr(store, "ABANDONED_AFTER", "100ms")
    with pytest.raises(sa.exc.DBAPIError), fleet.database.write():
        monkeypatch.setattr(store, "ABANDONED_AFTER", "60s")
        other = threading.Thread(target=ana.report, args=[npm("notes")])
        other.start()
        other.join(60)
    assert len(fleet.rows(reports)) == 1


@on_postgres
def test_a_request_that_is_held_up_does_not_hold_up_the_next(fleet):
    released = threading.Event()

    def work(body):
        return released.wait(60) if body == b"first" else released.set()

    async def play():
        client = caller(app_that(fleet, work))
        return await asyncio.gather(*(client.post("/", content=n) for n in ("first", "second")))

    assert [answer.json() for answer in asyncio.run(play())] == [True, None]
