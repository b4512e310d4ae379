"""The agent claims a stop only where a user's client can have the hook or the list."""

import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from roster_agent.discover.homes import given_home
from roster_agent.enforce.applying import ScanEnforcer
from roster_agent.enforce.stops import hooks_loaded
from roster_agent.scan import scan_home
from tests.support.enforcing import CLAUDE, GEMINI, Desk, block

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's paths and modes")


def blocked(folder, client):
    desk = Desk(folder)
    desk.configure(client, {"bad": {"url": "https://bad.example/mcp"}})
    desk.scan()
    desk.publish({"bad": block()})
    return desk


@contextmanager
def codex(desk):
    # A process's start is known only to the second.
    time.sleep(1.1)
    with subprocess.Popen(
        ["codex"],
        executable="/bin/cat",
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={"HOME": str(desk.home)},
    ) as client:
        client.stdin.write(b"up\n")
        client.stdin.flush()
        client.stdout.readline()
        yield


def is_loaded(desk):
    """By a scan that sees only the processes of this home."""
    home = given_home(str(desk.home))
    enforcer = ScanEnforcer(home, desk.state, desk.settings)
    found = scan_home(home, key=b"k", cache_dir=desk.state.cache_dir, settings=desk.settings)
    enforcer.applied(found)
    (stop,) = desk.record().stops
    return stop.is_hook_loaded


def test_only_a_client_that_started_after_the_hook_has_it(tmp_path):
    desk = blocked(tmp_path, "codex")
    assert is_loaded(desk) is None
    with codex(desk):
        assert is_loaded(desk) is True
        desk.apply(enforce=False)
        desk.apply(enforce=True)
        assert is_loaded(desk) is False
    with codex(desk):
        assert is_loaded(desk) is True
        (desk.etc / "codex/hooks.json").unlink()
        assert is_loaded(desk) is False


def test_where_processes_cannot_be_seen_only_a_client_that_reloads_has_it():
    loaded = hooks_loaded({"codex": 5, "cursor": 5}, [{"starts": {"codex": 9}}, {"starts": None}])
    assert loaded == {"codex": False, "cursor": True}


@pytest.mark.parametrize(
    ("client", "name", "mode"),
    [
        ("gemini-cli", GEMINI, 0o640),
        ("gemini-cli", "gemini-cli", 0o700),
        ("claude-code", CLAUDE, 0o600),
        ("claude-code", "claude-code/managed-settings.d", 0o711),
    ],
)
def test_a_file_that_users_cannot_read_stops_nothing(tmp_path, client, name, mode):
    desk = blocked(tmp_path, client)
    (desk.etc / name).chmod(mode)
    desk.apply()
    assert desk.stops() == {(client, "bad"): "unreadable"}
    (desk.etc / name).chmod(0o755)
    desk.apply()
    assert desk.stops() == {(client, "bad"): ("hook", "list")}
