import json
import os
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roster_agent.commands.fix import session
from roster_agent.commands.fix.rewriting import rewrite
from roster_inventory.identity import server_id
from tests.support.clients import RealClient
from tests.support.commands import agent_command
from tests.support.packages import Laptop
from tests.support.programs import AGENT

NOTES = {"command": "npx", "args": ["-y", "notes-mcp", "--token", "canary-0a1b2c3d4e5f"]}
CONFIGS = {
    ".config/Code/User/mcp.json": (
        '\ufeff{\r\n  // mine\r\n  "servers": {"notes": {\r\n    "command": "npx", /* runner */\r\n'
        '    "args": [\r\n      "-y", // quietly\r\n      "notes-mcp",\r\n    ],\r\n  },\r\n'
        '  "bare": {"command": "/opt/bare"}},\r\n}\r\n'
    ),
    ".codex/config.toml": (
        '# mine\n[mcp_servers.notes]\ncommand = "npx" # runner\nargs = ["-y", "notes-mcp"]\n\n'
        '[mcp_servers.bare]\ncommand = "/opt/bare"\n'
    ),
    ".config/goose/config.yaml": (
        "# mine\nextensions:\n  notes:\n    type: stdio\n    cmd: npx # runner\n    args:\n"
        "    - -y\n    - notes-mcp\n  bare:\n    cmd: '/opt/bare'\n    type: stdio\n"
    ),
    ".continue/config.yaml": (
        '# mine\nmcpServers:\n  - command: "/opt/bare" # runner\n    name: bare\n'
        '  - {name: notes, command: "npx", args: [-y, "notes-mcp"]}\n'
    ),
    ".config/opencode/opencode.jsonc": (
        '// mine\n{"mcp": {"notes": {"command": ["npx", "notes-mcp"]}, // runner\n'
        '"bare": {"command": ["/opt/bare"]}}}'
    ),
    ".config/zed/settings.json": (
        '// mine\n{"context_servers": {"bare": {"command": "/opt/bare"}, // runner\n"notes":\n'
        '{"command": {"path": "sh", "args": ["-c", "KEY=canary-0a1b2c3d4e5f npx notes-mcp"]}}}}'
    ),
}


@pytest.fixture
def laptop(tmp_path):
    laptop = Laptop(tmp_path / "home", tmp_path / "cache")
    laptop.npx_install("notes-mcp", "1.4.2")
    return laptop


@pytest.fixture
def agent(laptop):
    def run(command, *options, code=0):
        done = agent_command(command, "--home", laptop.home, *options, check=False)
        out = done.stdout + done.stderr
        assert done.returncode == code, out
        assert "canary" not in out
        return json.loads(out)["servers"] if command == "scan" else out

    return run


@pytest.mark.parametrize("relative", CONFIGS)
def test_pinning_and_wrapping_keep_comments_and_the_server_and_undo_exactly(
    laptop, agent, relative
):
    config = laptop.write(relative, CONFIGS[relative], 0o640)
    before = agent("scan", "--json")
    assert "notes-mcp@1.4.2" in agent("fix", "--pin", "--wrap", "--rate", "60", "--yes")
    agent("fix", "--wrap", "--rate", "30", "--yes")
    after = agent("scan", "--json")
    assert [item["server"] for item in after] == [item["server"] for item in before]
    assert {item["name"]: item["pin"] for item in after} == {"notes": "pinned", "bare": "local"}
    assert {(item["launch"]["command"], *item["launch"]["args"][:2]) for item in after} == {
        (AGENT, "wrap", "--rate")
    }
    assert "mine" in config.read_text() and "runner" in config.read_text()
    assert config.stat().st_mode & 0o777 == 0o640
    assert b"canary" not in Path(os.environ["MCP_ROSTER_STATE_DIR"], "fix.json").read_bytes()
    agent("fix", "--undo", "--yes")
    agent("fix", "--undo", "--yes")
    assert config.read_bytes() == CONFIGS[relative].encode()
    assert "no change" in agent("fix", "--undo", "--yes", code=2)


