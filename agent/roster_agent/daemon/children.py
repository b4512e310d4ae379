"""Run a job in a child process, which takes its imports, its memory and its crashes with it."""

import json
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any

from roster_agent.daemon.jobs import MAX_MEMORY_BYTES, OUT_OF_MEMORY, SEPARATOR

_BELOW_NORMAL_AND_NO_WINDOW = 0x0800_4000 if sys.platform == "win32" else 0
_AT_ONCE = 2
_TURN_SECONDS = 1.0
SPARE_SECONDS = 3.0
_TOO_SLOW = "did not finish in {:.0f} s"


class JobError(Exception):
    """The job gave no answer. The message completes "the scan ..." and quotes nothing."""


class Conversation:
    """A child that stays, and answers each question as a job does."""

    def __init__(self, child: "subprocess.Popen[bytes]", on_end: Callable[[], None]) -> None:
        self._child, self._on_end = child, on_end
        self._answers: SimpleQueue[bytes] = SimpleQueue()
        # Only a thread can wait for a pipe with a time limit on every system.
        threading.Thread(target=self._listen, daemon=True).start()

    def tell(self, message: object) -> None:
        # A child that has died gives no answer, which `ask` reports.
        with suppress(OSError, ValueError):
            if pipe := self._child.stdin:
                pipe.write(pickle.dumps(message))
                pipe.flush()

    def ask(self, question: object, seconds: float) -> tuple[Any, list[bytes]]:
        """After a JobError, only `end` is of use."""
        self.tell(question)
        try:
            output = self._answers.get(timeout=seconds)
        except Empty:
            raise JobError(_TOO_SLOW.format(seconds)) from None
        return _answer(output, 0 if output else self._child.returncode)

    def is_alive(self) -> bool:
        return self._child.poll() is None

    def end(self) -> None:
        self._child.kill()

    def _listen(self) -> None:
        with suppress(OSError), self._child as child:
            while child.stdout and (output := child.stdout.readline()).endswith(b"\n"):
                self._answers.put(output)
        self._answers.put(b"")
        self._on_end()


class Children:
    def __init__(self) -> None:
        self._running: set[subprocess.Popen[bytes]] = set()
        self._stopped = False
        self._spares: dict[str, subprocess.Popen[bytes]] = {}
        self._spares_lock = threading.Lock()
        self._turns = threading.Semaphore(_AT_ONCE)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Many homes scan a few at a time, but a slow one soon stops counting."""
        self._turns.acquire()
        ended = threading.Event()

        def hold() -> None:
            ended.wait(_TURN_SECONDS)
            self._turns.release()

        threading.Thread(target=hold, daemon=True).start()
        try:
            yield
        finally:
            ended.set()

    @contextmanager
    def expecting(self, job: str) -> Iterator[None]:
        """Start a child now, so that its imports are done if the job comes soon after the end."""
        spare = None
        with self._spares_lock, suppress(OSError):
            if job not in self._spares:
                self._spares[job] = spare = self._start(job)
        try:
            yield
        finally:
            if spare:
                timer = threading.Timer(SPARE_SECONDS, self._dismiss, (job, spare))
                timer.daemon = True
                timer.start()

    def _dismiss(self, job: str, spare: "subprocess.Popen[bytes]") -> None:
        with self._spares_lock:
            if self._spares.get(job) is not spare:
                return
            del self._spares[job]
        spare.kill()
        spare.communicate()
        self._running.discard(spare)

    def run(self, job: str, *arguments: object, seconds: float) -> tuple[Any, list[bytes]]:
        """The job's JSON answer, and the lines that follow it."""
        with self._spares_lock:
            spare = self._spares.pop(job, None)
        try:
            child = spare or self._start(job)
        except OSError as error:
            raise JobError(f"could not start ({error.strerror})") from None
        try:
            output = child.communicate(pickle.dumps(arguments), timeout=seconds)[0]
        except subprocess.TimeoutExpired:
            child.kill()
            # A child stuck on a dead mount outlives even this.
            with suppress(subprocess.TimeoutExpired):
                child.communicate(timeout=0.5)
            raise JobError(_TOO_SLOW.format(seconds)) from None
        finally:
            self._running.discard(child)
        return _answer(output, child.returncode)

    def converse(self, job: str, *arguments: object) -> Conversation:
        try:
            child = self._start(job)
        except OSError as error:
            raise JobError(f"could not start ({error.strerror})") from None
        conversation = Conversation(child, lambda: self._running.discard(child))
        conversation.tell(arguments)
        return conversation

    def stop(self) -> None:
        self._stopped = True
        for child in self._running.copy():
            child.kill()
        for job, spare in self._spares.copy().items():
            self._dismiss(job, spare)

    def _start(self, job: str) -> "subprocess.Popen[bytes]":
        # -P: a privileged child must not import from whatever folder it was started in.
        flags = ["-I" if sys.flags.isolated else "-P", *["-B"] * sys.dont_write_bytecode]
        child = subprocess.Popen(  # noqa: S603 - our own interpreter and module
            [sys.executable, *flags, "-m", "roster_agent.daemon.jobs", job],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # A traceback can quote a config.
            stderr=subprocess.DEVNULL,
            env={name: value for name, value in os.environ.items() if name != "MCP_ROSTER_TOKEN"},
            creationflags=_BELOW_NORMAL_AND_NO_WINDOW,
        )
        self._running.add(child)
        if self._stopped:
            child.kill()
        return child


def _answer(output: bytes, status: int) -> tuple[Any, list[bytes]]:
    if status == OUT_OF_MEMORY:
        raise JobError(f"needed more than {MAX_MEMORY_BYTES // 2**20} MiB of memory")
    if status:
        raise JobError(f"ended with status {status}")
    # Only JSON comes back, never a pickle: the child has read hostile files.
    head, *lines = output.rstrip().split(SEPARATOR)
    try:
        answer = json.loads(head)
    except ValueError:
        raise JobError("gave no answer") from None
    if isinstance(answer, str):
        raise JobError(answer)
    return answer, lines
