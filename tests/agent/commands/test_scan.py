import json
import subprocess
import sys

import pytest

from roster_agent.host.files.reader import Reader
from roster_agent.scan import read_config
from roster_cli.errors import CommandError
from tests.support.homes import SERVER, ScratchHome, run_scan, servers
from tests.support.programs import AGENT


@pytest.fixture
def home(tmp_path):
    home = ScratchHome(tmp_path / "home")
    home.write(".cursor/mcp.json", servers("notes"))
    return home


def test_the_table_says_what_is_wrong_and_what_was_not_read(home, capsys):
    home.write("code/clone/.mcp.json", {"mcpServers": {"wiki": {"url": "https://wiki.example"}}})
    home.write(".claude.json", "{ half saved")
    run_scan("--home", home.path)
    text = capsys.readouterr().out
    rows = [line.split() for line in text.splitlines()]
    user = home.home.user
    assert ["notes", "cursor", user, "user", "example-notes-mcp", "unpinned"] in rows
    assert ["wiki", "claude-code", user, "~/code/clone", "wiki.example", "unopened"] in rows
    assert "example-notes-mcp@VERSION" in text
    assert "~/.claude.json\n    it is not valid JSON" in text
    assert "2 servers in 2 clients. 1 config file not read in full." in text


def test_a_narrow_terminal_gets_servers_under_their_files(home, capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("TERM", "unknown")
    home.write("code/clone/.mcp.json", servers("wiki"))
    run_scan("--home", home.path)
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[:2] == [
        "claude-code ~/code/clone/.mcp.json (unopened)",
        "wiki example-notes-mcp unpinned",
    ]
    assert max(map(len, lines)) <= 80


@pytest.mark.parametrize("terminal", [True, False])
def test_names_stay_text(home, capsys, monkeypatch, terminal):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    monkeypatch.setenv("TERM", "unknown")
    name = "\x1b[2J[red]x\u202e\n"
    home.write(f"{name}/.mcp.json", {"mcpServers": {name: SERVER, "bad": 1}})
    run_scan("--home", home.path)
    text = capsys.readouterr().out
    assert r"\x1b[2J[red]x\u202e\n" in text
    assert not {"\x1b", "\u202e"} & set(text)


@pytest.mark.parametrize(("severity", "code"), [("low", 1), ("medium", 1), ("high", 0)])
def test_fail_on(home, severity, code):
    assert run_scan("--home", home.path, "--json", "--fail-on", severity) == code


def test_an_empty_home_and_a_missing_one(tmp_path, capsys):
    assert run_scan("--home", tmp_path) == 0
    assert capsys.readouterr().out == "No MCP servers found.\n"
    with pytest.raises(CommandError, match="not a folder"):
        run_scan("--home", tmp_path / "absent")


def test_scanning_needs_no_state_folder(home, capsys, monkeypatch):
    monkeypatch.setenv("MCP_ROSTER_STATE_DIR", f"{home.write('file')}/state")
    assert run_scan("--home", home.path, "--json") == 0
    assert [server["name"] for server in json.loads(capsys.readouterr().out)["servers"]] == [
        "notes"
    ]


def test_a_scan_runs_nothing_writes_nothing_and_loads_no_heavy_library(home):
    program = home.write("bin/server", f"#!/bin/sh\ntouch {home.path}/ran\n")
    program.chmod(0o755)
    home.write(".claude.json", {"mcpServers": {"local": {"command": str(program)}}})
    before = set(home.path.rglob("*"))
    command = [sys.executable, "-X", "importtime", AGENT, "scan", "--home", home.path, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert len(json.loads(done.stdout)["servers"]) == 2
    assert set(home.path.rglob("*")) == before
    loaded = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "json" in loaded
    assert not loaded & {"pydantic", "httpx", "cryptography", "rich"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", servers("it") | {"extensions": {"recommendations": ["x"]}}),
        ("a.json", {"mcp": {"it": {"command": ["npx"]}}}),
        ("a.json", {"projects": {"/code/shop": servers("it")}}),
        ("a.json", {"it": SERVER}),
        ("it.json", SERVER),
        ("a.toml", "[mcp_servers.it]\ncommand = 'npx'"),
        ("a.yml", "extensions:\n  it: {cmd: npx}\n  own: {type: builtin}"),
    ],
)
def test_one_file_of_an_unknown_client(home, name, content):
    entries, problems = read_config(str(home.write(name, content)), Reader(home.home))
    assert ([(entry.name, entry.command) for entry in entries], problems) == ([("it", "npx")], [])


def test_one_file_that_is_missing(home):
    entries, problems = read_config(f"{home.path}/absent.json", Reader(home.home))
    assert (entries, [problem.reason for problem in problems]) == ([], ["it does not exist"])
