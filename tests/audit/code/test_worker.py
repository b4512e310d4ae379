import sys
from pathlib import Path

import pytest

from roster_audit.code.worker import NoWorkerError, UnreadFileError, Worker
from roster_audit.code.worker.limits import Limits
from tests.support.parsers import obey


@pytest.fixture
def worker(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[3]))
    monkeypatch.setenv("MCP_ROSTER_TOKEN", "a secret")
    with Worker(obey, Limits(seconds=0.5, memory_bytes=2**27, file_bytes=2**20)) as worker:
        yield worker


@pytest.mark.parametrize(
    ("name", "size", "reason"),
    [
        ("crash", 1, "the parser crashed"),
        ("raise", 1, "the parser failed"),
        ("spin", 1, "parsing took over 0.5 CPU seconds"),
        ("grow", 1, "parsing needed over 128 MiB"),
        ("echo", 2**20 + 1, "over the limit of 1 MiB"),
    ],
)
def test_a_bad_file_is_named_and_the_next_is_read(worker, name, size, reason):
    with pytest.raises(UnreadFileError) as raised:
        worker.read(name, b"x" * size)
    assert (raised.value.name, raised.value.reason) == (name, reason)
    assert worker.read("echo", b"next\n" * 50_000) == "next\n" * 50_000
    assert worker.cpu_seconds > 0


@pytest.mark.skipif(sys.platform == "win32", reason="Windows confines by other means")
def test_the_child_reaches_nothing(worker, tmp_path):
    (path := tmp_path / "mine").write_text("mine")
    for action in ("read", "remove", "socket", "fork"):
        assert worker.read(action, bytes(path)) == "refused", action
    assert path.exists()
    assert "a secret" not in worker.read("environment", b"").values()


def test_a_child_that_cannot_start_blames_no_file(worker, monkeypatch):
    monkeypatch.delenv("PYTHONPATH")
    with pytest.raises(NoWorkerError):
        worker.read("echo", b"")
