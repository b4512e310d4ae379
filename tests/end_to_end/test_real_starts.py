"""Ten real servers, each started twice with no network: using a server raises nothing."""

import json
import os
import subprocess

import pytest

from tests.support.packages import FILESYSTEM, MEMORY, copy_warm
from tests.support.processes import Collector
from tests.support.programs import require
from tests.support.wrapping import as_lines, call

REFERENCE = "@modelcontextprotocol/server-"
NPX = {
    "memory": f"{MEMORY}@2025.9.25",
    "filesystem": FILESYSTEM,
    "everything": f"{REFERENCE}everything@2026.8.31",
    "thinking": f"{REFERENCE}sequential-thinking@2025.7.1",
    "github": f"{REFERENCE}github@2025.4.8",
    "slack": f"{REFERENCE}slack@2025.4.25",
    "context7": "@upstash/context7-mcp@1.0.14",
}
UVX = {name: f"mcp-server-{name}" for name in ("time", "git", "fetch")}
WARM = [
    ("in-use-npm", ".npm"),
    ("pin-new", ".npm"),
    ("in-use-pypi", ".local/share/uv"),
    ("uv-tool", ".local/share/uv"),
]
CLIENT = {"protocolVersion": "2025-06-18", "capabilities": {}}
CLIENT["clientInfo"] = {"name": "test", "version": "1"}


def start(home, name, artifact, turn):
    """Start what the launcher would, list its tools, and have the memory server store something."""
    if name in NPX:
        with open(f"{artifact['path']}/package.json") as manifest:
            (script,) = json.load(manifest)["bin"].values()
        line = [require("node"), f"{artifact['path']}/{script}", *["."] * (name == "filesystem")]
    else:
        tool = home / ".local/share/uv/tools" / UVX[name]
        line = [tool / "bin/python", tool / "bin" / UVX[name]]
    entity = {"name": f"note {turn}", "entityType": "note", "observations": []}
    messages = [
        {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": CLIENT},
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        {"jsonrpc": "2.0", "id": 2, "method": "tools/list"},
    ]
    if name == "memory":
        messages.append(call(3, "create_entities", arguments={"entities": [entity]}))
    env = {"HOME": str(home), "PATH": os.environ["PATH"]}
    env |= {"SLACK_BOT_TOKEN": "made-up", "SLACK_TEAM_ID": "T0"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*offline(), *line], cwd=home, env=env, **pipes) as server:
        answers = []
        for message in messages:
            server.stdin.write(as_lines(message))
            server.stdin.flush()
            if "id" in message:
                replies = map(json.loads, server.stdout)
                answers.append(next(r for r in replies if r.get("id") == message["id"]))
        server.terminate()
    assert answers[1]["result"]["tools"], name


def offline():
    return [require("unshare"), "--map-root-user", "--net"]


def test_real_starts_raise_nothing(tmp_path):
    if subprocess.run([*offline(), "true"]).returncode:
        pytest.skip("needs `unshare` to be allowed to take the network away")
    with Collector(tmp_path / "collector") as collector:
        ana = collector.enrol("ana")
        for name, folder in WARM:
            copy_warm(name, folder, ana.home)
        entries = {name: {"command": "npx", "args": ["-y", spec]} for name, spec in NPX.items()}
        ana.configure(entries | {n: {"command": "uvx", "args": [spec]} for n, spec in UVX.items()})

        def artifacts():
            scan = json.loads(ana.command("scan", "--json", "--home", ana.home).stdout)
            return {server["name"]: server["artifact"] for server in scan["servers"]}

        before = artifacts()
        assert all(each and each["dependencies_sha256"] for each in before.values())
        assert not any(each["modified_files"] for each in before.values())
        ana.report()
        ids = [server["id"] for server in collector.listing("servers")]
        collector.command("approve", *ids, "--reason", "Read the source.")
        raised = {alert["id"] for alert in collector.alerts()}
        for turn in range(2):
            for name, artifact in before.items():
                start(ana.home, name, artifact, turn)
            ana.report()
        assert any(ana.home.glob(".npm/_npx/*/node_modules/*/server-memory/dist/memory.json"))
        assert any(ana.home.glob(".local/share/uv/tools/*/lib/*/*/mcp/__pycache__/*.pyc"))
        assert artifacts() == before
        alerts = [alert for alert in collector.alerts() if alert["id"] not in raised]
        # Tools that are read from the code arrive when they are ready, whatever runs.
        assert [alert for alert in alerts if alert["kind"] != "tool-risk"] == []
        assert [server["status"] for server in collector.listing("servers")] == ["approved"] * 10
