"""Stand between a client and its server's process: bytes, signals and the exit code."""

import io
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import IO, NoReturn

from roster_agent.enforce.wrap.conversation import Conversation
from roster_cli.errors import CommandError

# A longer line is passed on in pieces, unread.
MAX_LINE_BYTES = 64 * 2**20
_BUFFER_BYTES = 2**16
# How long a process that the server left behind may keep its output open and silent.
_LINGER_SECONDS = 1.0
# Python handles a signal only when its main thread runs, and not every signal wakes that thread.
_WAKE_SECONDS = 0.5
_SIGNALS = ("SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")


def lines(source: IO[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Each line or piece of a line, and whether it is a whole one."""
    continued = False
    while data := source.readline(MAX_LINE_BYTES):
        cut = len(data) == MAX_LINE_BYTES and not data.endswith(b"\n")
        yield data, not (cut or continued)
        continued = cut


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def client_input() -> IO[bytes]:
    return open(0, "rb", buffering=_BUFFER_BYTES, closefd=False)


class Proxy:
    def __init__(self, command: Sequence[str], conversation: Conversation) -> None:
        self._conversation = conversation
        # Held for a whole line, so that an answer of ours never lands inside one of the server's.
        self._output = threading.Lock()
        self._relayed, self._is_relaying = 0, False
        self.signalled = False
        self._server = _start(command)
        for name in _SIGNALS:
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._pass_signal)

    def run(self) -> int:
        """Relay until the server has ended and its output is delivered. Returns its status."""
        server = self._server
        assert server.stdin and server.stdout  # noqa: S101 - both are pipes
        threading.Thread(target=self._to_server, args=[server.stdin], daemon=True).start()
        back = threading.Thread(target=self._to_client, args=[server.stdout], daemon=True)
        back.start()
        waiter = threading.Thread(target=server.wait, daemon=True)
        waiter.start()
        while waiter.is_alive():
            waiter.join(_WAKE_SECONDS)
        while back.is_alive():
            before = self._relayed
            back.join(_LINGER_SECONDS)
            if self.signalled or (before == self._relayed and not self._is_relaying):
                break
        return server.wait()

    def _pass_signal(self, number: int, _: object) -> None:
        self.signalled = True
        with suppress(OSError, ValueError):
            self._server.send_signal(number)

    def _to_server(self, server: IO[bytes]) -> None:
        with suppress(OSError), server:
            for data, whole in lines(client_input()):
                passed, answer = self._conversation.from_client(data, whole=whole)
                write_all(server.fileno(), passed)
                if answer:
                    with self._output:
                        write_all(1, answer)

    def _to_client(self, server: io.RawIOBase) -> None:
        with suppress(OSError), io.BufferedReader(server, _BUFFER_BYTES) as source:
            pieces = lines(source)
            for data, whole in pieces:
                self._is_relaying = True
                with self._output:
                    write_all(1, self._conversation.from_server(data) if whole else data)
                    while not data.endswith(b"\n") and (data := next(pieces, (b"", True))[0]):
                        write_all(1, data)
                self._relayed, self._is_relaying = self._relayed + 1, False
        # The client must see the end of the server's output. The number stays taken.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def exit_as(status: int) -> NoReturn:
    """End as the server did: with its code, or by its signal."""
    if status < 0:
        with suppress(OSError):
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    # A thread may still be waiting for the client.
    os._exit(status if status >= 0 else 128 - status)


def _start(command: Sequence[str]) -> "subprocess.Popen[bytes]":
    line: str | list[str] = list(command)
    env = None
    if sys.platform == "win32":
        import shutil

        from roster_agent.enforce.wrap import batch

        # Windows does not find `npx.cmd` under the name `npx` by itself.
        line = [shutil.which(command[0]) or command[0], *command[1:]]
        if batch.is_batch(line[0]) and batch.is_beyond_quoting(line[1:]):
            with suppress(OSError):
                line = [*(batch.started_by(line[0]) or line[:1]), *line[1:]]
        if batch.is_batch(line[0]):
            shell = os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "cmd.exe")
            line, env = batch.command_line(shell, line), {**os.environ, batch.PERCENT: "%"}
    try:
        return subprocess.Popen(  # noqa: S603 - the user asked for this very command
            line,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            close_fds=False,
        )
    except OSError as error:
        raise CommandError(
            f"the command after `--` cannot be started ({error.strerror}); check it and the PATH."
        ) from None
