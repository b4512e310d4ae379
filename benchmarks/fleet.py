"""What a collector costs at 5,000 and 50,000 laptops, beside a loop that only verifies and parses.

    python -m benchmarks.fleet [--devices 5000 50000] [--postgres] [--lean] [--keep DIR]

Everything that is measured is signed, gzipped and sent to real `serve` processes, on a connection
of its own. Exits 1 if a target is not met.
"""

import argparse
import asyncio
import gc
import gzip
import itertools
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from benchmarks.laptops import Sender
from benchmarks.population import SERVERS, Entry, label
from benchmarks.seeding import Replicated, Sqlite, seeded
from roster_collector.store.tables.devices import unassessed
from roster_collector.store.tables.grants import listed_devices
from roster_collector.store.tables.servers import surveys
from roster_inventory.codec import parse
from roster_inventory.records.reading import FACTS_ROUTE, FACTS_TYPE, Reading
from roster_inventory.records.report import REPORT_ROUTE, REPORT_TYPE, Report
from roster_signing import dsse
from tests.support.fleet import Fleet
from tests.support.postgres import Postgres
from tests.support.processes import Collector

CLIENTS = 50
WARM_UPS, ROUNDS, CHANGES, BEATS = 2, 5, 200, 2000
ROLLOUT = 500
PAGE_VIEWS = 20
PEOPLE, LEAVER_EVERY = 100_000, 100
# A laptop's reports during the import come this far apart.
PACE_SECONDS = 0.1
_RECORDS = {REPORT_ROUTE: (Report, REPORT_TYPE), FACTS_ROUTE: (Reading, FACTS_TYPE)}


class Company:
    def __init__(self, fleet, size, collectors, *, lean=False, postgres=None):
        self.fleet, self.size, self.collectors = fleet, size, collectors
        self.lean, self.postgres = lean, postgres
        self.chance, self._met = random.Random(1), {}

    def laptop(self, number):
        if number not in self._met:
            self._met[number] = Sender(self.fleet, number, lean=self.lean).resume()
        return self._met[number]

    def some(self, count):
        self.fleet.now = int(time.time())
        numbers = self.chance.sample(range(self.size), min(count, self.size))
        return [self.laptop(number) for number in numbers]

    def cpu(self):
        """The seconds so far of the collectors, and of PostgreSQL."""
        ours = [psutil.Process(item.process.pid) for item in self.collectors]
        server = self.postgres and psutil.Process(self.postgres.pid)
        return _seconds(ours), _seconds([server, *server.children()] if server else [])

    def send(self, route, sent):
        """Return the CPU that it took, with the checks that it left to the background."""
        before, statuses = self.cpu(), Counter()
        work = zip(sent, itertools.cycle(self.collectors))

        async def client():
            for (_, body), collector in work:
                statuses[await post(collector.port, route, body)] += 1

        async def clients():
            await asyncio.gather(*(client() for _ in range(CLIENTS)))

        asyncio.run(clients())
        assert statuses == Counter({200: len(sent)}), statuses
        while self.fleet.rows(unassessed):
            time.sleep(0.2)
        return [now - then for now, then in zip(self.cpu(), before, strict=True)]


def _seconds(processes):
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


async def post(port, route, body):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    head = f"POST {route} HTTP/1.1\r\nHost: collector\r\nConnection: close\r\n"
    writer.write(f"{head}Content-Encoding: gzip\r\nContent-Length: {len(body)}\r\n\r\n".encode())
    writer.write(body)
    answer = await reader.read()
    writer.close()
    return int(answer[9:12])


def bare_loop(route, sent):
    """Without garbage collection, which `serve` all but avoids and which here walks the fleet."""
    (record, kind), start = _RECORDS[route], time.process_time()
    gc.disable()
    try:
        for laptop, body in sent:
            envelope = dsse.Envelope.from_json(gzip.decompress(body))
            parse(record, dsse.verified_payload(envelope, laptop.key.public, kind))
        return time.process_time() - start
    finally:
        gc.enable()


