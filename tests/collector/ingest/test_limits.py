"""One hostile laptop, and everyone at once."""

import asyncio
import threading
from dataclasses import replace

import httpx
import pytest

from roster_collector.admin.review import devices
from roster_collector.admin.review.subjects import find_device
from roster_collector.fleet.inventory import builds
from roster_collector.ingest.refusals import RefusedError
from roster_collector.ingest.reports import receive
from roster_collector.rules.rate_limit import RATES, Rate
from roster_collector.store.tables import core
from roster_collector.web.app import create_app
from roster_collector.web.devices import admission, routes
from roster_collector.web.devices.routes import device_routes
from roster_inventory.records.report import ENROLL_ROUTE, REPORT_ROUTE
from tests.support.fleet import DAY, LEAD, npm, sha


def post_together(fleet, bodies, route=REPORT_ROUTE):
    async def post_all():
        transport = httpx.ASGITransport(create_app(device_routes(fleet.database)))
        async with httpx.AsyncClient(transport=transport, base_url="http://collector") as client:
            return await asyncio.gather(*(client.post(route, content=body) for body in bodies))

    return asyncio.run(post_all())


@pytest.mark.parametrize(("name", "burst"), [("reports", 3), ("bytes", 3000)])
def test_a_chatty_laptop_is_told_when_to_return_and_delays_no_other(
    fleet, monkeypatch, name, burst
):
    monkeypatch.setitem(RATES, name, Rate(burst=burst, per_day=burst))
    loud, ana = fleet.enrol("loud"), fleet.enrol("ana")
    bodies = [loud.sign(loud.inventory(npm("notes", f"1.{n}.0"))) for n in range(9)]
    answers = [post_together(fleet, [body])[0] for body in bodies]
    statuses = [answer.status_code for answer in answers]
    assert statuses == sorted(statuses) and {*statuses} == {200, 429}
    ana.report(npm("notes"))
    refused = statuses.index(429)
    fleet.now += int(answers[refused].headers["Retry-After"]) + 1
    assert post_together(fleet, [bodies[refused]])[0].status_code == 200


def test_forgeries_do_not_use_up_a_laptops_allowance(fleet, monkeypatch):
    monkeypatch.setitem(RATES, "reports", Rate(burst=1, per_day=1))
    ana, forger = fleet.enrol("ana"), fleet.enrol("forger")
    forger.id = ana.id
    answers = post_together(fleet, [forger.sign(forger.inventory()) for _ in range(3)])
    assert {answer.status_code for answer in answers} == {401}
    ana.report()


def test_a_laptop_cannot_invent_servers_without_end(fleet, monkeypatch):
    monkeypatch.setitem(RATES, "servers", Rate(burst=5, per_day=1))
    fleet.enrol("ana").report(npm("notes"))
    loud = fleet.enrol("loud")
    loud.report(*(npm(f"fake-{n}") for n in range(40)), npm("notes"))
    assert len(fleet.servers()) == 6
    assert len(fleet.servers()[0]["devices"]) == 2
    assert "35 entries are past this device's limit" in fleet.alert("coverage-gap")["summary"]
    with fleet.database.write() as tx:
        devices.revoke(tx, LEAD, find_device(tx, "loud"))
    assert len(fleet.alerts()) == 3


def test_a_laptop_cannot_pile_up_builds_for_every_other_to_read(fleet, monkeypatch):
    monkeypatch.setattr(builds, "MAX_BYGONE", 3)
    ana, loud = fleet.enrol("ana"), fleet.enrol("loud")
    ana.report(npm("notes"))
    for n in range(12):
        loud.report(npm("notes", build=str(n)))
    rows = sorted(fleet.rows(core.builds), key=lambda row: row.ordinal)
    assert [row.devices for row in rows] == [1, 0, 0, 0, 1]
    assert rows[0].sha256 == sha("notes", "1.0.0", "")
    assert fleet.alert("fleet-outlier")["devices"] == [loud.id]


def test_a_laptop_pays_for_the_history_that_changing_its_person_writes(fleet, monkeypatch):
    loud, found = fleet.enrol("loud"), [npm(f"server-{n}") for n in range(40)]
    monkeypatch.setitem(RATES, "bytes", Rate(burst=100_000, per_day=1))
    with pytest.raises(RefusedError, match="too much"):
        for n in range(8):
            loud.machine = replace(loud.machine, email=f"person-{n}@example.com")
            loud.report(*found)


def test_a_laptop_cannot_keep_interrupting_nor_silence_another(fleet, monkeypatch):
    monkeypatch.setitem(RATES, "alarms", Rate(burst=2, per_day=1))
    loud, ana = fleet.enrol("loud"), fleet.enrol("ana")
    ana.report(npm("notes"))
    for n in range(8):
        loud.report(npm("own", build=str(n)), npm("notes"))
    loud.report(npm("notes", build="attack"))

    def interruptions():
        news = (row for row in fleet.rows(core.events) if row.severity == "high" and row.server_id)
        return [row.device_id for row in news if row.type in ("alert.opened", "alert.escalated")]

    assert interruptions() == [loud.id] * 2
    assert fleet.alert("device-limit")["reason"] == "alarms"
    assert len(fleet.alerts("rug-pull")) == 2
    ana.report(npm("notes", build="attack"))
    assert ana.id in interruptions()