def test_it_shows_the_change_and_writes_nothing_unasked(laptop, agent):
    config = laptop.write(".cursor/mcp.json", {"mcpServers": {"notes": NOTES}})
    before = config.read_bytes()
    shown = agent("fix")
    assert "- npx -y notes-mcp --token" in shown and "+ npx -y notes-mcp@1.4.2 --token" in shown
    assert config.read_bytes() == before


def test_a_file_that_changed_meanwhile_is_refused(laptop, agent):
    config = laptop.write(".cursor/mcp.json", {"mcpServers": {"notes": NOTES}})
    with mock.patch.object(session, "agreed", lambda _: config.write_text("{}")):
        assert "changed meanwhile" in agent("fix", code=2)
    assert [path.read_text() for path in config.parent.iterdir()] == ["{}"]


@pytest.mark.parametrize(
    ("rule", "outcome"),
    [
        ({"versions": ["1.9.0", "1.10.0"]}, "notes-mcp@1.10.0"),
        ({"versions": ["2.0.0-beta.1", "2.0.0"]}, "notes-mcp@2.0.0 "),
        ({"versions": ["1.4.2", "2.0.0"]}, "notes-mcp@1.4.2"),
        ({"blocks": [["1.4.2", None]]}, "no version is approved and free of blocks"),
        ({"blocks": [[None, None]]}, "the server is blocked"),
    ],
)
def test_the_approved_version_wins(laptop, agent, rule, outcome):
    laptop.write(".cursor/mcp.json", {"mcpServers": {"notes": NOTES}})
    agent("scan", "--json")
    decide(**rule)
    assert outcome in agent("fix")


@pytest.mark.parametrize(
    ("rule", "outcome"),
    [
        ({"versions": ["1.4.2"], "blocks": [["2.0.0", None]]}, "+ npx notes-mcp@1.4.2"),
        ({"versions": ["1.4.2"]}, "+ npx notes-mcp@1.4.2"),
        ({"versions": ["1.4.2", "2.0.0"]}, "Nothing to change"),
        ({}, "Nothing to change"),
        ({"blocks": [["2.0.0", None]]}, "no version is approved and free of blocks"),
    ],
)
def test_rolling_back_moves_only_what_is_not_approved(laptop, agent, rule, outcome):
    entry = {"command": "npx", "args": ["notes-mcp@2.0.0"]}
    config = laptop.write(".cursor/mcp.json", {"mcpServers": {"notes": entry}})
    agent("scan", "--json")
    decide(**rule)
    assert outcome in agent("fix", "--rollback", "--yes")
    assert ("notes-mcp@1.4.2" in config.read_text()) == outcome.startswith("+")


@pytest.mark.parametrize("relative", CONFIGS)
def test_switching_off_takes_out_one_entry_and_undoes_exactly(laptop, agent, relative):
    config = laptop.write(relative, CONFIGS[relative])
    agent("scan", "--json")
    decide(blocks=[[None, None]])
    for names, left in (((), "bare"), (("bare",), "notes")):
        assert "Done" in agent("fix", "--off", *names, "--yes")
        assert [item["name"] for item in agent("scan", "--json")] == [left]
        assert "mine" in config.read_text()
        assert b"canary" not in Path(os.environ["MCP_ROSTER_STATE_DIR"], "fix.json").read_bytes()
        agent("fix", "--undo", "--yes")
        assert config.read_bytes() == CONFIGS[relative].encode()
    assert not os.listdir(Path(os.environ["MCP_ROSTER_STATE_DIR"], "off"))


def test_entries_come_back_into_a_file_that_its_client_rewrote(laptop, agent):
    servers = {"notes": NOTES, "web": {"url": "https://mcp.example.com/mcp"}}
    config = laptop.write(".claude.json", {"mcpServers": servers})
    agent("fix", "--off", "notes", "web", "--yes")
    assert json.loads(config.read_text()) == {"mcpServers": {}}
    config.write_text(json.dumps({"numStartups": 9, "mcpServers": {}}, indent=2))
    agent("fix", "--undo", "--yes")
    assert json.loads(config.read_text()) == {"numStartups": 9, "mcpServers": servers}


