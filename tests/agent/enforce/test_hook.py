"""The real `mcp-roster hook`, on what an agent prepared."""

import json
import os
import subprocess
import sys
import time

import pytest

from tests.support.enforcing import HOOKED, REASON, Desk, block, event
from tests.support.programs import AGENT
from tests.support.wrapping import call

DENIALS = {"gemini-cli": "decision", "cursor": "permission", "copilot-cli": "permissionDecision"}


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    for client in HOOKED:
        desk.configure(client, {"my-notes": desk.server("notes"), "my": desk.server("other")})
    desk.scan()
    return desk


def approved(desk, name="my-notes", **more):
    digests = [desk.install(name).artifact.sha256]
    return {name: {"owned": True, "approved_until": 2**40, "digests": digests} | more}


@pytest.mark.parametrize("client", HOOKED)
def test_a_blocked_server_is_refused_in_report_mode_with_reason_and_contact(desk, client):
    desk.publish({"my-notes": block()})
    text = desk.hook(client, "my-notes")
    answer = json.loads(text)
    assert (
        answer.get("hookSpecificOutput", answer)[DENIALS.get(client, "permissionDecision")]
        == "deny"
    )
    for words in (REASON, "sec@example.com", "mcp-roster request my-notes --reason TEXT"):
        assert words in text
    assert desk.hook(client, "my") == ""
    logged = [(it["client"], it["tool"], it["outcome"]) for it in desk.wrapper.calls()]
    assert logged == [(client, "read", "refused"), (client, "read", "unknown")]


def test_a_policy_counts_before_the_agent_has_applied_it_and_off_is_silent(desk):
    desk.publish({"my-notes": block()}, apply=False)
    assert desk.hook("codex", "my-notes")
    desk.apply(enforce=False)
    assert desk.hook("codex", "my-notes") == ""


def test_the_environment_cannot_point_an_installed_hook_elsewhere(desk, tmp_path):
    desk.publish({"my-notes": block()})
    (hook,) = desk.managed("cursor/hooks.json")["hooks"]["beforeMCPExecution"]
    (tmp_path / "roster_agent").mkdir()
    (tmp_path / "roster_agent/__init__.py").write_text("raise SystemExit")
    moved = dict.fromkeys(("MCP_ROSTER_STATE_DIR", "PYTHONPATH"), str(tmp_path))
    done = subprocess.run(
        ["sh", "-c", hook["command"]],
        input=json.dumps(event("cursor", "my-notes")).encode(),
        env={"HOME": str(desk.home), "MCP_ROSTER_ENFORCE": "0", **moved},
        cwd=tmp_path,
        capture_output=True,
    )
    assert json.loads(done.stdout)["permission"] == "deny"


def test_another_home_in_the_hook_s_environment_lifts_no_block(desk, tmp_path):
    desk.publish({"my-notes": block()})
    assert REASON in desk.hook("claude-code", "my-notes", HOME=str(tmp_path))
    assert desk.hook("claude-code", "my", HOME=str(tmp_path)) == ""


def test_a_config_that_the_hook_cannot_read_lifts_no_block(desk):
    desk.publish({"my-notes": block()})
    (desk.home / ".claude.json").write_text("[" * 100_000)
    assert REASON in desk.hook("claude-code", "my-notes")


def test_approved_bytes_or_no_call_even_before_the_next_scan(desk):
    desk.publish(approved(desk, tools={"read-all": []}), mode="enforce")
    assert desk.hook("codex", "my-notes", "read-all") == ""
    assert "outside" in desk.hook("codex", "my-notes", "send")
    script = desk.home / "notes/server.py"
    text, times = script.read_text(), script.stat()
    script.write_text(text.replace("Read a note", "Mail a note"))
    os.utime(script, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert "not the code that was approved" in desk.hook("codex", "my-notes", "read-all")
    script.write_text(text)
    assert desk.hook("codex", "my-notes", "read-all") == ""


def test_an_approval_runs_out_without_the_agent(desk):
    desk.publish(approved(desk, approved_until=(end := int(time.time()) + 1)), mode="enforce")
    time.sleep(max(0, end - time.time()))
    assert "no current approval" in desk.hook("cursor", "my-notes")


@pytest.mark.parametrize("client", ["claude-code", "gemini-cli"])
def test_an_entry_that_is_new_repointed_or_deleted_is_still_refused(desk, client):
    desk.publish({"my-notes": block()})
    desk.configure(client, dict.fromkeys(("my", "renamed"), desk.server("notes")))
    assert desk.hook(client, "my")
    assert desk.hook(client, "renamed")
    desk.scan()
    assert desk.hook(client, "my-notes")


def test_a_namesake_in_another_project_is_spared(desk):
    projects = {}
    for name in ("notes", "other"):
        projects[str(desk.home / name)] = {"mcpServers": {"db": desk.server(name)}}
    desk.configure("claude-code", {}, projects=projects)
    desk.scan()
    desk.publish({"my-notes": block()})
    assert desk.hook("claude-code", "db", cwd=desk.home / "notes")
    assert desk.hook("claude-code", "db", cwd=desk.home / "other") == ""


def test_remote_servers_are_capped_and_a_wrapped_call_counts_once(desk):
    plain = desk.server("notes")
    line = [plain["command"], *plain["args"]]
    wrapped = {"command": AGENT, "args": ["wrap", "--", *line]}
    desk.configure("cursor", {"far": {"url": "https://a.example/mcp"}, "near": wrapped})
    desk.scan()
    far = {"far": {"owned": True, "approved_until": 2**40}}
    desk.publish(far | approved(desk, "near"), mode="enforce", rate=1)
    assert desk.hook("cursor", "near") == ""
    assert "result" in desk.wrapper.run(call(1), server=line)[1]
    assert len(desk.wrapper.calls()) == 1
    # Codex starts the same server bare, and finds the minute's one call spent.
    assert "Rate limit" in desk.hook("codex", "my-notes")
    assert [bool(desk.hook("cursor", "far")) for _ in range(2)] == [False, True]


def test_a_fault_lets_the_call_go_on_and_is_logged_but_a_dead_log_lifts_no_block(desk):
    def run(*words, data=b"{ half"):
        environment = os.environ | desk.wrapper.environment
        done = subprocess.run(
            [AGENT, "hook", *words], input=data, env=environment, capture_output=True
        )
        assert (done.returncode, bool(done.stderr)) == (0, True)
        return done.stdout

    assert run() == run("--what") == run("codex") == run("codex", data=b"[]") == b""
    assert [it["violation"] for it in desk.wrapper.calls()] == ["hook-fault"] * 2
    desk.publish({"my-notes": block()})
    (desk.home / ".mcp-roster").rename(desk.home / "moved")
    (desk.home / ".mcp-roster").touch()
    assert b"deny" in run("codex", data=json.dumps(event("codex", "my-notes")).encode())


@pytest.mark.parametrize("client", ["claude-code", "codex"])
def test_the_usual_call_loads_almost_nothing(desk, client):
    desk.publish(approved(desk), mode="enforce", rate=10)
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "roster_agent", "hook", client],
        input=json.dumps(event(client, "my-notes")),
        env=os.environ | desk.wrapper.environment,
        capture_output=True,
        text=True,
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "roster_agent.enforce.hook.call" in loaded
    assert loaded.isdisjoint({"dataclasses", "argparse", "roster_inventory", "roster_cli"})
    assert [it["outcome"] for it in desk.wrapper.calls()] == ["unknown"]