def test_a_laptop_cannot_close_anothers_alerts(fleet):
    ana, loud = fleet.enrol("same"), fleet.enrol("same")
    ana.report(npm("notes"))
    ana.report(npm("notes", build="attack", env={"NODE_OPTIONS": "x"}))
    before = fleet.kinds()
    for installs in ([npm("notes", pinned=True)], [npm("notes", build="attack")], []):
        loud.report(*installs)
    assert {a["kind"] for a in fleet.alerts() if ana.id in a["devices"]} >= before


def test_enrolment_is_limited_per_token_and_per_address(fleet, monkeypatch):
    monkeypatch.setitem(RATES, "enrolments", Rate(burst=2, per_day=DAY))
    monkeypatch.setitem(RATES, "attempts", Rate(burst=3, per_day=DAY))
    fleet.enrol("ana"), fleet.enrol("bo")
    with pytest.raises(RefusedError, match="too fast"):
        fleet.enrol("cy")
    assert len(fleet.devices()) == 2
    answers = post_together(fleet, [b"{}"] * 5, ENROLL_ROUTE)
    assert sorted(answer.status_code for answer in answers) == [400, 400, 400, 429, 429]


def test_overload_answers_503_and_what_was_acknowledged_is_stored(fleet, monkeypatch):
    monkeypatch.setattr(admission, "MAX_WAITING", 4)
    laptops = [fleet.enrol(f"laptop-{n}") for n in range(30)]
    answers = post_together(fleet, [item.sign(item.inventory(npm("notes"))) for item in laptops])
    taken = [item.id for item, a in zip(laptops, answers, strict=True) if a.status_code == 200]
    assert {answer.status_code for answer in answers} == {200, 503}
    assert all(int(a.headers["Retry-After"]) > 0 for a in answers if a.status_code == 503)
    assert fleet.alert("new")["devices"] == sorted(taken)


def test_a_bad_report_does_not_spoil_those_that_share_its_commit(fleet):
    laptops = [fleet.enrol(f"laptop-{n}") for n in range(6)]
    bodies = [item.sign(item.inventory(npm("notes"))) for item in laptops]
    bodies[3] = laptops[3].sign(None)
    statuses = [answer.status_code for answer in post_together(fleet, [*bodies, b"junk"])]
    assert statuses == [200, 200, 200, 409, 200, 200, 400]
    assert len(fleet.alert("new")["devices"]) == 5


def test_a_failed_transaction_in_a_group_leaves_nothing(fleet):
    with fleet.database.grouped():
        with pytest.raises(ZeroDivisionError), fleet.database.ingest() as tx:
            tx.execute(core.leavers.insert(), {"email": "a@example.com", "left_at": 0})
            raise ZeroDivisionError
        with fleet.database.ingest() as tx:
            tx.execute(core.leavers.insert(), {"email": "b@example.com", "left_at": 0})
    assert [row.email for row in fleet.rows(core.leavers)] == ["b@example.com"]


def test_concurrent_reports_make_one_alert(fleet):
    laptops = [fleet.enrol(f"laptop-{n}") for n in range(8)]
    start, names = threading.Barrier(len(laptops)), ["a", "b", "c", "d"]

    def report(laptop, order):
        body = laptop.sign(laptop.inventory(*map(npm, order)))
        start.wait()
        receive(fleet.database, body)

    orders = (names[n % 4 :] + names[: n % 4] for n in range(8))
    threads = [
        threading.Thread(target=report, args=pair) for pair in zip(laptops, orders, strict=True)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [len(alert["devices"]) for alert in fleet.alerts("new")] == [8] * 4
    assert {row.devices for row in fleet.rows(core.servers)} == {8}


@pytest.mark.parametrize("fleet", ["postgres"], indirect=True)
def test_a_connection_lost_amid_a_group_asks_for_a_resend(fleet, monkeypatch):
    laptops = [fleet.enrol(f"laptop-{n}") for n in range(24)]
    bodies = [item.sign(item.inventory(npm("notes"))) for item in laptops]

    def cut_once(database, body, gzipped):
        if body == bodies[5]:
            with database.read() as tx:
                victim = tx.connection.connection.driver_connection.info.backend_pid
            with database.engine.connect() as other:
                other.exec_driver_sql(f"SELECT pg_terminate_backend({victim}, 5000)")
        return receive(database, body, gzipped)

    with monkeypatch.context() as patch:
        patch.setattr(routes, "receive", cut_once)
        assert {answer.status_code for answer in post_together(fleet, bodies)} == {200, 503}
    assert {answer.status_code for answer in post_together(fleet, bodies)} == {200}
    assert len(fleet.alert("new")["devices"]) == len(laptops)
