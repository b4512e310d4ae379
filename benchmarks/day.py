"""Play a working day against a real daemon and collector, and count its CPU time and writes.

    python -m benchmarks.day [--hours 8] [--real-time] [--python FILE]

Time is compressed: each five seconds of the day follow as soon as the daemon has dealt with the
last, so no two are paid for as one. Waiting is measured for three minutes and scaled. The day
repeats every two hours, and a shorter run has more than its share of starts. Linux only.

`--real-time` checks all that: the daemon is as shipped, its own timers run, and nothing is scaled.
"""

import argparse
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import psutil

from benchmarks import home as homes
from benchmarks.watch import Bench, cpu, secure_collector
from roster_agent.daemon.pacing import LOCK_SECONDS
from roster_agent.daemon.requests import Requests
from roster_agent.host.state.folder import StateFolder
from tests.support.packages import Laptop
from tests.support.programs import eventually

STEP_SECONDS = 5
# Whole rounds of the poll of files, and about four of the poll for blocks.
WAITING_SECONDS = 180
DATABASE_BYTES = 2 * 2**30
SPECS = [f"notes-mcp@1.0.{number}" for number in range(20)]
# The daemon's pause between two looks at a busy file would only slow the play down.
UNPAUSED = (
    "from roster_agent.daemon import following; following.PAUSE_SECONDS = 0;"
    "from roster_agent.__main__ import main; main()"
)


