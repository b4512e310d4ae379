"""Measure a real daemon against a real collector: delay to an alert, idle cost, and memory.

    python -m benchmarks.watch [--home DIR] [--changes 100] [--storm 10000] [--idle 60]

DIR is a scratch home to measure on, which this writes to. Without it, the home holds two servers.
"""

import argparse
import compileall
import json
import os
import sqlite3
import ssl
import statistics
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import certifi
import psutil
import trustme

from roster_agent.host.settings.keys import Settings
from tests.support.processes import Collector
from tests.support.programs import AGENT, ROOT, eventually

CONFIG = "bench/.mcp.json"


def secure_collector(folder):
    """With TLS. Agents trust it by a store like Debian's: a bundle, and a folder of the same."""
    authority, store, pem = trustme.CA(), Path(folder, "store"), f"{folder}/server.pem"
    store.mkdir()
    authority.cert_pem.write_to_path(store / "ca.pem")
    subprocess.run(["openssl", "rehash", store], check=True)
    bundle = store / "bundle"
    bundle.write_bytes(Path(certifi.where()).read_bytes() + authority.cert_pem.bytes())
    os.environ.update(SSL_CERT_FILE=str(bundle), SSL_CERT_DIR=str(store))
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    tls, trust = ("--tls-cert", pem, "--tls-key", pem), ssl.create_default_context()
    return Collector(Path(folder, "tls"), *tls, scheme="https", verify=trust)


class Bench:
    def __init__(self, collector, home, python=None):
        self.program = (python, "-IB", "-m", "roster_agent") if python else (AGENT,)
        # An installed agent has its bytecode. Without it, every child would compile its modules.
        for package in ROOT.glob("*/roster_*"):
            compileall.compile_dir(package, quiet=1)
        self.collector, self.agent = collector, collector.enrol("ana")
        self.agent.program = self.program
        self.agent.home = home or self.agent.home
        self.log = collector.folder / "agent.log"
        self.edit_script(0)
        self.edit_config(0)
        self.agent.report()

    def edit_script(self, number):
        self.agent.write("bench-server/server.js", f"console.log({number})\n")

    def edit_config(self, number):
        script = str(self.agent.home / "bench-server/server.js")
        remote = {"url": f"https://host{number}.example.com/mcp"}
        local = {"command": "node", "args": [script], "env": {"MODE": f"m{number}"}}
        self.agent.configure({"bench-local": local, "bench-remote": remote}, CONFIG)

    def query(self, sql, *parameters):
        [path] = [
            path
            for path in (self.collector.folder / "data").iterdir()
            if path.suffix in (".db", ".sqlite", ".sqlite3")
        ]
        with closing(sqlite3.connect(path)) as database:
            return database.execute(sql, parameters).fetchall()

    def evidence(self, kind):
        return self.query("SELECT id, cause, summary, detail FROM evidence WHERE kind = ?", kind)

    def sequence(self):
        return self.query("SELECT sequence FROM devices")[0][0]

    @contextmanager
    def daemon(self, **settings):
        extra = {f"MCP_ROSTER_{key.upper()}": str(value) for key, value in settings.items()}
        before = self.sequence()
        with (
            self.log.open("ab") as log,
            psutil.Popen(
                [*self.program, "run", "--home", self.agent.home],
                env=os.environ | self.agent.environment | extra,
                stderr=log,
            ) as process,
        ):
            try:
                eventually(lambda: self.sequence() > before)
                settle(process)
                yield process
                settle(process)
            finally:
                process.terminate()


def settle(process):
    """Wait until the daemon has had no child for longer than it pauses before it reads code."""
    quiet = 0
    while quiet < 30:
        time.sleep(0.05)
        quiet = 0 if process.children() else quiet + 1


def cpu(process):
    """With the children that it has waited for. The kernel's clock is finer than its ticks."""
    return time.clock_gettime(~process.pid << 3 | 2) + sum(process.cpu_times()[2:4])


def mebibytes(process):
    family = [process, *process.children(recursive=True)]
    return round(sum(member.memory_info().rss for member in family) / 2**20, 1)


def delay(bench, changes):
    """From the write to the evidence row being visible to another database connection."""
    began = time.monotonic()
    bench.agent.command("scan", "--home", bench.agent.home, "--json")
    baseline, seconds = time.monotonic() - began, []
    edits = [("rug-pull", bench.edit_script), ("config-drift", bench.edit_config)]
    with bench.daemon() as process:
        before_all = cpu(process)
        for number in range(1, changes + 1):
            kind, edit = edits[number % 2]
            before, began = bench.evidence(kind), time.monotonic()
            edit(number)
            while bench.evidence(kind) == before:
                stalled = time.monotonic() - began > 60
                assert not stalled, f"change {number} raised no {kind}\n{bench.log.read_text()}"
                time.sleep(0.02)
            seconds.append(time.monotonic() - began)
        spent = cpu(process) - before_all
    p95 = statistics.quantiles(seconds, n=20)[-1]
    return {
        "changes": changes,
        "median_s": round(statistics.median(seconds), 2),
        "p95_s": round(p95, 2),
        "worst_s": round(max(seconds), 2),
        "agent_cpu_s_each": round(spent / changes, 2),
        "p95_over_one_scan": round(p95 / baseline, 1),
        "load": round(os.getloadavg()[0], 1),
    }


def idle(bench, seconds):
    """Waiting is measured as it is. Sweeps and heartbeats are hurried, then scaled back."""
    with bench.daemon() as process:
        before = cpu(process)
        time.sleep(seconds)
        waiting, memory = (cpu(process) - before) / seconds, mebibytes(process)
    sweep = cost_of_a_child(bench, sweep_seconds=2)
    heartbeat = cost_of_a_child(bench, heartbeat_seconds=1)
    # Both intervals are splayed down by a twentieth on average.
    timed = (sweep / Settings.sweep_seconds + heartbeat / Settings.heartbeat_seconds) / 0.95
    return {
        "resident_mib": memory,
        "waiting_percent": round(100 * waiting, 3),
        "sweep_cpu_s": round(sweep, 2),
        "heartbeat_cpu_s": round(heartbeat, 2),
        "percent_of_a_core": round(100 * (waiting + timed), 3),
    }


def cost_of_a_child(bench, rounds=5, **settings):
    with bench.daemon(**settings) as process:
        before = cpu(process)
        for _ in range(rounds):
            eventually(process.children)
            eventually(lambda: not process.children())
        return (cpu(process) - before) / rounds


def storm(bench, changes):
    """A hundred changes a second, so that many share a report."""
    samples, before = [], bench.sequence()
    with bench.daemon() as process:
        for number in range(1, changes + 1):
            (bench.edit_script if number % 2 else bench.edit_config)(1000 + number)
            time.sleep(0.01)
            if number % (changes // 5) == 0:
                settle(process)
                samples.append(mebibytes(process))
    return {"changes": changes, "reports": bench.sequence() - before, "resident_mib": samples}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=lambda path: Path(path).resolve())
    parser.add_argument("--python", help="that of an unpacked package, to measure its agent")
    parser.add_argument("--changes", type=int, default=100)
    parser.add_argument("--storm", type=int, default=10_000)
    parser.add_argument("--idle", type=int, default=60)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, secure_collector(folder) as collector:
        bench = Bench(collector, args.home, args.python)
        for measure, size in ((delay, args.changes), (idle, args.idle), (storm, args.storm)):
            if size:
                print(measure.__name__, json.dumps(measure(bench, size)), flush=True)


if __name__ == "__main__":
    main()