@pytest.mark.parametrize(
    ("line", "options", "expected"),
    [
        ("wrap --rate 5 --log-arguments -- x", "--wrap", "wrap --rate 5 --log-arguments -- x"),
        (
            "wrap --log-arguments --rate=5 -- x",
            "--wrap --rate 9",
            "wrap --log-arguments --rate 9 -- x",
        ),
        ("wrap x --token canary-0a1b2c -- y", "--wrap", "wrap -- x --token canary-0a1b2c -- y"),
        ("wrap --rate 5 x --token canary-0a1b2c -- y", "--unwrap", "--token canary-0a1b2c -- y"),
        ("wrap --later canary-0a1b2c -- x", "--unwrap", "wrap --later canary-0a1b2c -- x"),
    ],
)
def test_a_wrapper_written_by_hand_keeps_its_options_and_its_server(
    laptop, agent, line, options, expected
):
    document = {"mcpServers": {"x": {"command": "mcp-roster", "args": line.split()}}}
    config = laptop.write(".cursor/mcp.json", document)
    agent("fix", *options.split(), "--yes")
    assert json.loads(config.read_text())["mcpServers"]["x"]["args"] == expected.split()
    for journal in Path(os.environ["MCP_ROSTER_STATE_DIR"]).glob("fix.json"):
        assert b"canary" not in journal.read_bytes()
        agent("fix", "--undo", "--yes")
    assert json.loads(config.read_text()) == document


@pytest.mark.parametrize(
    ("relative", "text"),
    [
        (".cursor/mcp.json", '{"mcpServers": {"x": {"command": "x", "args": [\n// "-v"\n]}}}'),
        (".codex/config.toml", '[mcp_servers.x]\r\ncommand = "x"\r\n'),
        (
            ".config/goose/config.yaml",
            'extensions:\n  x:\n    cmd: "x"\n    args: [ # none\n    ]\n',
        ),
    ],
)
def test_an_entry_without_arguments_keeps_its_comments_and_line_ends(laptop, agent, relative, text):
    config = laptop.write(relative, text)
    agent("fix", "--wrap", "--yes")
    assert "wrap" in (wrapped := config.read_bytes().decode())
    assert (wrapped.count("\r\n") == wrapped.count("\n")) == ("\r" in text)
    agent("fix", "--undo", "--yes")
    assert config.read_bytes() == text.encode()


@pytest.mark.parametrize(
    ("entry", "option", "code", "words"),
    [
        ("cmd: env\n    args: [A=1, mcp-roster, wrap, --, x]", "--wrap", 0, "further along"),
        ("cmd: npx -y\n    args: [notes-mcp]", "--wrap", 0, "inside its command"),
        ("cmd: mcp-roster\n    args: [wrap, # why\n      --, x]", "--unwrap", 2, "a comment"),
        ("cmd: npx\n    args: &shared [notes-mcp]", "--pin", 2, "shares words"),
        ("cmd: npx\n    args: [notes-mcp", "--pin", 0, "not valid YAML"),
    ],
)
def test_what_cannot_be_edited_safely_is_left_and_named(laptop, agent, entry, option, code, words):
    config = laptop.write(".config/goose/config.yaml", text := f"extensions:\n  x:\n    {entry}\n")
    assert words in agent("fix", option, "--yes", code=code)
    assert config.read_text() == text


def test_a_hostile_version_never_reaches_a_command_line(laptop, agent):
    laptop.npx_install("notes-mcp", "1.0.0; reboot")
    laptop.write(".cursor/mcp.json", {"mcpServers": {"notes": NOTES}})
    assert "Nothing to change" in agent("fix", "--yes")