class Developer(Laptop):
    def __init__(self, home):
        super().__init__(home, None)
        homes.build(home)
        self.project, self.running = home / "code/r0", {}
        self.npx = self.write(".local/bin/npx", "#!/bin/sh\nread line\n", 0o755)
        self.roots = [self.npx_install(spec, spec.partition("@")[2]).parents[1] for spec in SPECS]
        self.uvx_install()
        config = json.loads((home / ".cursor/mcp.json").read_text())
        for number, spec in enumerate(SPECS):
            config["mcpServers"][f"notes{number}"] = {"command": "npx", "args": ["-y", spec]}
        self.write(".cursor/mcp.json", config)
        self.claude = json.loads((home / ".claude.json").read_text())
        self.claude["cachedFeatures"] = {f"feature{n}": {"value": "x" * 160} for n in range(500)}
        self.editor = self._open_editor()
        self.chat(0)

    def _open_editor(self):
        """Sparse: the header counts pages that were never written, and new ones go after them."""
        path = self.write(".config/Cursor/User/globalStorage/state.vscdb")
        with closing(sqlite3.connect(path)) as editor, editor:
            for table in ("ItemTable", "cursorDiskKV"):
                editor.execute(f"CREATE TABLE {table} (key TEXT UNIQUE ON CONFLICT REPLACE, value)")
            rows = [(f"workbench.{number}", "x" * 500) for number in range(2000)]
            rows += [("cursor/disabledMcpServers", "[]")]
            editor.executemany("INSERT INTO ItemTable VALUES (?, ?)", rows)
        with path.open("r+b") as file:
            file.truncate(DATABASE_BYTES)
            os.pwrite(file.fileno(), (DATABASE_BYTES // 4096).to_bytes(4), 28)
        editor = sqlite3.connect(path)
        editor.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF")
        return editor

    def chat(self, step):
        self.claude["promptQueueUseCount"] = step
        draft = self.write(f".claude.json.tmp.{step}", json.dumps(self.claude))
        with self.editor as editor:
            editor.execute("INSERT INTO cursorDiskKV VALUES (?, zeroblob(4000))", [f"chat:{step}"])
            editor.execute("INSERT INTO ItemTable VALUES ('workbench.0', ?)", [step])
        draft.replace(self.home / ".claude.json")

    def build(self, turn):
        for number in range(200):
            self.write(self.project / f"dist/part{number % 10}/{number}.js", f"// {turn}")

    def install(self, turn):
        """Into a project, and through the caches in which servers live too."""
        for folder in (
            self.project / f"node_modules/added{turn}",
            f".npm/_cacache/content-v2/sha512/{turn:02x}",
            f".cache/uv/archive-v0/added{turn}",
        ):
            for number in range(100):
                self.write(Path(folder, f"file{number}"), "x")
        self.write(self.project / "package-lock.json", {"turn": turn})

    def start_or_stop(self, turn):
        """One of four clients, with its five servers. npx takes its lock at each start."""
        for number in range(turn % 4, len(SPECS), 4):
            if server := self.running.pop(number, None):
                server.communicate()
                continue
            (lock := self.roots[number] / "concurrency.lock").mkdir()
            lock.rmdir()
            self.running[number] = subprocess.Popen(
                [self.npx, "-y", SPECS[number]], stdin=subprocess.PIPE, env={"HOME": str(self.home)}
            )


class Meter:
    """The daemon with all its children, living or dead."""

    def __init__(self, daemon):
        self.daemon, self.follower = daemon, None

    def jobs(self):
        found = []
        for child in self.daemon.children():
            with suppress(psutil.Error):
                if child.cmdline()[-1:] == ["follow"]:
                    self.follower = child
                else:
                    found.append(child)
        return found

    def settle(self):
        time.sleep(LOCK_SECONDS)
        quiet = 0
        while quiet < 3:
            before = self.read()["cpu_s"]
            time.sleep(0.1)
            quiet = 0 if self.is_busy() or self.read()["cpu_s"] - before > 0.002 else quiet + 1

    def is_busy(self):
        """The follower scans too."""
        with suppress(psutil.Error, AttributeError):
            return bool(self.jobs()) or self.follower.status() != psutil.STATUS_SLEEPING
        return False

    def answers(self):
        with suppress(psutil.Error, AttributeError):
            return self.follower.io_counters().write_count
        self.jobs()
        return 0

    def read(self):
        """A process that has been waited for counts with its parent."""
        while True:
            with suppress(psutil.NoSuchProcess, OSError):
                living = self.daemon.children(recursive=True)
                spent = self._spent([self.daemon, *living])
                if living == self.daemon.children(recursive=True):
                    return spent
            assert self.daemon.poll() is None, "the daemon has ended"

    def _spent(self, living):
        counters = [each.io_counters() for each in living]
        return Counter(
            cpu_s=sum(map(cpu, living)),
            disk_mib=sum(each.write_bytes for each in counters) / 2**20,
            # Pipes count here too.
            write_calls_mib=sum(each.write_chars for each in counters) / 2**20,
        )


def play(bench, developer, meter, hours, real_time):
    requests = Requests(StateFolder(str(bench.agent.state)))

    def sweep_and_heartbeat(_):
        requests.make()
        eventually(lambda: not requests.pending())

    def book(name, scale=1):
        nonlocal last
        before, last = last, meter.read()
        spent = {key: value * scale for key, value in (last - before).items()}
        profile.setdefault(name, Counter()).update(spent)

    def chat_and_wait(now):
        if real_time:
            time.sleep(max(0, began + now - time.monotonic()))
            developer.chat(now)
            return
        answered, deadline = meter.answers() + 2, time.monotonic() + 30
        developer.chat(now)
        while meter.answers() < answered:
            assert time.monotonic() < deadline, "the daemon did not look at both files"
            time.sleep(0.004)

    # Seconds between two of each. Sweeps are splayed down by a twentieth on average.
    periods = {developer.build: 300, developer.start_or_stop: 900, developer.install: 1800}
    profile, last, began = {}, meter.read(), time.monotonic()
    between = "chat_waiting_and_timers" if real_time else "chat"
    if not real_time:
        periods[sweep_and_heartbeat] = 1710
        time.sleep(WAITING_SECONDS)
        book("waiting", hours * 3600 / WAITING_SECONDS)
    for now in range(STEP_SECONDS, int(hours * 3600) + 1, STEP_SECONDS):
        chat_and_wait(now)
        for event, period in periods.items():
            if now % period == 0:
                book(between)
                event(now // period)
                meter.settle()
                book(event.__name__)
        if now % 3600 == 0:
            print(f"hour {now // 3600}: {sum(profile.values(), Counter())}", flush=True)
    book(between)
    return profile | {"total": sum(profile.values(), Counter())}


def one_scan(bench):
    """The CPU seconds of `scan --json`: a baseline, as a busy machine slows both alike."""
    spent = []
    for _ in range(5):
        before = sum(os.times()[2:4])
        bench.agent.command("scan", "--home", bench.agent.home, "--json")
        spent.append(sum(os.times()[2:4]) - before)
    return statistics.median(spent)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=8)
    parser.add_argument("--real-time", action="store_true")
    parser.add_argument("--python", help="that of an unpacked package, to measure its agent")
    args = parser.parse_args()
    alerts = "SELECT id, kind, severity FROM alerts"
    with tempfile.TemporaryDirectory() as folder, secure_collector(folder) as collector:
        developer = Developer(Path(folder, "home").resolve())
        bench = Bench(collector, developer.home, args.python)
        if not args.real_time:
            bench.program = (args.python or sys.executable, "-IB", "-c", UNPAUSED)
        with bench.daemon() as daemon:
            morning, meter, first = set(bench.query(alerts)), Meter(daemon), bench.sequence()
            profile = play(bench, developer, meter, args.hours, args.real_time)
            if meter.follower:
                print("follower_mib", round(meter.follower.memory_info().rss / 2**20, 1))
                meter.follower.kill()
            print("daemon_mib", round(daemon.memory_info().rss / 2**20, 1))
        for server in developer.running.values():
            server.communicate()
        for name, spent in profile.items():
            print(name, json.dumps({key: round(value, 1) for key, value in spent.items()}))
        baseline = one_scan(bench)
        print(f"one scan {baseline:.2f} s; the total is {profile['total']['cpu_s'] / baseline:.0f}")
        print("load", round(os.getloadavg()[2], 1))
        print("installs", bench.query("SELECT count(*) FROM installs")[0][0])
        print("reports", bench.sequence() - first)
        print("new alerts", Counter(row[1:] for row in set(bench.query(alerts)) - morning))


if __name__ == "__main__":
    main()
