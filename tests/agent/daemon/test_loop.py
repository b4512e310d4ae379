"""The daemon in a thread, with real children, for what needs several homes or a moved clock."""

import os
import subprocess
import sys
import threading
import time
from dataclasses import replace

import psutil
import pytest

from roster_agent.daemon import children, loop
from roster_agent.daemon.children import Children
from roster_agent.daemon.scanning import HomeList, Scanner
from roster_agent.host.settings.keys import Settings
from roster_agent.host.state.folder import open_state
from roster_agent.host.state.status import visible_status
from tests.support.homes import ScratchHome, servers
from tests.support.programs import eventually
from tests.support.relay import refusal


class InTheChild:
    """Is called as the child reads its arguments, and so stalls or crashes it."""

    def __init__(self, *call):
        self._call = call

    def __reduce__(self):
        return self._call[0], self._call[1:]


def troubled(folder, *call):
    return replace(ScratchHome(folder).home, environ={"X": InTheChild(*call)})


@pytest.fixture
def start(relay, monkeypatch):
    monkeypatch.setenv("MCP_ROSTER_COLLECTOR", relay.url)
    monkeypatch.setenv("MCP_ROSTER_TOKEN", relay.token)
    monkeypatch.setattr(loop, "TICK_SECONDS", 0.05)
    running = []

    def start(*homes):
        listed = HomeList({home.path: home for home in homes})
        monkeypatch.setattr(loop, "list_homes", lambda *_: listed)
        daemon = loop.Daemon(open_state(), None)
        running.append((daemon, threading.Thread(target=daemon.run)))
        running[0][1].start()

    yield start
    for daemon, thread in running:
        daemon.stop()
        thread.join()


def test_a_stalled_home_is_a_gap_and_the_others_are_reported(start, relay, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "STRAGGLER_SECONDS", 0)
    ana = ScratchHome(tmp_path / "ana")
    ana.write(".cursor/mcp.json", servers("notes"))
    stalled = [troubled(tmp_path / name, time.sleep, 600) for name in ("bo", "cy")]
    start(*stalled, ana.home)
    [inventory] = eventually(relay.inventories)
    assert relay.names() == [["notes"]]
    assert [gap["path"] for gap in inventory["gaps"]] == [home.path for home in stalled]


@pytest.mark.parametrize(
    ("call", "seconds", "reason"),
    [
        ((time.sleep, 600), 0.2, "did not finish"),
        ((sys.exit, 3), 60, "ended with status 3"),
        ((sys.exit, 0), 60, "gave no answer"),
        ((int, "hunter2"), 60, "failed (ValueError in"),
    ],
)
def test_a_scan_that_fails_says_how_without_quoting_anything(tmp_path, call, seconds, reason):
    home = troubled(tmp_path, *call)
    scanner = Scanner(home.path, home, open_state(), Children())
    part, _ = scanner.scan(Settings(scan_timeout_seconds=seconds), sweep=True, niceness=0)
    [gap] = part.gaps
    assert gap.path == home.path
    assert reason in gap.reason
    assert "hunter2" not in gap.reason


def test_a_child_started_early_does_the_job_or_is_sent_away(tmp_path, monkeypatch):
    def waiting():
        return [each for each in psutil.Process().children() if each not in others]

    others, ours, home = psutil.Process().children(), Children(), ScratchHome(tmp_path).home
    monkeypatch.setattr(children, "SPARE_SECONDS", 0)
    with ours.expecting("follow"), ours.expecting("follow"):
        assert len(waiting()) == 1
        assert ours.run("follow", home, 0, seconds=60) == (None, [])
        assert not waiting()
    with ours.expecting("follow"):
        time.sleep(0.1)
        assert waiting()
    eventually(lambda: not waiting())


def test_waking_from_sleep_reports_at_once(start, relay, tmp_path, monkeypatch):
    start(ScratchHome(tmp_path / "ana").home)
    eventually(lambda: visible_status().last_delivery)
    clock = time.time
    monkeypatch.setattr(time, "time", lambda: clock() + 3000)
    eventually(lambda: len(relay.accepted) == 2)


def test_retry_after_holds_back_even_a_new_change(start, relay, tmp_path):
    relay.faults = [refusal(429, "rate-limited", {"Retry-After": "3000"})]
    ana = ScratchHome(tmp_path / "ana")
    start(ana.home)
    eventually(lambda: "rate-limited" in (visible_status().error or ""))
    eventually(lambda: visible_status().waiting)
    for count, name in enumerate(("notes", "tickets"), 2):
        ana.write(".cursor/mcp.json", servers(name))
        eventually(lambda count=count: visible_status().waiting >= count)
    assert len(relay.requests) == 1


def test_a_half_saved_settings_file_changes_nothing(start, relay, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SETTINGS_SECONDS", 0)
    monkeypatch.setenv("MCP_ROSTER_SETTINGS", str(tmp_path / "agent.toml"))
    (tmp_path / "agent.toml").write_text('email = "ana@example.com"')
    start(ScratchHome(tmp_path / "ana").home)
    eventually(lambda: visible_status().last_delivery)
    (tmp_path / "agent.toml").write_text('email = "an')
    eventually(lambda: len(relay.accepted) > 1)
    assert [one["machine"]["email"] for one in relay.inventories()] == ["ana@example.com"]


def test_a_deleted_state_folder_is_made_again(start, relay, tmp_path):
    ana, state = ScratchHome(tmp_path / "ana"), open_state()
    start(ana.home)
    eventually(lambda: visible_status().last_delivery)
    os.rename(state.path, tmp_path / "deleted")
    ana.write(".cursor/mcp.json", servers("notes"))
    eventually(lambda: ["notes"] in relay.names())
    assert os.stat(state.path).st_mode & 0o777 == 0o700
    eventually(lambda: is_locked(state))


def test_a_lock_file_that_another_command_made_again_is_taken(start, tmp_path):
    state = open_state()
    start(ScratchHome(tmp_path / "ana").home)
    eventually(lambda: visible_status().last_delivery)
    (tmp_path / "other").touch()
    os.replace(tmp_path / "other", state.file("daemon.lock"))
    eventually(lambda: is_locked(state))


def is_locked(state):
    try:
        with state.lock("daemon").acquire(timeout=0):
            return False
    except TimeoutError:
        return True


def test_the_daemon_loads_no_heavy_library():
    code = "import sys, roster_agent.daemon.console; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "roster_agent.daemon.watcher" in loaded.split()
    assert not {"pydantic", "httpx", "cryptography", "rich", "apsw"} & set(loaded.split())
    assert ("watchdog" in loaded.split()) == (sys.platform != "linux")
