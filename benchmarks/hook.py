"""How long `mcp-roster hook` takes, as installed, beside an interpreter that does nothing.

    python -m benchmarks.hook [--runs N] [--files N]

The policy is enforcing, with a rate cap and 1,000 other servers, and the home has 50 entries. The
approved server has N files, and each is checked for a change. Exits 1 if a median is 60 ms or more.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from statistics import median

from tests.support.enforcing import CLAUDE, Desk, block, event

TARGET_MS = 60


def prepared(folder, files):
    desk = Desk(folder)
    servers = {f"far{n}": {"url": f"https://host{n}.example/mcp"} for n in range(48)}
    servers |= {name: desk.server(name) for name in ("approved", "blocked")}
    for number in range(files):
        (desk.home / f"approved/part{number}.py").write_text(f"VALUE = {number}\n")
    with (desk.home / "approved/server.py").open("a") as file:
        file.writelines(f"import part{number}\n" for number in range(files))
    desk.configure("claude-code", servers, history=["a prompt of some length " * 4] * 1000)
    desk.scan()
    rule = {"owned": True, "approved_until": 2**40}
    code = {"digests": [desk.install("approved").artifact.sha256]}
    desk.publish({"far0": rule, "approved": rule | code, "blocked": block()}, apply=False)
    with open(desk.state.file("policy.json")) as file:
        rules = json.load(file)["servers"] | {f"{n:016x}": rule | code for n in range(1000)}
    desk.publish({}, servers=rules, mode="enforce", rate=1_000_000)
    return desk


def measure(command, asked, environment, is_denied):
    began, pipes = time.perf_counter(), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, **pipes) as process:
        process.stdin.write(asked)
        process.stdin.close()
        assert bool(process.stdout.read()) == is_denied
        usage = os.wait4(process.pid, 0)[2]
    return (time.perf_counter() - began) * 1000, (usage.ru_utime + usage.ru_stime) * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=41)
    parser.add_argument("--files", type=int, default=1000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        desk = prepared(folder, args.files)
        (hook,) = desk.managed(CLAUDE)["hooks"]["PreToolUse"][0]["hooks"]
        # An installed agent has its bytecode, so here the first run may write it.
        python = [sys.executable, "-I", "-X", f"pycache_prefix={folder}/pyc"]
        cases = {"bare Python": ([*python, "-c", "input()"], b"\n")}
        for name, server in (("remote", "far0"), ("approved", "approved"), ("blocked", "blocked")):
            asked = json.dumps(event("claude-code", server)).encode()
            cases[name] = ([*python, *hook["args"][1:]], asked)
        home = {"HOME": str(desk.home)}
        _, *rounds = [
            {name: measure(*case, home, name == "blocked") for name, case in cases.items()}
            for _ in range(args.runs + 1)
        ]
    figures = {name: [median(one[name][i] for one in rounds) for i in (0, 1)] for name in cases}
    for name, (wall, cpu) in figures.items():
        ratio = cpu / figures["bare Python"][1]
        print(f"{name}: {wall:.0f} ms, {cpu:.0f} ms of CPU, {ratio:.1f} times bare Python's")
    sys.exit(any(wall >= TARGET_MS for wall, _ in figures.values()))


if __name__ == "__main__":
    main()
