"""Ask the local container engine about an image. One request exists, and it only reads.

A user can put anything behind a socket or pipe, so the reply is bounded in size and time.
"""

import http.client
import io
import os
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

from roster_agent.fingerprint.engine_places import NOT_RUNNING
from roster_agent.fingerprint.reading.disk import NoCodeError, as_object

MAX_REPLY_BYTES = 2**20
REPLY_SECONDS = 2
_NO_ENGINE = "what answers at the container engine's socket is not an engine"

# Returns some of the reply within that many seconds, or nothing at its end.
Receive = Callable[[float], bytes]


def inspect(path: str, status: os.stat_result | None, reference: str) -> dict[str, Any]:
    """The image, or nothing if the engine lacks it. `status` is of the socket that was chosen."""
    request = f"GET /images/{quote(reference, safe='/:@')}/json HTTP/1.0\r\nHost: engine\r\n\r\n"
    try:
        with _sent(path, status, request.encode()) as receive:
            reply = http.client.HTTPResponse(_Reply(receive))  # type: ignore[arg-type]
            reply.begin()
            body = reply.read(MAX_REPLY_BYTES)
    except OSError:
        raise NoCodeError(path, NOT_RUNNING, absent=True) from None
    except (http.client.HTTPException, ValueError):
        raise NoCodeError(path, _NO_ENGINE) from None
    if reply.status == http.HTTPStatus.NOT_FOUND:
        return {}
    if reply.status != http.HTTPStatus.OK:
        # Docker Desktop answers so while it starts, and while it is paused.
        raise NoCodeError(path, f"the container engine answered {reply.status}", absent=True)
    if not isinstance((image := as_object(body)).get("Id"), str):
        raise NoCodeError(path, _NO_ENGINE)
    return image


class _Reply(io.RawIOBase):
    """What http.client needs of a socket."""

    def __init__(self, receive: Receive) -> None:
        self._receive, self._deadline = receive, time.monotonic() + REPLY_SECONDS
        self._unread, self._count = b"", 0

    def makefile(self, _mode: str) -> io.BufferedReader:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._unread:
            if (left := self._deadline - time.monotonic()) <= 0:
                raise TimeoutError
            self._unread = self._receive(left)
            self._count += len(self._unread)
            if self._count > MAX_REPLY_BYTES:
                raise http.client.HTTPException
        data, self._unread = self._unread[: len(buffer)], self._unread[len(buffer) :]
        buffer[: len(data)] = data
        return len(data)


if sys.platform == "win32":
    import _winapi

    # SECURITY_SQOS_PRESENT at the anonymous level. Without it the pipe's owner could act as SYSTEM.
    _ANONYMOUSLY = 0x00100000

    @contextmanager
    def _sent(path: str, status: os.stat_result | None, request: bytes) -> Iterator[Receive]:
        access = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE
        flags = _winapi.FILE_FLAG_OVERLAPPED | _ANONYMOUSLY
        _winapi.WaitNamedPipe(path, REPLY_SECONDS * 1000)
        pipe = _winapi.CreateFile(path, access, 0, 0, _winapi.OPEN_EXISTING, flags, 0)

        def finished(call: Any, seconds: float) -> Any:
            if _winapi.WaitForSingleObject(call.event, int(seconds * 1000)):
                call.cancel()
                call.GetOverlappedResult(True)
                raise TimeoutError
            call.GetOverlappedResult(True)
            return call

        def receive(seconds: float) -> bytes:
            try:
                return bytes(finished(_winapi.ReadFile(pipe, 2**16, True)[0], seconds).getbuffer())
            except BrokenPipeError:
                return b""

        try:
            finished(_winapi.WriteFile(pipe, request, True)[0], REPLY_SECONDS)
            yield receive
        finally:
            _winapi.CloseHandle(pipe)

else:

    @contextmanager
    def _sent(path: str, status: os.stat_result | None, request: bytes) -> Iterator[Receive]:
        def receive(seconds: float) -> bytes:
            engine.settimeout(seconds)
            return engine.recv(2**16)

        assert status  # noqa: S101 - only a pipe has none
        with socket.socket(socket.AF_UNIX) as engine:
            engine.settimeout(REPLY_SECONDS)
            _connect(engine, path, status)
            engine.sendall(request)
            yield receive


def _connect(engine: socket.socket, path: str, status: os.stat_result) -> None:
    """A link put there since the socket was chosen must not steer us to another."""
    if sys.platform == "linux":
        descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        try:
            if not os.path.samestat(os.fstat(descriptor), status):
                raise ConnectionError
            engine.connect(f"/proc/self/fd/{descriptor}")
        finally:
            os.close(descriptor)
    else:
        engine.connect(path)
        # SOL_LOCAL and LOCAL_PEERCRED give a `struct xucred`: its version, then the user.
        if int.from_bytes(engine.getsockopt(0, 1, 76)[4:8], sys.byteorder) != status.st_uid:
            raise ConnectionError
