"""The servers in a gateway's file are installs of their own."""

import json

import pytest

from roster_agent.launch import gateways
from tests.support.homes import ScratchHome


@pytest.fixture
def home(tmp_path):
    return ScratchHome(tmp_path)


def scan(home, line, **more):
    command, *args = line.split()
    entry = {"command": command, "args": args, "cwd": str(home.path / "app")} | more
    for path in (".cursor/mcp.json", ".claude.json"):
        home.write(path, {"mcpServers": {"hub": entry}})
    return home.scan()


def listed(found):
    return [(it.name, it.server) for it in found.installs if it.client == "gateway"]


NOTES = {"command": "npx", "args": ["-y", "notes@1.0.0"], "env": {"API_KEY": "correct-horse"}}
HUB = {"mcpServers": {"notes": NOTES, "off": NOTES | {"disabled": True}}}
MANAGED = {"notes": NOTES | {"profile_tags": ["work"]}, "other": {"command": "uvx", "args": ["b"]}}
SERVICE = {"environment": {"API_KEY": "correct-horse"}}
PULLED = {"services": {"notes": SERVICE | {"image": "acme/notes:1"}, "db": {"image": "postgres"}}}
BUILT = {"services": {"notes": SERVICE | {"build": "."}}}


@pytest.mark.parametrize(
    ("line", "file", "content", "server"),
    [
        ("npx mcp-hub --config servers.json", "app/servers.json", HUB, "pkg:npm/notes"),
        ("npx some-gateway --config=~/all.yaml", "all.yaml", HUB, "pkg:npm/notes"),
        ("env GATEWAY_CONFIG=a.json some-gateway", "app/a.json", HUB, "pkg:npm/notes"),
        ("mcpm run notes", ".config/mcpm/servers.json", MANAGED, "pkg:npm/notes"),
        ("uvx mcpm profile run work", ".config/mcpm/servers.json", MANAGED, "pkg:npm/notes"),
        ("docker compose run --rm notes", "app/compose.yaml", PULLED, "pkg:docker/acme/notes"),
        ("docker-compose -f a.yml run notes", "app/a.yml", BUILT, "pkg:docker/app-notes"),
    ],
)
def test_each_is_listed_once_and_keeps_its_secrets(home, line, file, content, server):
    home.write(file, "\ufeff" + json.dumps(content))
    found = scan(home, line).released()
    assert listed(found) == [("notes", server)]
    assert "correct-horse" not in repr(found) and "inline-secret" in repr(found)
    assert listed(scan(home, line, disabled=True)) == []


def test_gateways_may_start_each_other(home):
    for name, other in (("a", "b"), ("b", "a")):
        inner = {"command": "some-gateway", "args": ["--config", f"~/{other}.json"]}
        home.write(f"{name}.json", {"mcpServers": {"inner": inner, name: NOTES}})
    names = [name for name, _ in listed(scan(home, "some-gateway --config ~/a.json"))]
    assert sorted(names) == ["a", "b", "inner", "inner"]


def test_a_padded_file_is_a_problem(home, monkeypatch):
    monkeypatch.setattr(gateways, "MAX_LISTED", 2)
    home.write("all.json", {"mcpServers": dict.fromkeys("abc", NOTES)})
    (problem,) = scan(home, "some-gateway --config ~/all.json").problems
    assert "more than 2 servers" in problem.reason


@pytest.mark.parametrize(
    ("text", "is_watched", "is_problem"),
    [
        ('{"mcpServers": {', True, True),
        ('{"mcpServers": {}}', True, False),
        ("theme = dark", True, False),
        ('{"theme": "dark"}', False, False),
        ('{"servers": {"mine": {"url": "https://ana.acme.test"}}}', True, False),
    ],
)
def test_a_file_that_lists_no_server(home, text, is_watched, is_problem):
    home.write("all.json", text)
    found = scan(home, "npx notes --config ~/all.json")
    assert (str(home.path / "all.json") in found.watch, bool(found.problems), listed(found)) == (
        is_watched,
        is_problem,
        [],
    )
