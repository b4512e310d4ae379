"""Identical collector processes on one database."""

import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import httpx
import pytest
import sqlalchemy as sa

from roster_collector.admin.access.sessions import sign_in_link
from roster_collector.fleet.jobs.timers import run_timers
from roster_collector.integrations.sinks.sinks import add_sink, sink_documents
from roster_collector.store import migrations
from roster_collector.store.database import Database
from roster_collector.store.secrets import collector_key
from roster_collector.store.tables.core import alerts, decisions, events
from roster_inventory.records.report import REPORT_ROUTE
from tests.support.fleet import DAY, LEAD, Fleet, npm
from tests.support.processes import Collector
from tests.support.programs import eventually
from tests.support.receivers import Receiver

URL = "http://localhost:8470"


def start_together(urls, barrier, keys):
    try:
        for url in urls:
            barrier.wait()
            with closing(Database(url)) as database:
                keys.put((url, collector_key(database).public.hex))
    except BaseException:
        barrier.abort()
        raise


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_simultaneous_starts_migrate_once_and_share_one_key(kind, tmp_path, postgres):
    files = [f"sqlite:///{tmp_path}/{number}.db" for number in range(6)]
    urls = files if kind == "sqlite" else [postgres.create()]
    # Forked, so that no import comes between the start and the race.
    fork = multiprocessing.get_context("fork")
    barrier, keys = fork.Barrier(3), fork.SimpleQueue()
    starts = [fork.Process(target=start_together, args=(urls, barrier, keys)) for _ in range(3)]
    for process in starts:
        process.start()
    for process in starts:
        process.join()
    assert [process.exitcode for process in starts] == [0, 0, 0]
    assert len({keys.get() for _ in range(3 * len(urls))}) == len(urls)
    with closing(Database(urls[0])) as database, database.read() as tx:
        versions = tx.execute(sa.text("SELECT * FROM alembic_version")).scalars().all()
    assert versions == [migrations.newest()]


def test_a_timer_that_several_replicas_find_due_acts_once(postgres):
    url = postgres.create()
    fleet = Fleet(url)
    fleet.enrol("ana").report(*(npm(f"server-{number}") for number in range(5)))
    for number in range(5):
        fleet.approve(f"server-{number}", days=1)
    replicas = [Database(url, lambda: fleet.now + 8 * DAY) for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(run_timers, replicas))
    assert [row.action for row in fleet.rows(decisions)].count("expire") == 5
    assert [row.held for row in fleet.rows(alerts) if row.kind == "device-silent"] == [1]
    for database in (fleet.database, *replicas):
        database.close()


def test_two_replicas_act_as_one_collector_and_either_can_die(postgres, tmp_path):
    environment = {"MCP_ROSTER_DATABASE_URL": postgres.create()}
    pair = [Collector(tmp_path / name, "--url", URL, environment=environment) for name in "ab"]
    with ExitStack() as stack, ThreadPoolExecutor(8) as pool:
        for replica, _ in zip(pair, pool.map(Collector.start, pair), strict=True):
            stack.callback(replica.stop)
        receiver = stack.enter_context(Receiver())
        client = stack.enter_context(httpx.Client(trust_env=False, timeout=60))
        fleet = Fleet(environment["MCP_ROSTER_DATABASE_URL"], int(time.time()))
        stack.callback(fleet.database.close)
        with fleet.database.write() as tx:
            add_sink(tx, LEAD, "webhook", receiver.url)

        def post(replica, body):
            return client.post(replica.url + REPORT_ROUTE, content=body).status_code

        def told():
            with fleet.database.read() as tx:
                waiting = sink_documents(tx)[0]["waiting"]
            return not waiting and [sent.json["type"] for sent in receiver.accepted]

        laptops = [fleet.enrol(f"laptop-{number}") for number in range(8)]
        for build in ("first", "swapped"):
            found = [npm("notes", build=build), npm("tickets")]
            bodies = [laptop.sign(laptop.inventory(*found)) for laptop in laptops]
            # Each report reaches both replicas at once, as a resend after a timeout can.
            twice = [body for body in bodies for _ in pair]
            assert set(pool.map(post, pair * len(bodies), twice)) == {200}
        assert len(fleet.alert("rug-pull")["devices"]) == len(laptops)
        assert [row.held for row in fleet.rows(alerts) if row.kind == "new"] == [8, 8]
        news = [row.type for row in fleet.rows(events) if row.type.startswith("alert.")]
        assert eventually(told) == news
        assert news.count("alert.opened") == len(fleet.rows(alerts))

        host = {"Host": URL.removeprefix("http://")}
        client.get(sign_in_link(fleet.database, pair[0].url, "cli:lead"), headers=host)
        cookie = {"Cookie": "; ".join(map("=".join, client.cookies.items()))}
        pair[0].process.kill()
        assert client.get(f"{pair[1].url}/account", headers=host | cookie).status_code == 200
        assert post(pair[1], laptops[0].sign(laptops[0].inventory(npm("later")))) == 200
        eventually(lambda: len(receiver.accepted) > len(news))
