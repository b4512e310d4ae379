"""The built packages, and bounded ways to run things and wait for them."""

import json
import subprocess
import time

import pytest

from roster_cli import __version__
from tests.support.programs import ROOT

DIST = ROOT / "dist"
OLDER = "0.0.1"
# On a busy machine a step takes ten times as long. These limits only end one that hangs.
STEP_SECONDS = 300
PATIENT = pytest.mark.timeout(1800)


def package(ending, folder=DIST, version=__version__):
    path = folder / f"mcp-roster-{version}-{ending}"
    return path if path.exists() else pytest.skip(f"needs {path.name}; run `make packages`")


def run(*command, check=True, seconds=STEP_SECONDS, **options):
    options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        errors="replace",
        timeout=seconds,
        **options,
    )
    failure = f"{command} exited with {done.returncode}\n{done.stdout}{done.stderr}"
    assert not check or done.returncode == 0, failure
    return done


def until(look, holds=bool, seconds=STEP_SECONDS):
    """Look until what is seen holds. A look starts processes, so it is not done often."""
    deadline = time.monotonic() + seconds
    while not holds(seen := look()):
        assert time.monotonic() < deadline, f"still {seen}"
        time.sleep(1)
    return seen


def becomes(look, expected):
    until(look, lambda seen: seen == expected)


def config(*names, version="1.0.0"):
    servers = {name: {"command": "npx", "args": [f"example-{name}@{version}"]} for name in names}
    return json.dumps({"mcpServers": servers})


def server_names(collector):
    servers = collector.listing("servers")
    return {name for server in servers if server["devices"] for name in server["names"]}


def versions(collector):
    return [device["agent_version"] for device in collector.listing("devices")]


def mdm_files(collector):
    collector.command("mdm", "--url", collector.url, "--out", collector.folder / "mdm")
    return collector.folder / "mdm"
