"""Ten real servers, each started twice with no network: using a server moves no fingerprint."""

import hashlib
import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.packages import FILESYSTEM, MEMORY, copy_warm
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
TOOLS = ".local/share/uv/tools"
CLIENT = {"protocolVersion": "2025-06-18", "capabilities": {}}
CLIENT["clientInfo"] = {"name": "test", "version": "1"}


def start(home, name, artifact, turn):
    """Start what the launcher would, list its tools, and have the memory server store something."""
    if name in NPX:
        with open(f"{artifact.path}/package.json") as manifest:
            (script,) = json.load(manifest)["bin"].values()
        line = [require("node"), f"{artifact.path}/{script}", *["."] * (name == "filesystem")]
    else:
        tool = home / TOOLS / UVX[name]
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


@pytest.mark.parametrize("name", [*NPX, *UVX])
def test_real_starts_change_nothing_that_is_reported(laptop, name):
    if subprocess.run([*offline(), "true"]).returncode:
        pytest.skip("needs `unshare` to be allowed to take the network away")
    if name in NPX:
        line = ("npx", "-y", NPX[name])
        key = hashlib.sha512(NPX[name].encode()).hexdigest()[:16]
        copy_warm(
            "pin-new" if name == "filesystem" else "in-use-npm", f".npm/_npx/{key}", laptop.home
        )
    else:
        line = ("uvx", UVX[name])
        copy_warm(
            "uv-tool" if name == "time" else "in-use-pypi", f"{TOOLS}/{UVX[name]}", laptop.home
        )
    before = laptop.code(*line)
    assert before.artifact.dependencies_sha256
    assert (before.artifact.modified_files, before.gaps) == ((), ())
    for turn in range(2):
        start(laptop.home, name, before.artifact, turn)
        after = laptop.code(*line)
        assert (after.artifact, after.gaps) == (before.artifact, ())
    if name in UVX:
        assert any(laptop.home.glob(f"{TOOLS}/*/lib/*/*/mcp/__pycache__/*.pyc"))
    elif name == "memory":
        assert "note 1" in (Path(before.artifact.path) / "dist/memory.json").read_text()
