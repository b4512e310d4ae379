"""What a collector costs at 5,000 and 50,000 laptops, beside a loop that only verifies and parses.

    python benchmarks/fleet.py [--devices 5000 50000] [--postgres]

Laptops sign real reports. The fleet is built by handing them to the collector's own ingest code;
everything that is measured goes to real `serve` processes, gzipped, on a connection of its own.
Exits 1 if a target is not met.
"""

import argparse
import asyncio
import gzip
import itertools
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import httpx
import psutil
from population import SERVERS, Entry, entries, install, label, ordinary_change

from roster_collector.ingest.reports import receive
from roster_collector.store.tables.devices import unassessed
from roster_inventory.codec import parse
from roster_inventory.records.report import REPORT_ROUTE, REPORT_TYPE, Report
from roster_signing import dsse
from tests.support.fleet import Fleet
from tests.support.postgres import Postgres
from tests.support.processes import Collector

CLIENTS = 50
ROUNDS, PER_ROUND = 5, 500
BATCH = 1000
PAGE_VIEWS = 20


class Company:
    def __init__(self, url, collectors):
        # A day behind, so that enrolments can be spread out as their rate limit asks.
        self.fleet = Fleet(url, int(time.time()) - 86_400)
        self.collectors, self.laptops, self.changed = collectors, [], {}
        self.chance = random.Random(1)

    def grow(self, size):
        while len(self.laptops) < size:
            self.fleet.now += 30
            with self.fleet.database.grouped():
                for n in range(len(self.laptops), min(size, len(self.laptops) + 100)):
                    self.laptops.append(self.fleet.enrol(f"laptop-{n}", email=f"p{n}@example.com"))
                    body = self.report(n)
                    receive(self.fleet.database, gzip.decompress(body), body)
            print(f"\rbuilding: {len(self.laptops):,} of {size:,}", end="", file=sys.stderr)
        print(file=sys.stderr)
        # Day one's background checks are no part of what a later report costs.
        while self.fleet.rows(unassessed):
            time.sleep(2)

    def report(self, n, *more):
        laptop, held = self.laptops[n], self.changed.get(n) or entries(n)
        inventory = laptop.inventory(*map(install, (*held.values(), *more)))
        return gzip.compress(laptop.sign(inventory), 6)

    def some(self):
        return self.chance.sample(range(len(self.laptops)), PER_ROUND)

    def changed_report(self, n):
        ordinary_change(self.chance, self.changed.setdefault(n, entries(n)))
        return self.report(n)

    def cpu(self):
        times = (psutil.Process(item.process.pid).cpu_times() for item in self.collectors)
        return sum(item.user + item.system for item in times)

    def send(self, bodies):
        """Return the collectors' CPU seconds."""
        before, work = self.cpu(), zip(bodies, itertools.cycle(self.collectors))
        statuses = Counter()

        async def client():
            for body, collector in work:
                statuses[await post(collector.port, body)] += 1

        async def clients():
            await asyncio.gather(*(client() for _ in range(CLIENTS)))

        asyncio.run(clients())
        assert statuses == {200: len(bodies)}, statuses
        return self.cpu() - before


async def post(port, body):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    encoding = "" if body.startswith(b"{") else "Content-Encoding: gzip\r\n"
    head = f"POST {REPORT_ROUTE} HTTP/1.1\r\nHost: collector\r\nConnection: close\r\n{encoding}"
    writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
    answer = await reader.read()
    writer.close()
    return int(answer[9:12])


def bare_loop(bodies, keys):
    start = time.process_time()
    for body, key in zip(bodies, keys, strict=True):
        envelope = dsse.Envelope.from_json(gzip.decompress(body))
        parse(Report, dsse.verified_payload(envelope, key, REPORT_TYPE))
    return time.process_time() - start


def ingest(company):
    """Medians of: changed reports a CPU second, the same for the bare loop, and heartbeats."""
    rounds = []
    for _ in range(ROUNDS + 1):
        chosen = company.some()
        bodies = [company.changed_report(n) for n in chosen]
        bare = bare_loop(bodies, [company.laptops[n].key.public for n in chosen])
        changed = company.send(bodies)
        beats = company.send([company.laptops[n].sign(None) for n in company.some()])
        rounds.append([PER_ROUND / seconds for seconds in (changed, bare, beats)])
    return [statistics.median(column) for column in zip(*rounds[1:], strict=True)]


