"""Every engine here is a mock that the test starts, in a scratch folder."""

import hashlib
import json
import os
import socket
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import pytest

from roster_agent.fingerprint import engine
from roster_agent.fingerprint.reading.disk import NoCodeError
from tests.support.homes import ScratchHome, run_scan
from tests.support.packages import link

NAME, PULLED = "example.invalid/notes", "2" * 64
SOCKET = ".docker/run/docker.sock"
IMAGE = {
    "Id": f"sha256:{'1' * 64}",
    "RepoTags": [f"{NAME}:latest"],
    "RepoDigests": [f"{NAME}@sha256:{PULLED}"],
}


def ok(body):
    return b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(body).encode()


@pytest.fixture
def home():
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        home = ScratchHome(Path(folder, "ana"), "macos")
        home.write(".local/bin/docker", "#!/bin/sh\n").chmod(0o755)
        configure(home, NAME)
        yield home


def configure(home, *images, **fields):
    entries = {name: {"command": "docker", "args": ["run", "-i", name]} | fields for name in images}
    home.write(".cursor/mcp.json", {"mcpServers": entries})


@pytest.fixture
def serve():
    """Start a mock that sends `reply`, or its pieces. Gives the list of requests that it gets."""

    def start(path, reply):
        path.parent.mkdir(parents=True, exist_ok=True)
        listener, requests = stack.enter_context(socket.socket(socket.AF_UNIX)), []
        listener.bind(str(path))
        listener.listen()

        def answer():
            with suppress(OSError):
                while True:
                    connection = listener.accept()[0]
                    with connection, suppress(OSError):
                        requests.append(connection.recv(4096).split(b"\r\n")[0].decode())
                        for piece in reply() if callable(reply) else [reply]:
                            connection.sendall(piece)

        threading.Thread(target=answer, daemon=True).start()
        return requests

    with ExitStack() as stack:
        yield start


def test_a_container_has_a_fingerprint_by_default(home, serve, monkeypatch, capsys):
    requests = serve(home.path / SOCKET, ok(IMAGE))
    monkeypatch.delenv("MCP_ROSTER_ENGINE_SOCKET")
    run_scan("--home", home.path, "--json")
    assert json.loads(capsys.readouterr().out)["servers"][0]["artifact"]["sha256"] == PULLED
    assert requests == [f"GET /images/{NAME}:latest/json HTTP/1.0"]
    (install,) = home.scan(engine_socket=False).installs
    assert (install.artifact, len(requests)) == (None, 1)


def test_the_current_context_is_asked_first_and_may_answer_in_chunks(home, serve):
    body = json.dumps(IMAGE).encode()
    head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
    serve(home.path / ".lima/work.sock", head + b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body))
    others = serve(home.path / SOCKET, ok({}))
    home.write(".docker/config.json", {"currentContext": "work"})
    meta = f".docker/contexts/meta/{hashlib.sha256(b'work').hexdigest()}/meta.json"
    home.write(meta, {"Endpoints": {"docker": {"Host": f"unix://{home.path}/.lima/work.sock"}}})
    assert (home.scan().installs[0].artifact.sha256, others) == (PULLED, [])


def test_with_a_given_home_no_socket_outside_it_is_asked(home, serve):
    root = home.path.parent
    requests = serve(outside := root / "var/run/docker.sock", ok(IMAGE))
    home.home = replace(home.home, system_root=str(root))
    link(home.path / SOCKET, outside)
    link(home.path / ".rd", outside.parent)
    configure(home, NAME, env={"DOCKER_HOST": f"unix://{outside}"})
    (install,) = home.scan().installs
    assert (install.artifact, requests) == (None, [])
    assert install.gaps[0].reason == engine.NOT_RUNNING

    # Nor for a folder that only HOME names. The service, which scans real homes, asks it.
    home.home = replace(home.home, confined=False, environ={"HOME": str(home.path)})
    assert (home.scan().installs[0].artifact, requests) == (None, [])
    home.home = replace(home.home, environ={})
    assert home.scan().installs[0].artifact.sha256 == PULLED


def test_a_socket_that_is_swapped_after_it_was_chosen_is_not_asked(home, serve):
    serve(path := home.path / SOCKET, ok(IMAGE))
    chosen, requests = os.stat(path), serve(other := home.path.parent / "other", ok(IMAGE))
    link(path, other)
    with pytest.raises(NoCodeError):
        engine.inspect(str(path), replace_owner(chosen), NAME)
    assert requests == []


def replace_owner(status):
    """macOS can tell only whose socket it reached, and Linux tells the very socket."""
    return os.stat_result((*status[:4], status.st_uid + 1, *status[5:]))


def endless():
    yield b"HTTP/1.0 200 OK\r\n\r\n"
    while True:
        yield b" " * 2**16


@pytest.mark.parametrize(
    ("reply", "reason", "absent"),
    [
        (b"HTTP/1.0 404 Not Found\r\n\r\n{}", "not installed", True),
        (b"HTTP/1.0 503 hunter2\r\n\r\n", "answered 503", True),
        (b"HTTP/1.0 302 Found\r\nLocation: /hunter2\r\n\r\n", "answered 302", True),
        (b"hunter2\0\xff", "not an engine", False),
        (b"HTTP/1.0 200 OK\r\n\r\n" + b"[" * 100_000, "not an engine", False),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n-9\r\n", "not an engine", False),
        (endless, "not an engine", False),
        (ok({"Id": ["hunter2"]}), "not an engine", False),
        (ok(IMAGE | {"Id": "hunter2"}), "another image", False),
        (ok(IMAGE | {"RepoTags": [7, "hunter2"], "RepoDigests": 7}), "another image", False),
    ],
    ids=range(10),
)
def test_a_bad_reply_is_a_reason_that_never_quotes_it(home, serve, reply, reason, absent):
    requests = serve(home.path / SOCKET, reply)
    (install,) = home.scan().installs
    (gap,) = install.gaps
    assert (install.artifact, reason in gap.reason, gap.absent) == (None, True, absent)
    assert ("hunter2" in repr(install), len(requests)) == (False, 1)


def test_an_engine_that_drips_is_waited_for_once(home, serve, monkeypatch):
    def dripping():
        while True:
            time.sleep(0.02)
            yield b"H"

    monkeypatch.setattr(engine, "REPLY_SECONDS", 0.3)
    requests = serve(home.path / SOCKET, dripping)
    configure(home, "one", "two", "three")
    assert {each.gaps[0].reason for each in home.scan().installs} == {engine.NOT_RUNNING}
    assert len(requests) <= 1


def test_no_name_leads_to_another_route_and_no_remote_engine_is_asked(home, serve):
    requests = serve(home.path / SOCKET, ok(IMAGE))
    configure(home, "a/../../containers/b", "a:${TAG}")
    assert [each.artifact for each in home.scan().installs] == [None, None]
    configure(home, NAME, env={"DOCKER_HOST": "ssh://build.example.invalid"})
    assert "another machine" in home.scan().installs[0].gaps[0].reason
    assert requests == []
