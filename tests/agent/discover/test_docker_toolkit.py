import json

import pytest
import yaml

from tests.support.homes import ScratchHome

TIME = f"mcp/time@sha256:{'1' * 64}"
CATALOGUE = {
    "time": {"description": "Clocks.\n\nAnd zones.", "image": TIME},
    "notes": {"remote": {"url": "https://notes.example.com/sse", "transport_type": "sse"}},
    "fetch": {"image": "mcp/fetch"},
}


@pytest.fixture
def home(tmp_path):
    return ScratchHome(tmp_path, "macos")


def gateway(home, *options):
    entry = {"command": "docker", "args": ["mcp", "gateway", "run", *options]}
    home.write(".cursor/mcp.json", {"mcpServers": {"MCP_DOCKER": entry}})


def listed(home):
    scan = home.scan()
    assert (scan.problems, scan.gaps) == ((), ())
    return {each.name: each.server for each in scan.installs if each.name != "MCP_DOCKER"}


@pytest.mark.parametrize("others", [0, 3000])
def test_each_enabled_server_is_listed_as_its_image_or_address(home, others):
    padding = {f"other-{n}": {"image": f"mcp/other-{n}"} for n in range(others)}
    text = yaml.safe_dump({"version": 2, "registry": CATALOGUE | padding})
    home.write(".docker/mcp/catalogs/docker-mcp.yaml", text.replace("\n", "\r\n"))
    home.write(".docker/mcp/registry.yaml", "registry:\n  time: {ref: ''}\n  notes:\n  own: {}\n")
    gateway(home)
    found = listed(home)
    assert found.pop("own").startswith("named:")
    assert found == {"time": "pkg:docker/mcp/time", "notes": "https://notes.example.com/sse"}
    gateway(home, "--servers=fetch,time")
    assert set(listed(home)) == {"time", "notes", "own", "fetch"}


def test_profiles_are_listed_and_a_server_in_several_counts_once(home):
    time = {"type": "image", "image": TIME, "snapshot": {"server": {"name": "time"}}}
    remote = {"type": "remote", "endpoint": "https://notes.example.com/mcp"}
    profiles = {
        "default": [time, remote | {"snapshot": {"server": {"name": "notes"}}}],
        "work": [time, {"type": "image", "image": "mcp/fetch:1.0"}],
        "zoo": [time | {"image": "acme/time"}],
    }
    rows = [(name, json.dumps(servers)) for name, servers in profiles.items()]
    home.database(".docker/mcp/mcp-toolkit.db", "working_set(id, servers)", *rows)
    home.write(".docker/mcp/registry.yaml", "registry:\n  time: {ref: ''}\n")
    assert listed(home) == {
        "time": "pkg:docker/mcp/time",
        "notes": "https://notes.example.com/mcp",
        "fetch": "pkg:docker/mcp/fetch",
        "zoo/time": "pkg:docker/acme/time",
    }


def test_a_broken_registry_is_a_problem(home):
    path = home.write(".docker/mcp/registry.yaml", "registry: {time")
    assert [problem.path for problem in home.scan().problems] == [str(path)]
