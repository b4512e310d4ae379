"""The short commands, in this process."""

import json
import os
import subprocess
import sys

import pytest

from roster_agent.__main__ import main
from roster_agent.host.state.folder import state_path
from tests.support.homes import ScratchHome


@pytest.fixture
def agent(monkeypatch, capsys):
    def agent(*arguments, code=0):
        monkeypatch.setattr("sys.argv", ["mcp-roster", *arguments])
        assert main() == code, capsys.readouterr()
        printed = capsys.readouterr()
        return printed.err if code == 2 else printed.out

    return agent


@pytest.fixture
def enrolled(agent, relay):
    agent("enroll", "--collector", relay.url, "--token", relay.token)
    return json.loads(agent("status", "--json"))["device_id"]


def faults(agent):
    checks = json.loads(agent("doctor", "--json"))["checks"]
    return {row["check"]: row["summary"] for row in checks if row["severity"] in ("low", "high")}


def test_a_new_machine_is_told_to_enrol(agent):
    assert "mcp-roster enroll" in agent("status")
    assert "mcp-roster enroll" in faults(agent)["enrolment"]
    assert "FAIL" in agent("doctor", "--fail-on", "high", code=1)
    assert "--collector" in agent("enroll", code=2)
    assert "not enrolled" in agent("rotate", code=2)


def test_a_machine_that_has_its_settings_is_told_to_start_the_agent(agent, relay, monkeypatch):
    monkeypatch.setenv("MCP_ROSTER_COLLECTOR", relay.url)
    monkeypatch.setenv("MCP_ROSTER_TOKEN", relay.token)
    found = faults(agent)
    assert "a running agent enrols it" in found["enrolment"]
    assert "start it with `mcp-roster run`" in found["agent"]


def test_a_real_token_in_the_wrong_setting_is_shown_nowhere(agent, relay, monkeypatch):
    for name in ("COLLECTOR", "TOKEN_FILE", "EMAIL"):
        monkeypatch.setenv(f"MCP_ROSTER_{name}", relay.token)
    shown = agent("status") + agent("doctor")
    assert "belongs in `token`" in shown
    assert relay.token not in shown


def test_enrolling_needs_a_good_token(agent, relay):
    assert "--token" in agent("enroll", "--collector", relay.url, code=2)
    assert "bad-token" in agent("enroll", "--collector", relay.url, "--token", "wrong", code=2)
    assert json.loads(agent("status", "--json"))["enrolled"] is False


def test_enrolling_again_or_rotating_keeps_the_device(agent, relay, enrolled, monkeypatch):
    assert enrolled in agent("rotate")
    monkeypatch.setenv("MCP_ROSTER_TOKEN", relay.token)
    assert enrolled in agent("enroll")
    assert enrolled not in agent("enroll", "--new-identity")


def test_the_later_of_a_command_and_the_settings_names_the_collector(agent, relay, monkeypatch):
    monkeypatch.setenv("MCP_ROSTER_COLLECTOR", "https://old.example.com")
    agent("enroll", "--collector", relay.url, "--token", relay.token)
    assert relay.url in agent("status")
    monkeypatch.setenv("MCP_ROSTER_COLLECTOR", "https://new.example.com")
    assert "https://new.example.com" in agent("status")


def test_doctor_finds_each_fault_of_an_enrolled_laptop(agent, relay, enrolled, monkeypatch):
    assert faults(agent).keys() == {"agent"}
    monkeypatch.setenv("MCP_ROSTER_EMAIL", "$EMAIL")
    os.chmod(os.path.join(state_path(), "keys.json"), 0o644)
    relay.outage = 502, {"Date": "Mon, 01 Jan 2001 00:00:00 GMT"}, b""
    found = faults(agent)
    assert "did not fill in" in found["settings"]
    assert "chmod 600" in found["state"]
    assert "HTTP 502" in found["collector"]
    assert "ahead of" in found["clock"]


def test_an_employee_sees_their_own_part_of_the_report(agent, tmp_path, monkeypatch):
    entry = {"command": "npx", "args": ["example-notes-mcp"], "env": {"API_KEY": "hunter2"}}
    ScratchHome(tmp_path).write(".cursor/mcp.json", {"mcpServers": {"notes": entry}})
    monkeypatch.setattr(
        os, "environ", {"HOME": str(tmp_path), "MCP_ROSTER_STATE_DIR": state_path()}
    )
    shown = agent("sent")
    assert "notes" in [install["name"] for install in json.loads(shown)["installs"]]
    assert "hunter2" not in shown


def test_an_employee_sees_their_grants_and_calls_but_no_token_or_argument(
    agent, tmp_path, monkeypatch
):
    grant = {"serverUrl": "https://docs.example.com/mcp", "accessToken": "hunter2", "scope": "read"}
    ScratchHome(tmp_path).write(".claude/.credentials.json", {"mcpOAuth": {"docs": grant}})
    variables = {"HOME": str(tmp_path), "MCP_ROSTER_STATE_DIR": state_path(), "PATH": os.defpath}
    monkeypatch.setattr(os, "environ", variables)
    assert json.loads(agent("sent", "--calls")) == []
    asked = {"name": "jot", "arguments": {"text": "my diary"}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": asked}
    wrap = [sys.executable, "-m", "roster_agent", "wrap", "--log-arguments", "--"]
    server = [sys.executable, "-c", """input(); print('{"jsonrpc":"2.0","id":1,"result":{}}')"""]
    line = f"{json.dumps(call)}\n".encode()
    subprocess.run([*wrap, *server], input=line, env=variables, check=True, timeout=60)

    inventory, calls = agent("sent"), agent("sent", "--calls")
    assert [item["scopes"] for item in json.loads(inventory)["grants"]] == [["read"]]
    (batch,) = json.loads(calls)
    assert [link["call"]["tool"] for link in batch["links"]] == ["jot"]
    assert agent("sent", "--calls") == calls
    assert "hunter2" not in inventory
    assert "my diary" not in calls
