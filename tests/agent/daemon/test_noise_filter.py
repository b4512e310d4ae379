import json
import sqlite3
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from roster_agent.daemon import noise_filter
from roster_agent.daemon.children import Children
from roster_agent.daemon.jobs import OUT_OF_MEMORY
from roster_agent.daemon.noise_filter import NoiseFilter
from roster_agent.daemon.scanning import LEISURELY, Scanner
from roster_agent.discover.homes import given_home
from roster_agent.host.settings.keys import Settings
from roster_agent.host.state.folder import open_state
from tests.support.packages import Laptop
from tests.support.programs import eventually

STATE = {
    "numStartups": 1,
    "mcpServers": {"notes": {"url": "https://notes.example.com"}},
    "projects": {"/app": {"lastCost": 1, "mcpServers": {}}},
}


@pytest.fixture
def is_noise(tmp_path, monkeypatch):
    monkeypatch.setattr(noise_filter, "_RETRY_PAUSES", [0])
    path = tmp_path / ".claude.json"
    path.write_text(json.dumps(STATE))
    noise = NoiseFilter(given_home(str(tmp_path)))
    [known] = noise.claude_state().items()

    def is_noise(text, later=None):
        path.unlink() if text is None else path.write_text(text)
        if later:
            monkeypatch.setattr(noise_filter, "_RETRY_PAUSES", [0.01] * 6000)
            threading.Timer(0.05, path.write_text, [later]).start()
        return noise.is_unchanged(*known)

    return is_noise


def test_bookkeeping_calls_for_no_scan(is_noise):
    projects = {"/app": {"lastCost": 2, "mcpServers": {}}}
    assert is_noise(json.dumps(STATE | {"numStartups": 2, "tips": [], "projects": projects}))


@pytest.mark.parametrize(
    "change",
    [
        {"mcpServers": {}},
        {"claudeAiMcpEverConnected": ["Mail"]},
        {"projects": STATE["projects"] | {"/new": {}}},
        {"projects": {"/app": {"mcpServers": {"notes": {}}}}},
        {"projects": {"/app": {"mcpServers": {}, "disabledMcpjsonServers": ["notes"]}}},
        {"projects": ["nonsense"]},
    ],
)
def test_whatever_discovery_reads_calls_for_one(is_noise, change):
    assert not is_noise(json.dumps(STATE | change))


@pytest.mark.parametrize("text", [None, "{", "[]"])
def test_so_does_a_file_that_is_gone_or_broken(is_noise, text):
    assert not is_noise(text)


def test_a_half_written_file_is_judged_when_it_is_whole(is_noise):
    assert is_noise("{", later=json.dumps(STATE | {"numStartups": 2}))
    assert not is_noise("{", later='{"mcpServers": {}}')


def test_one_child_follows_an_editors_database_and_is_replaced_if_it_dies(tmp_path):
    path = tmp_path / "home/.config/Code/User/globalStorage/state.vscdb"
    path.parent.mkdir(parents=True)
    home, children = given_home(str(tmp_path / "home"), "linux"), Children()
    scanner = Scanner(home.path, home, open_state(), children)
    with closing(sqlite3.connect(path, isolation_level=None)) as editor:
        editor.executescript("PRAGMA journal_mode=WAL; CREATE TABLE ItemTable(key UNIQUE, value)")
        scanner.scan(Settings(), sweep=True, niceness=0)
        follower = scanner.follower
        assert follower.file_of(f"{path}-wal") == str(path)
        for number in range(3):
            editor.execute("REPLACE INTO ItemTable VALUES ('window', ?)", [number])
            assert follower.is_unchanged(str(path))
        [child] = children._running
        child.kill()
        assert not follower.is_unchanged(str(path))
        assert follower.is_unchanged(str(path))
        editor.execute("REPLACE INTO ItemTable VALUES ('mcpToolCache', '{}')")
        assert not follower.is_unchanged(str(path))
    follower.rest()


@pytest.fixture
def busy(tmp_path):
    """A scanner whose home is being followed, and the child that follows it."""
    laptop = Laptop(tmp_path / "home", None)
    script = laptop.write("notes/index.js", "// one")
    server = {"command": "node", "args": [str(script)]}
    path = laptop.write(".claude.json", {"mcpServers": {"notes": server}})
    home, children = given_home(str(path.parent)), Children()
    scanner = Scanner(home.path, home, open_state(), children)
    scanner.scan(Settings(), sweep=True, niceness=0)
    assert scanner.follower.is_unchanged(str(path))
    yield scanner, psutil.Process(next(iter(children._running)).pid)
    children.stop()


def scanned(scanner, sweep=False, **settings):
    return scanner.scan(Settings(**settings), sweep=sweep, niceness=0)[0]


def test_a_busy_homes_child_scans_as_a_new_one_does_and_then_holds_no_folder(busy, monkeypatch):
    scanner, child = busy
    folder, seen = Path(scanner.place, "notes"), [scanned(scanner)]
    for turn in range(2):
        folder.rename(folder.with_name(f"old{turn}"))
        folder.mkdir()
        (folder / "index.js").write_text(f"// {turn}")
        with monkeypatch.context() as patch:
            patch.delattr(Children, "run")
            seen.append(scanned(scanner))
    assert len(set(seen)) == 3
    eventually(lambda: child.num_fds() == 3)
    scanner.follower.rest()
    assert seen[-1] == scanned(scanner, sweep=True)


def test_a_leisurely_sweep_leaves_it_as_prompt_as_it_was(busy):
    scanner, child = busy
    before = child.nice()
    assert scanner.scan(Settings(), sweep=True, niceness=LEISURELY)[0].installs
    assert child.nice() == before


def test_a_child_that_died_while_it_waited_costs_no_gap(busy):
    scanner, child = busy
    child.kill()
    eventually(lambda: not child.is_running())
    assert len(scanned(scanner).installs) == 1


def test_a_child_that_a_scan_left_large_is_sent_away(busy):
    scanner, child = busy
    padding = {"padding": [[number] for number in range(500_000)]}
    # Arguments last as long as the answer does.
    assert len(scanned(scanner, clients=(padding,)).installs) == 1
    eventually(lambda: not child.is_running())


class Calls:
    """Runs in the child that receives it."""

    def __init__(self, function, *arguments):
        self._call = function, arguments

    def __reduce__(self):
        return self._call


@pytest.mark.parametrize(
    ("trouble", "seconds", "reason"),
    [
        (Calls(time.sleep, 600), 0.2, "did not finish"),
        (Calls(sys.exit, OUT_OF_MEMORY), 60, "needed more than"),
        (Calls(int, "hunter2"), 60, "failed (ValueError in"),
    ],
)
def test_its_failure_is_a_gap_and_the_next_scan_is_whole(busy, trouble, seconds, reason):
    scanner, child = busy
    [gap] = scanned(scanner, clients=(trouble,), scan_timeout_seconds=seconds).gaps
    assert reason in gap.reason
    eventually(lambda: not child.is_running())
    assert len(scanned(scanner).installs) == 1
