import json
import threading

import pytest

from roster_agent.daemon import noise_filter
from roster_agent.daemon.noise_filter import NoisyFile
from roster_agent.discover.homes import given_home
from roster_agent.host.files.reader import Reader

STATE = {
    "numStartups": 1,
    "mcpServers": {"notes": {"url": "https://notes.example.com"}},
    "projects": {"/app": {"lastCost": 1, "mcpServers": {}}},
}


@pytest.fixture
def follow(tmp_path, monkeypatch):
    monkeypatch.setattr(noise_filter, "STILL_SECONDS", 0.05)
    monkeypatch.setattr(noise_filter, "POLL_SECONDS", 0.01)
    path = tmp_path / ".claude.json"
    path.write_text(json.dumps(STATE))
    file = NoisyFile(Reader(given_home(str(tmp_path))))
    known = file.digest()

    def follow(text, later=None):
        path.unlink() if text is None else path.write_text(text)
        if later:
            monkeypatch.setattr(noise_filter, "STILL_SECONDS", 60)
            threading.Timer(0.05, path.write_text, [later]).start()
        return file.follow(known)

    return follow


def test_bookkeeping_calls_for_no_scan(follow):
    projects = {"/app": {"lastCost": 2, "mcpServers": {}}}
    assert follow(json.dumps(STATE | {"numStartups": 2, "tips": [], "projects": projects}))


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
def test_whatever_discovery_reads_calls_for_one(follow, change):
    assert follow(json.dumps(STATE | change)) is None


@pytest.mark.parametrize("text", [None, "{", "[]"])
def test_so_does_a_file_that_is_gone_or_broken(follow, text):
    assert follow(text) is None


def test_a_change_amid_the_bookkeeping_ends_the_wait(follow):
    assert follow(json.dumps(STATE | {"numStartups": 2}), later='{"mcpServers": {}}') is None
