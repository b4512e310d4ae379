"""The installed services are tested in tests/installers. This is the log that a Mac keeps."""

import logging

import pytest

from roster_agent.daemon.service.host import host
from roster_agent.daemon.service.posix import file_log


@pytest.fixture
def log_file(tmp_path):
    log = logging.getLogger("mcp-roster")
    level, handler = log.level, file_log(str(tmp_path / "agent.log"))
    yield handler, tmp_path / "agent.log"
    log.removeHandler(handler)
    log.setLevel(level)
    handler.close()


def test_a_state_folder_that_anyone_can_write_is_refused_in_the_log(
    log_file, tmp_path, monkeypatch
):
    handler, path = log_file
    (planted := tmp_path / "planted\nERROR forged").mkdir()
    planted.chmod(0o777)
    monkeypatch.setenv("MCP_ROSTER_STATE_DIR", str(planted))
    assert host(handler, pytest.fail) == 2
    _, refusal = path.read_text().splitlines()
    assert "ERROR The state folder" in refusal
    assert list(planted.iterdir()) == []


def test_a_crash_is_logged_by_its_place_and_not_its_message(log_file):
    def crash(_daemon):
        raise ValueError("mre_secret")

    handler, path = log_file
    assert host(handler, crash) == 1
    assert "ValueError in" in path.read_text()
    assert "mre_secret" not in path.read_text()