def test_links_projects_and_same_named_entries(laptop, agent):
    laptop.uvx_install("2.0.0")
    python = {"command": "uvx", "args": ["--from", "notes-mcp[all]>=1", "notes-mcp"]}
    shop = str(laptop.home / "shop")
    document = {
        "mcpServers": {"notes": NOTES},
        "projects": {shop: {"mcpServers": {"notes": python}}},
    }
    real = laptop.write("dotfiles/claude.json", document)
    (laptop.home / ".claude.json").symlink_to(real)
    shared = laptop.write("shop/.mcp.json", {"mcpServers": {"team": NOTES}})
    agent("fix", "--yes")
    assert "notes-mcp@1.4.2" in real.read_text() and "notes-mcp[all]==2.0.0" in real.read_text()
    assert "@1.4.2" not in shared.read_text()
    # The client rewrites its file in its own layout; undo still finds the entries.
    real.write_text(json.dumps(json.loads(real.read_text()) | {"numStartups": 2}, indent=2))
    agent("fix", "--undo", "--yes")
    assert json.loads(real.read_text()) == document | {"numStartups": 2}
    agent("fix", "team", "--projects", "--yes")
    assert "@1.4.2" in shared.read_text()


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_real_clients_accept_a_fixed_config(laptop, agent, client):
    real = RealClient(client, laptop.home)
    scope = ("-s", "user") if client == "claude" else ()
    real.run("mcp", "add", *scope, "notes", "--", "npx", "--offline", "notes-mcp")
    agent("fix", "--pin", "--wrap", "--yes")
    read_back = " ".join(real.run("mcp", "get", "notes").split())
    assert AGENT in read_back and "wrap -- npx --offline notes-mcp@1.4.2" in read_back


_WORDS = st.lists(st.text(st.characters(exclude_categories=("Cs",)), min_size=1), min_size=1)


@given(_WORDS, _WORDS, st.sampled_from([None, 2, "\t"]))
def test_any_words_can_be_put_in_front_and_taken_away(words, front, indent):
    entry = {"command": words[0]} | ({"args": words[1:]} if words[1:] else {})
    data = json.dumps({"a": {"b": entry}, "z": words}, indent=indent, ensure_ascii=False).encode()
    wrapped = rewrite("json", data, {("a", "b"): [*front, *words]})
    assert json.loads(wrapped)["a"]["b"] == {"command": front[0], "args": [*front[1:], *words]}
    assert rewrite("json", wrapped, {("a", "b"): words}) == data


def decide(**rule):
    policy = {"version": 1, "mode": "report", "rate": None, "contact": ""}
    policy["servers"] = {server_id(f"pkg:{kind}/notes-mcp"): rule for kind in ("npm", "pypi")}
    path = Path(os.environ["MCP_ROSTER_STATE_DIR"], "policy.json")
    path.parent.mkdir(mode=0o700, exist_ok=True)
    path.write_text(json.dumps(policy))


@pytest.mark.parametrize("by_digest", [False, True])
@pytest.mark.parametrize("approved", [[], ["1.4.2"], ["1.0.0", "1.4.2"]])
def test_it_pins_an_approved_version_or_refuses_when_the_installed_one_is_blocked(
    laptop, agent, approved, by_digest
):
    config = laptop.write(".cursor/mcp.json", {"mcpServers": {"notes": NOTES}})
    digest = laptop.artifact("npx", "notes-mcp").sha256
    decide(versions=approved, blocks=[[None, digest] if by_digest else ["1.4.2", None]])
    said = agent("fix", "--yes")
    assert "1.4.2" not in config.read_text()
    assert (
        ("notes-mcp@1.0.0" in config.read_text())
        == ("1.0.0" in approved)
        == ("left alone" not in said)
    )


@pytest.mark.parametrize("runner", ["npx", "uvx"])
def test_an_entry_whose_data_would_stay_behind_is_left_alone(laptop, agent, runner):
    folder = laptop.npx_install() if runner == "npx" else laptop.uvx_install() / "notes_mcp"
    if runner == "uvx":
        decide(versions=["2.0.0"])
    config = laptop.write(
        ".cursor/mcp.json", {"mcpServers": {"notes": {"command": runner, "args": ["notes-mcp"]}}}
    )
    before, data = config.read_text(), laptop.write(folder / "dist/memory.jsonl", "{}")
    assert f"it keeps data in {data}" in agent("fix", "--yes")
    assert config.read_text() == before
    data.unlink()
    agent("fix", "--yes")
    assert config.read_text() != before
