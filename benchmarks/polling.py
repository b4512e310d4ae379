"""What waiting laptops cost the collector, and how fast a block reaches a real daemon.

    python -m benchmarks.polling [--polls 3000] [--laptops 300] [--idle 100]

Costs are the collector's CPU time for each request, scaled to 50,000.
"""

import argparse
import json
import ssl
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path

import psutil

from benchmarks.watch import Bench, cpu, mebibytes, secure_collector, settle
from roster_agent.daemon.policy_poll import POLL_SECONDS
from roster_collector.store.database import Database
from roster_inventory.records.enforcement import ENFORCEMENT_ROUTE, ENFORCEMENT_TYPE
from roster_inventory.records.policy import MARK_ROUTE, POLICY_REQUEST_TYPE, POLICY_ROUTE
from roster_signing.dsse import sign
from tests.support.fleet import Fleet
from tests.support.processes import Collector

FLEET, THREADS = 50_000, 16
# The interval is splayed down by a twentieth on average.
A_SECOND = FLEET / (POLL_SECONDS * 0.95)


def cost(collector, trust, requests, links=None):
    """The collector's CPU milliseconds for each (method, path, body), over `links` or new ones."""

    def send(share):
        for index in range(share, len(requests), THREADS):
            link = links[index % len(links)] if links else connect(collector, trust)
            link.request(*requests[index])
            answer = link.getresponse()
            body = answer.read()
            assert answer.status == 200, body
            if not links:
                link.close()

    process = psutil.Process(collector.process.pid)
    before = cpu(process)
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(send, range(THREADS)))
    return 1000 * (cpu(process) - before) / len(requests)


def connect(collector, trust):
    place = "127.0.0.1", collector.port
    return HTTPSConnection(*place, context=trust) if trust else HTTPConnection(*place)


def waiting(collector, trust, polls):
    process, poll = psutil.Process(collector.process.pid), [("GET", MARK_ROUTE)]
    links = [connect(collector, trust) for _ in range(20 * THREADS)]
    cost(collector, trust, poll * THREADS)
    before = process.memory_info().rss
    first = cost(collector, trust, poll * len(links), links)
    each = cost(collector, trust, poll * polls, links)
    grown = process.memory_info().rss - before
    baseline = cost(collector, trust, [("GET", "/healthz")] * (polls // 4), links)
    for link in links:
        link.close()
    return {
        "first_poll_ms": round(first, 2),
        "poll_ms": round(each, 3),
        "over_a_health_check": round(each / baseline, 2),
        "cores_for_the_fleet": round(each * A_SECOND / 1000, 2),
        "kib_a_connection": round(grown / len(links) / 1024),
    }


def after_a_block(collector, count):
    """Each laptop fetches the policy, and says what it wrote."""
    [path] = (collector.folder / "data").glob("*.db")
    with closing(Database(f"sqlite:///{path}")) as database:
        fleet = Fleet(database, int(time.time()))
        laptops = [fleet.enrol(f"laptop{number}") for number in range(count)]
    routes = {POLICY_ROUTE: POLICY_REQUEST_TYPE, ENFORCEMENT_ROUTE: ENFORCEMENT_TYPE}
    spent = {}
    for route, kind in routes.items():
        bodies = [sign(kind, b"{}", each.key, keyid=each.id).to_json() for each in laptops]
        spent[route] = cost(collector, None, [("POST", route, body) for body in bodies])
    cpu_seconds = round(sum(spent.values()) * FLEET / 1000)
    return {f"{k}_ms": round(v, 2) for k, v in spent.items()} | {"fleet_cpu_s": cpu_seconds}


def daemon(collector, seconds):
    """The delay depends on when the daemon last polled, and is at worst one interval more."""
    bench = Bench(collector, None)
    policy = bench.agent.state / "policy.json"
    with bench.daemon(enforce="true", managed_root=collector.folder / "managed") as process:
        collector.command("block", collector.listing("servers")[0]["id"], "--reason", "A drill.")
        began = time.monotonic()
        while not (policy.exists() and json.loads(policy.read_text())["mark"]):
            assert time.monotonic() - began < 120, bench.log.read_text()
            time.sleep(0.2)
        delay = time.monotonic() - began
        time.sleep(10)
        settle(process)
        before = cpu(process)
        time.sleep(seconds)
        return {
            "block_to_policy_s": round(delay, 1),
            "waiting_percent": round(100 * (cpu(process) - before) / seconds, 3),
            "resident_mib": mebibytes(process),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--polls", type=int, default=3000)
    parser.add_argument("--laptops", type=int, default=300)
    parser.add_argument("--idle", type=int, default=100)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        with Collector(Path(folder, "plain")) as collector:
            print("without TLS", waiting(collector, None, args.polls), flush=True)
            print("after a block", after_a_block(collector, args.laptops), flush=True)
        with secure_collector(folder) as collector:
            trust = ssl.create_default_context()
            print("with its own TLS", waiting(collector, trust, args.polls), flush=True)
            if args.idle:
                print("daemon", daemon(collector, args.idle), flush=True)


if __name__ == "__main__":
    main()
