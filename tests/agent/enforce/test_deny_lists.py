"""What the agent writes in the clients' managed settings, and what it says of that."""

import json
import os
import threading

import pytest

from roster_agent.enforce.managed import writing
from roster_agent.enforce.managed.targets import Target
from roster_agent.host.state.storage import load
from tests.support.commands import agent_command
from tests.support.enforcing import CLAUDE, CONFIGS, COPILOT, GEMINI, Desk, block
from tests.support.programs import eventually

SECRET = "ghp_" + "a1B2c3D4e5F6" * 3
COMPANY = """// Managed by IT.
{"mcp": {"excluded": ["theirs"]}, "ui": {"theme": "x"},
 "hooks": {"BeforeTool": [{"hooks": [{"type": "command", "command": "audit"}]}]}}
"""


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def command(desk, monkeypatch, *words):
    monkeypatch.setenv("MCP_ROSTER_MANAGED_ROOT", str(desk.root))
    for name, value in desk.wrapper.environment.items():
        monkeypatch.setenv(name, value)
    return agent_command(*words).stdout


def blocked_everywhere(desk):
    bad = desk.server("bad")
    for client in (*CONFIGS, "codex"):
        desk.configure(client, {"bad": bad, "good": desk.server("good")})
    desk.scan()
    desk.publish({"bad": block()})
    return [{"serverCommand": [bad["command"], *bad["args"]]}]


def test_a_block_reaches_each_client_as_far_as_it_allows_and_a_lift_undoes_it(desk):
    rules = blocked_everywhere(desk)
    assert desk.managed(CLAUDE)["deniedMcpServers"] == rules
    assert desk.managed(CLAUDE)["desktopMcpServersListScope"] == "all"
    assert desk.managed(COPILOT)["deniedMcpServers"] == rules
    assert desk.managed(GEMINI)["mcp"] == {"excluded": ["bad"]}
    both = dict.fromkeys(("claude-code", "copilot-cli", "gemini-cli"), ("hook", "list"))
    hook = dict.fromkeys(("codex", "cursor"), ("hook",))
    rest = {"vscode": ("list",), "claude-desktop": ("list",), "windsurf": "no-means"}
    assert desk.stops() == {(client, "bad"): by for client, by in (both | hook | rest).items()}
    assert desk.record().revision == 7

    # Our own denial is not the user's or the company's switch.
    assert all(install.enabled for install in desk.scan())
    assert desk.managed(GEMINI)["mcp"] == {"excluded": ["bad"]}
    assert {it.client for it in desk.installs if it.hooked} == both.keys() | hook.keys()

    desk.publish({})
    assert not desk.stops()
    assert not any(
        b"bad" in data.replace(os.fsencode(desk.state.path), b"") for data in desk.files().values()
    )
    desk.apply(enforce=False)
    assert not list(desk.etc.iterdir())
    assert not desk.record().enforce


@pytest.mark.parametrize("end", ["off", "uninstall", "moved"])
def test_the_company_s_settings_stay_and_come_back_to_the_byte(desk, end, monkeypatch):
    desk.put(GEMINI, COMPANY).chmod(0o444)
    desk.put(COPILOT, {"deniedMcpServers": []})
    desk.put("cursor/hooks.json", {"version": 1, "hooks": {}})
    desk.put("codex/hooks.json", "{}")
    before = desk.files()
    blocked_everywhere(desk)
    settings = desk.managed(GEMINI)
    assert (settings["mcp"]["excluded"], settings["ui"]) == (["theirs", "bad"], {"theme": "x"})
    assert len(settings["hooks"]["BeforeTool"]) == 2
    if end == "uninstall":
        command(desk, monkeypatch, "unenforce")
    elif end == "moved":
        desk.apply(managed_root=str(desk.root / "other"))
    else:
        desk.apply(enforce=False)
    assert desk.files() == before
    assert (desk.etc / GEMINI).stat().st_mode & 0o777 == 0o444


def test_what_the_company_denies_or_adds_meanwhile_outlives_us(desk):
    desk.put(GEMINI, {"mcp": {"excluded": ["bad"]}})
    blocked_everywhere(desk)
    assert not any(
        it.enabled for it in desk.installs if (it.client, it.name) == ("gemini-cli", "bad")
    )
    desk.put(GEMINI, desk.managed(GEMINI) | {"new": 1})
    desk.apply(enforce=False)
    assert desk.managed(GEMINI) == {"mcp": {"excluded": ["bad"]}, "new": 1}
    assert list(desk.files()) == [GEMINI]


@pytest.mark.parametrize("content", ["{ half", "[]", '{"deniedMcpServers": "all"}'])
def test_a_shared_file_that_we_cannot_extend_is_left_alone_and_reported(desk, content):
    path = desk.put(COPILOT, content)
    desk.put(CLAUDE, "{ half")
    rules = blocked_everywhere(desk)
    assert path.read_text() == content
    assert desk.stops()["vscode", "bad"] == "write-failed"
    assert desk.managed(CLAUDE)["deniedMcpServers"] == rules