def one_round(company):
    """CPU milliseconds for each laptop that changed, or for each heartbeat."""
    chosen = company.some(CHANGES)
    for laptop in chosen:
        laptop.change(company.chance)
    reports = [(laptop, laptop.full_report()) for laptop in chosen]
    facts = [(laptop, body) for laptop in chosen for body in laptop.readings()]
    found = {}
    for name, route, sent in (("report", REPORT_ROUTE, reports), ("facts", FACTS_ROUTE, facts)):
        seconds = bare_loop(route, sent), *company.send(route, sent)
        names = f"bare {name}", name, f"database {name}"
        found |= {k: 1000 * v / len(chosen) for k, v in zip(names, seconds, strict=True)}
    beats = [(laptop, laptop.beat()) for laptop in company.some(BEATS)]
    found["beat"], found["database beat"] = (
        1000 * seconds / len(beats) for seconds in company.send(REPORT_ROUTE, beats)
    )
    found["share"] = found["bare report"] / found["report"]
    bare = found["bare report"] + found["bare facts"]
    return found | {"share with facts": bare / (found["report"] + found["facts"])}


def ingest(company):
    """The medians of the rounds, after those in which the fleet's tools are first judged."""
    rounds = [one_round(company) for _ in range(WARM_UPS + ROUNDS)][WARM_UPS:]
    return {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}


def rollout(company):
    """Laptops get one more server, and make one alert. Return reports a CPU second."""
    chosen = company.some(ROLLOUT)
    for laptop in chosen:
        laptop.held[SERVERS] = Entry(SERVERS, "cursor", pinned=False)
    seconds, _ = company.send(REPORT_ROUTE, [(each, each.full_report()) for each in chosen])
    with company.fleet.deciding_on(label(SERVERS)) as (tx, _, server):
        query = "SELECT held FROM alerts WHERE kind = 'new' AND server_id = "
        held = tx.connection.exec_driver_sql(f"{query}'{server.id}'").scalars().all()
    assert held == [len(chosen)], held
    return len(chosen) / seconds


def waits(company, goes_on):
    """Send changed reports one by one, and return how long each waited for its receipt."""
    found, collectors = [], itertools.cycle(company.collectors)
    while goes_on(len(found)):
        (laptop,) = company.some(1)
        laptop.change(company.chance)
        body, began = laptop.full_report(), time.monotonic()
        assert asyncio.run(post(next(collectors).port, REPORT_ROUTE, body)) == 200
        found.append(time.monotonic() - began)
        time.sleep(PACE_SECONDS)
    return found


def during_an_import(company):
    """The waits of reports before and during an import of people, and how long that took.

    It lasts until the background has put every leaver's credentials on the checklist.
    """
    collector = company.collectors[0]
    rows = (
        f"p{n}@example.com,Person {n},{'active' if n % LEAVER_EVERY else 'left'}\n"
        for n in range(PEOPLE)
    )
    sheet = collector.folder / "people.csv"
    sheet.write_text("Email,Name,Status\n" + "".join(rows))
    leavers = len(range(0, min(company.size, PEOPLE), LEAVER_EVERY))

    def goes_on(_):
        return not job.done() or (
            job.result() and len(company.fleet.rows(listed_devices)) < leavers
        )

    before = waits(company, lambda count: count < 100)
    with ThreadPoolExecutor(1) as pool:
        began, job = time.monotonic(), pool.submit(collector.command, "people", "import", sheet)
        during = waits(company, goes_on)
    assert f"{PEOPLE:,} new" in job.result().stdout, job.result().stdout
    return before, during, time.monotonic() - began


