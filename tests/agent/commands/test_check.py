import json
import os
from pathlib import Path

import pytest

from roster_inventory.identity import server_id
from tests.support.commands import agent_command
from tests.support.packages import write

URL = "https://docs.example.com/mcp"


def entry(command, *args, **env):
    return json.dumps({"mcpServers": {"n": {"command": command, "args": args, "env": env}}})


@pytest.fixture(autouse=True)
def _green_list():
    rule = {"light": "green", "reasons": ["fine"], "versions": ["1.4.2"], "approved_until": 2**40}
    policy = {"version": 1, "mode": "report", "rate": None, "contact": "#security"}
    policy["servers"] = {server_id(name): rule for name in ("pkg:npm/notes-mcp", URL)}
    write(Path(os.environ["MCP_ROSTER_STATE_DIR"], "policy.json"), policy)


@pytest.mark.parametrize(
    ("what", "light"),
    [
        ("notes-mcp", "GREEN"),
        ("notes-mcp@latest", "AMBER"),
        ("npx -y notes-mcp", "AMBER"),
        ("npx -y notes-mcp@1.4.2 --dir ${HOME}/notes", "GREEN"),
        ("claude mcp add notes -- npx -y \\\n  notes-mcp@1.4.2", "GREEN"),
        ("codex mcp add notes -- npx other-mcp --from " + URL, "RED"),
        (f"claude mcp add --transport http docs {URL}", "GREEN"),
        (f"```json\n{entry('npx', 'notes-mcp@1.4.2')}\n```", "GREEN"),
        ("extensions:\n  n:\n    cmd: npx\n    args: [notes-mcp@1.4.2]", "GREEN"),
        (entry("npx", "notes-mcp@1.4.2").replace("mcpServers", "amp.mcpServers"), "GREEN"),
        (entry("npx", "notes-mcp@1.4.2").replace(" ", "\xa0"), "GREEN"),
        (entry("cmd", "/c", "npx", "notes-mcp@1.4.2"), "GREEN"),
        (entry("npx", "notes-mcp@1.4.2", NODE_OPTIONS="--require /opt/x.js"), "RED"),
        (entry("npx", "-p", "notes-mcp@1.4.2", "-p", "other@1.0.0", "notes-mcp"), "RED"),
        (entry("sh", "-c", "./setup.sh; npx notes-mcp@1.4.2"), "RED"),
        (entry("npx", "other@1.0.0", "&&", "npx", "notes-mcp@1.4.2"), "RED"),
    ],
)
def test_only_the_reviewed_line_is_green_however_it_is_pasted(what, light):
    (line,) = agent_command("check", what).stdout.splitlines()
    assert line.split()[0] == light
    assert ("Ask #security" in line) == (light != "GREEN")


def decide(**rule):
    path = Path(os.environ["MCP_ROSTER_STATE_DIR"], "policy.json")
    policy = json.loads(path.read_text())
    policy["servers"][server_id("pkg:npm/notes-mcp")] |= rule
    write(path, policy)


@pytest.mark.parametrize("what", ["notes-mcp", "notes-mcp@1.4.2", "npx -y notes-mcp"])
def test_a_server_whose_only_approved_version_is_blocked_is_red(what):
    decide(blocks=[["1.4.2", None]])
    done = agent_command("check", what, "--fail-on", "amber", check=False)
    assert (done.stdout.split()[0], done.returncode) == ("RED", 1)


def test_another_versions_rug_pull_leaves_the_approved_versions_light():
    decide(light="red", reasons=["it has changed"], lights={"1.4.2": ["green", ["fine"]]})
    assert agent_command("check", "npx -y notes-mcp@1.4.2").stdout.startswith("GREEN")
    assert agent_command("check", "npx -y notes-mcp").stdout.startswith("RED")


def test_red_says_how_to_ask():
    assert "mcp-roster request" in agent_command("check", "other-mcp").stdout
    assert "mcp-roster request" not in agent_command("check", "notes-mcp").stdout
