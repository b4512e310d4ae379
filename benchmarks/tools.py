"""Compare the tools that are read from code with those that real servers list, and judge them.

    python benchmarks/tools.py [tuning|held-out] [--verbose] [--save TOOLS.json]

Each server of `tools.toml` is installed into a cache outside the project, with no install scripts.
It is then started once, on a scratch home, with dummy keys and no network. That needs Linux, npm
and the right to `unshare`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import tomllib
from pathlib import Path
from statistics import mean

from poisoning import GOAL_BENIGN, flags
from releases.corpus import CACHE, HALVES, release

from roster_audit.code.archives import unpack
from roster_audit.code.flow import syntax
from roster_audit.code.results import MAX_FILE_BYTES, form_of
from roster_audit.code.tools import outline
from roster_audit.code.tools.listing import tools_of

GOAL_FOUND = 0.70
SECONDS = 120
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "benchmark", "version": "1"},
}


def installed(server, folder):
    """The command that starts it."""
    name, version = server["name"], server["version"]
    if server["ecosystem"] == "npm":
        options = ["--ignore-scripts", "--no-audit", "--omit=optional", "--prefix", folder]
        subprocess.run(["npm", "install", "--silent", *options, f"{name}@{version}"], check=True)
        return ["node", folder / "node_modules" / name / server["start"]]
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", sys.executable, folder / "venv"], check=True)
    options = ["--python", folder / "venv", "--only-binary", ":all:"]
    subprocess.run([*uv, "pip", "install", *options, f"{name}=={version}"], check=True)
    return [folder / "venv" / "bin" / server["start"]]


def dummy(key):
    if key.endswith("URL"):
        return "https://localhost"
    return "ana@example.com" if key.endswith("EMAIL") else "dummy0123456789"


def answer(process, number, method, params):
    request = {"jsonrpc": "2.0", "method": method, "params": params}
    print(json.dumps(request | ({"id": number} if number else {})), file=process.stdin, flush=True)
    for line in process.stdout if number else ():
        reply = json.loads(line) if line.startswith('{"') else {}
        if reply.get("id") == number and "result" in reply:
            return reply["result"]
    if number:
        raise RuntimeError(f"{process.args} gave no answer to {method}")
    return None


def listed(server):
    """What the running server answers to `tools/list`."""
    saved = CACHE / "tools" / f"{server['name'].replace('/', '+')}@{server['version']}.json"
    if not saved.exists():
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            (home := Path(scratch, "home")).mkdir()
            command = [*installed(server, Path(scratch)), *server.get("arguments", ())]
            keys = {key: dummy(key) for key in server.get("keys", "").split()}
            with subprocess.Popen(
                ["unshare", "--net", "--pid", "--fork", "--kill-child", *command],
                cwd=home,
                env=keys | {"HOME": str(home), "PATH": os.environ["PATH"]},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
            ) as process:
                (timer := threading.Timer(SECONDS, process.kill)).start()
                try:
                    answer(process, 1, "initialize", HELLO)
                    answer(process, None, "notifications/initialized", {})
                    tools = answer(process, 2, "tools/list", {})["tools"]
                finally:
                    timer.cancel()
                    process.kill()
        saved.parent.mkdir(parents=True, exist_ok=True)
        saved.write_text(json.dumps(tools))
    return json.loads(saved.read_text())


def declared(server):
    package = release(server["ecosystem"], server["name"], server["version"])
    files = {
        path: outline.declared(syntax.parse(form_of(path), data), form_of(path))
        for path, data in unpack(package.read_bytes()).items()
        if form_of(path) in syntax.GRAMMARS and len(data) <= MAX_FILE_BYTES
    }
    return {tool.name for tool in tools_of(files)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("half", nargs="?", choices=HALVES, default="held-out")
    parser.add_argument("--verbose", action="store_true", help="name each tool that is flagged")
    parser.add_argument("--save", type=Path, metavar="TOOLS.json", help="only save their tools")
    args = parser.parse_args()
    servers = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())[args.half]
    if args.save:
        lists = [{"source": x["name"], "label": "benign", "tools": listed(x)} for x in servers]
        args.save.write_text(json.dumps(lists))
        return 0
    shares, alarmed, flagged, total, extra, grave, urgent = [], [], 0, 0, 0, 0, 0
    for server in servers:
        tools, found = listed(server), declared(server)
        names = {tool["name"] for tool in tools}
        judged = list(zip(tools, flags(tools), strict=True))
        alarms = [tool["name"] for tool, findings in judged if findings]
        findings = [finding for _, findings in judged for finding in findings]
        grave += any(finding.severity == "high" for finding in findings)
        urgent += any(x.check == "tool-poisoning" and x.confidence != "low" for x in findings)
        alarmed.append(len(alarms) / len(tools))
        shares.append(len(names & found) / len(names))
        flagged, total, extra = (
            flagged + len(alarms),
            total + len(tools),
            extra + len(found - names),
        )
        print(
            f"{server['name']:46}{len(names & found):4} of {len(names):<4}found,"
            f"{len(found - names):4} more,{len(alarms):3} flagged",
            *alarms * args.verbose,
            flush=True,
        )
    print(f"Found in code: {mean(shares):.1%} on average over {len(shares)} servers")
    print(f"Declared, but not listed as started here: {extra}")
    print(f"Honest tools flagged: {flagged} of {total} ({flagged / total:.1%})")
    print(f"Servers with a flag: {sum(map(bool, alarmed))}. Mean share: {mean(alarmed):.1%}")
    print(f"Servers with a high finding: {grave}. With a high alert in the collector: {urgent}")
    return int(mean(shares) < GOAL_FOUND or flagged / total > GOAL_BENIGN)


if __name__ == "__main__":
    sys.exit(main())