def pages(company):
    """The 95th percentile of each console page, in milliseconds."""
    collector = company.collectors[0]
    with company.fleet.deciding_on(label(0)) as (tx, _, server):
        alert = tx.connection.exec_driver_sql("SELECT id FROM alerts ORDER BY held DESC").scalar()
    paths = (
        *("/", "/alerts", f"/alerts/{alert}", "/servers", f"/servers/{server.id}", "/devices"),
        *(
            "/devices?q=laptop-4999",
            f"/devices/{company.laptop(company.size - 1).id}",
            "/people",
            "/decisions",
        ),
        *(f"/history?server={label(0)}", "/calls", "/score", "/install-list", "/grants"),
    )
    found = {}
    with httpx.Client(base_url=collector.url, trust_env=False, timeout=60) as browser:
        browser.get(collector.command("link", "--url", collector.url).stdout.strip())
        for path in paths:
            views = [browser.get(path).raise_for_status().elapsed for _ in range(PAGE_VIEWS)]
            found[path] = sorted(views)[PAGE_VIEWS * 95 // 100 - 1].total_seconds() * 1000
    return found


def approval(company):
    """The seconds to approve the most popular server, and how many laptops have it."""
    with company.fleet.deciding_on(label(0)) as (tx, _, server):
        query = f"SELECT devices FROM servers WHERE id = '{server.id}'"
        laptops = tx.connection.exec_driver_sql(query).scalar()
    began = time.monotonic()
    company.collectors[0].command("approve", server.id, "--reason", "Read the source")
    return time.monotonic() - began, laptops


def peak_mib(collector):
    status = Path(f"/proc/{collector.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def costs(company, found):
    """Yield each figure, and whether it meets its target."""
    spent = f"{found['report']:.2f} ms, bare loop {found['bare report']:.2f}"
    yield f"a changed report: {found['share']:.1%} of bare ({spent})", found["share"] >= 0.25
    if not company.lean:
        share = found["share with facts"]
        spent = f"{found['facts']:.2f} ms more, bare loop {found['bare facts']:.2f}"
        yield f"with its facts: {share:.1%} of bare ({spent})", share >= 0.25
    yield f"{1000 / found['beat']:,.0f} heartbeats a CPU second", found["beat"] <= 1
    if company.postgres:
        spent = (f"{name} {found[f'database {name}']:.2f}" for name in ("report", "facts", "beat"))
        yield f"PostgreSQL's own ms: {', '.join(spent)}", True


def under_load(company):
    yield f"rollout: one `new` alert, {rollout(company):,.0f} reports a CPU second", True
    before, during, seconds = during_an_import(company)
    spans = [
        f"{statistics.median(each):.2f} s, at most {max(each):.2f}" for each in (before, during)
    ]
    told = f"{len(during)} reports waited {spans[1]} (before it: {spans[0]})"
    yield f"importing {PEOPLE:,} people took {seconds:.0f} s; {told}", max(during) < 5
    for path, milliseconds in pages(company).items():
        yield f"{path}: {milliseconds:.0f} ms at p95", milliseconds <= 300
    peak = max(map(peak_mib, company.collectors))
    yield f"peak memory: {peak:.0f} MiB", peak < 200
    seconds, laptops = approval(company)
    yield f"approving a server on {laptops:,} laptops took {seconds:.0f} s", True


@contextmanager
def running(store, size, lean):
    """Collectors on a fresh copy of a fleet."""
    store.make("run", seeded(store, size, lean=lean))
    fleet, postgres = Fleet(store.url("run"), int(time.time())), getattr(store, "server", None)
    # A survey's work goes by the clock, not by reports, and a kept fleet would be due all at once.
    with fleet.database.write() as tx:
        tx.execute(surveys.update(), {"at": tx.now})
    with ExitStack() as stack, closing(fleet.database):
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        collectors = [
            stack.enter_context(Collector(scratch / str(n), environment=store.environment("run")))
            for n in range(2 if postgres else 1)
        ]
        yield Company(fleet, size, collectors, lean=lean, postgres=postgres)


def measure(store, sizes, lean):
    shares = []
    for size in sizes:
        with running(store, size, lean) as company:
            shares.append((found := ingest(company))["share"])
            more = under_load(company) if size == sizes[-1] else ()
            for figure, met in itertools.chain(costs(company, found), more):
                yield f"{size:,}: {figure}", met
    if len(sizes) > 1:
        growth = shares[0] / shares[-1]
        yield f"cost per report, relative to the bare loop, grew {growth:.2f} times", growth < 1.3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, nargs="+", default=(5000, 50_000))
    parser.add_argument("--postgres", action="store_true", help="two replicas on PostgreSQL")
    parser.add_argument("--lean", action="store_true", help="no dependency lists and no facts")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the fleets here for reruns")
    args = parser.parse_args()
    with ExitStack() as stack:
        if args.keep:
            args.keep.mkdir(parents=True, exist_ok=True)
        if args.postgres:
            server = Postgres(durable=True, keep=args.keep and args.keep.resolve() / "postgres")
            store = Replicated(stack.enter_context(server))
        else:
            store = Sqlite(args.keep or Path(stack.enter_context(tempfile.TemporaryDirectory())))
        missed = 0
        for figure, met in measure(store, sorted(args.devices), args.lean):
            print(f"{'ok    ' if met else 'MISSED'} {figure}", flush=True)
            missed += not met
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