def test_no_secret_reaches_a_file_that_every_user_reads(desk):
    servers = {
        "flag": desk.server("flag", "--token", SECRET),
        "word": desk.server("word", "hunter2hunter2"),
        "variable": desk.server("variable", "${DATA}/x"),
        "query": {"url": f"https://a.example/mcp?key={SECRET}"},
        SECRET: {"url": f"https://c.example/mcp?key={SECRET}"},
        "open": {"url": "https://b.example/mcp"},
    }
    desk.configure("claude-code", servers)
    desk.scan()
    desk.publish({install.name: block() for install in desk.installs})
    names = [{"serverName": name} for name in ("flag", "query", "variable", "word")]
    assert desk.managed(CLAUDE)["deniedMcpServers"] == [
        *names,
        {"serverUrl": "https://b.example/mcp"},
        {"serverUrl": "https://c.example/mcp?*"},
    ]
    written = [p.read_bytes() for p in (desk.root.parent / "state").rglob("*") if p.is_file()]
    for data in (*written, *desk.files().values()):
        assert SECRET.encode() not in data
        assert b"hunter2" not in data


def test_a_block_of_one_version_denies_those_that_have_it_or_may_fetch_it(desk):
    specs = {"it": "@1.2.3", "other": "@1.2.4", "any": "", "near": "@^1.0.0", "far": "@^2.0.0"}
    entries = {name: {"command": "npx", "args": [f"notes-mcp{it}"]} for name, it in specs.items()}
    desk.configure("gemini-cli", entries)
    desk.scan()
    desk.publish({"it": block(version="1.2.3")})
    assert desk.managed(GEMINI)["mcp"]["excluded"] == ["any", "it", "near"]


def test_a_name_that_an_innocent_entry_shares_is_not_denied(desk):
    desk.configure("vscode", {"notes": desk.server("bad", "--token", SECRET)})
    desk.scan()
    desk.publish({"notes": block()})
    assert desk.managed(COPILOT)["deniedMcpServers"] == [{"serverName": "notes"}]
    desk.configure("copilot-cli", {"notes": desk.server("good")})
    desk.scan()
    assert not desk.managed(COPILOT)
    assert desk.stops() == {("vscode", "notes"): "ambiguous"}


def test_the_list_follows_an_edit_and_outlasts_a_half_saved_config(desk):
    blocked_everywhere(desk)
    desk.configure("claude-desktop", {})
    desk.configure("claude-code", {"bad": (edited := desk.server("bad", "--verbose"))})
    desk.scan()
    rules = [{"serverCommand": [edited["command"], *edited["args"]]}]
    assert desk.managed(CLAUDE)["deniedMcpServers"] == rules
    (desk.home / ".claude.json").write_text("{ half")
    desk.scan()
    desk.apply(enforce=False, complete=False)
    assert desk.managed(CLAUDE)["deniedMcpServers"] == rules


def test_settings_that_override_ours_are_named(desk, monkeypatch):
    desk.put(
        "claude-code/managed-settings.json", {"disableAllHooks": True, "allowedMcpServers": []}
    )
    blocked_everywhere(desk)
    with (desk.home / ".codex/config.toml").open("a") as file:
        file.write("[features]\nhooks = false\n")
    desk.scan()
    stops = desk.stops()
    assert stops["claude-code", "bad"] == ("list",)
    assert (stops["codex", "bad"], stops["claude-desktop", "bad"]) == (
        "user-disabled",
        "overridden",
    )
    assert "desktopMcpServersListScope" not in desk.managed(CLAUDE)
    assert not any(it.hooked for it in desk.installs if it.client in ("codex", "claude-code"))
    checks = json.loads(command(desk, monkeypatch, "doctor", "--json"))["checks"]
    told = {it["summary"].partition(":")[0]: it for it in checks if it["check"] == "enforce"}
    assert "disableAllHooks" in told["claude-code"]["summary"]
    assert [told[it]["severity"] for it in ("codex", "cursor", "gemini-cli")] == ["low", None, None]


def test_root_grants_the_service_deny_rules_and_nothing_else(desk, monkeypatch):
    real = Target.path
    monkeypatch.setattr(Target, "path", lambda target, _: real(target, str(desk.root)))
    wished = desk.state.file(writing.WISHES_FILE)

    def root():
        eventually(lambda: os.path.exists(wished))
        writing.write_all(load(wished, writing.Wishes), "/public", None)

    (helper := threading.Thread(target=root)).start()
    rules = {"claude-code": [{"serverName": "bad"}, {"serverName": "x", "hooks": "y"}, "z"]}
    assert not writing.ask_root(writing.Wishes(enforce=True, rules=rules), "/public", desk.state)
    helper.join()
    assert desk.managed(CLAUDE)["deniedMcpServers"] == [{"serverName": "bad"}]