def rollout(company):
    """Every laptop gets one more server. Return reports a CPU second, and the alerts it made."""
    newcomer, size, seconds = Entry(SERVERS, "cursor", pinned=False), len(company.laptops), 0
    for start in range(0, size, BATCH):
        numbers = range(start, min(size, start + BATCH))
        seconds += company.send([company.report(n, newcomer) for n in numbers])
        print(f"\rrolling out: {numbers.stop:,} of {size:,}", end="", file=sys.stderr)
    print(file=sys.stderr)
    with company.fleet.deciding_on(label(SERVERS)) as (tx, _, server):
        query = "SELECT held FROM alerts WHERE kind = 'new' AND server_id = "
        held = tx.connection.exec_driver_sql(f"{query}'{server.id}'").scalars().all()
    assert held == [size], held
    return size / seconds


def pages(company):
    """The 95th percentile of each console page, in milliseconds."""
    collector = company.collectors[0]
    with company.fleet.deciding_on(label(0)) as (tx, _, server):
        alert = tx.connection.exec_driver_sql("SELECT id FROM alerts ORDER BY held DESC").scalar()
    paths = (
        *("/", "/alerts", f"/alerts/{alert}", "/servers", f"/servers/{server.id}", "/devices"),
        *("/devices?q=laptop-4999", f"/devices/{company.laptops[-1].id}", "/people", "/decisions"),
        *(f"/history?q={label(0)}", "/calls", "/score", "/install-list", "/grants"),
    )
    found = {}
    with httpx.Client(base_url=collector.url, trust_env=False, timeout=60) as browser:
        browser.get(collector.command("link", "--url", collector.url).stdout.strip())
        for path in paths:
            views = [browser.get(path).raise_for_status().elapsed for _ in range(PAGE_VIEWS)]
            found[path] = sorted(views)[PAGE_VIEWS * 95 // 100 - 1].total_seconds() * 1000
    return found


def peak_mib(collector):
    status = Path(f"/proc/{collector.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def measure(company, sizes):
    """Yield each figure, and whether it meets its target."""
    shares = []
    for size in sizes:
        company.grow(size)
        changed, bare, beats = ingest(company)
        shares.append(changed / bare)
        rates = f"{changed:,.0f} a CPU second, bare loop {bare:,.0f}"
        yield f"{size:,}: changed reports {shares[-1]:.0%} of bare ({rates})", shares[-1] >= 0.25
        yield f"{size:,}: {beats:,.0f} heartbeats a CPU second", beats >= 1000
    growth = shares[0] / shares[-1]
    yield f"cost per report, relative to the bare loop, grew {growth:.2f} times", growth < 1.3
    yield f"rollout to every laptop: one `new` alert, {rollout(company):,.0f} a CPU second", True
    for path, milliseconds in pages(company).items():
        yield f"{path}: {milliseconds:.0f} ms at p95", milliseconds <= 300
    peak = max(map(peak_mib, company.collectors))
    yield f"peak memory: {peak:.0f} MiB", peak < 200


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, nargs="+", default=(5000, 50_000))
    parser.add_argument("--postgres", action="store_true", help="two replicas on PostgreSQL")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="build the fleet here, and keep it"
    )
    args = parser.parse_args()
    with ExitStack() as stack:
        scratch = args.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url, environment = f"sqlite:///{scratch}/0/data/roster.db", {}
        if args.postgres:
            url = stack.enter_context(Postgres(durable=True)).create()
            environment = {"MCP_ROSTER_DATABASE_URL": url}
        collectors = [
            stack.enter_context(Collector(scratch / str(n), environment=environment))
            for n in range(1 + args.postgres)
        ]
        missed = 0
        for figure, met in measure(Company(url, collectors), sorted(args.devices)):
            print(f"{'ok    ' if met else 'MISSED'} {figure}", flush=True)
            missed += not met
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
