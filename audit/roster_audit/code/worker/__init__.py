"""Parse hostile code in a child that is given bytes and can reach nothing else.

A request is a line of JSON, `[name, size, *more]`, and then the bytes. An answer is a line of JSON.
"""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

import psutil

from roster_audit.code.worker.limits import OUT_OF_MEMORY, OUT_OF_TIME, Limits

_MAX_ANSWER_BYTES = 16 * 2**20
# A busy machine gives a child of low priority little time. This is for one that hangs.
_WALL_SECONDS = 300
_BELOW_NORMAL_AND_NO_WINDOW = 0x0800_4000 if sys.platform == "win32" else 0
_NEEDED_TO_START = ("SYSTEMROOT", "PYTHONPATH", "PYTHONHOME", "PYTHONPYCACHEPREFIX")


class UnreadFileError(Exception):
    """One file could not be read. The worker can be given the next."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f"{name}: {reason}")
        self.name, self.reason = name, reason


class NoWorkerError(OSError):
    """The child does not start, which says nothing about any file."""


class Worker:
    """Runs `function(name, data, *more)`, whose result must survive JSON. For one thread at a time.

    The child can open no file once it is confined, so the function's module must import all that
    it needs at its top.
    """

    def __init__(self, function: Callable[..., Any], limits: Limits | None = None) -> None:
        self._function = [function.__module__, function.__qualname__]
        self._limits = limits or Limits()
        self._child: subprocess.Popen[bytes] | None = None
        # When the child was given the file that it is on, and its CPU seconds by then.
        self._busy: tuple[float, float] | None = None
        self._killed_for: int | None = None
        self._used = 0.0
        # What the children have spent, for callers that have a budget.
        self.cpu_seconds = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def read(self, name: str, data: bytes, *more: object) -> Any:
        """Raises `UnreadFileError`, or `NoWorkerError`."""
        if len(data) > self._limits.file_bytes:
            raise UnreadFileError(name, f"over the limit of {self._limits.file_bytes >> 20} MiB")
        child = self._child or self._start()
        answer = self._ask(child, json.dumps([name, len(data), *more]).encode() + b"\n", data)
        if answer is None:
            raise UnreadFileError(name, self._cause_of_death(self.close()))
        if "result" not in answer:
            raise UnreadFileError(name, "the parser failed")
        return answer["result"]

    def close(self) -> int | None:
        """End the child, and return its exit status."""
        child, self._child = self._child, None
        if child is None:
            return None
        with suppress(OSError), child:
            # Its input ends first, so that one which is dying keeps its own status.
            with suppress(OSError, subprocess.TimeoutExpired):
                assert child.stdin  # noqa: S101 - a pipe
                child.stdin.close()
                child.wait(1)
            child.kill()
        return child.wait()

    def _start(self) -> "subprocess.Popen[bytes]":
        # -P: it must not import from whatever folder it was started in.
        flags = ["-I" if sys.flags.isolated else "-P", *["-B"] * sys.dont_write_bytecode]
        try:
            self._child = child = subprocess.Popen(  # noqa: S603 - our own interpreter and module
                [sys.executable, *flags, "-m", f"{__name__}.child"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                # A traceback can quote the code.
                stderr=subprocess.DEVNULL,
                env={name: os.environ[name] for name in _NEEDED_TO_START if name in os.environ},
                creationflags=_BELOW_NORMAL_AND_NO_WINDOW,
            )
        except OSError as error:
            raise NoWorkerError(f"the parser could not start ({error.strerror})") from None
        self._used, self._killed_for = 0.0, None
        threading.Thread(target=self._watch, args=(child,), daemon=True).start()
        greeting = json.dumps([*self._function, vars(self._limits)]).encode() + b"\n"
        if self._ask(child, greeting) is None:
            raise NoWorkerError(f"the parser could not start (status {self.close()})")
        return child

    def _ask(self, child: "subprocess.Popen[bytes]", *request: bytes) -> dict[str, Any] | None:
        assert child.stdin and child.stdout  # noqa: S101 - pipes
        self._busy, began = (time.monotonic(), self._used), time.monotonic()
        try:
            child.stdin.writelines(request)
            child.stdin.flush()
            # Only JSON comes back, never a pickle: the child has read hostile files.
            answer = dict(json.loads(child.stdout.readline(_MAX_ANSWER_BYTES)))
            used = float(answer["cpu"])
        except (OSError, ValueError, TypeError, KeyError, RecursionError):
            self.cpu_seconds += min(time.monotonic() - began, self._limits.seconds)
            return None
        finally:
            self._busy = None
        self.cpu_seconds += max(0, used - self._used)
        self._used = used
        return answer

    def _watch(self, child: "subprocess.Popen[bytes]") -> None:
        """The child's own limits do not hold everywhere: macOS ignores one on memory."""
        with suppress(psutil.Error):
            process = psutil.Process(child.pid)
            while self._child is child:
                if busy := self._busy:
                    late = time.monotonic() - busy[0] > _WALL_SECONDS
                    slow = sum(process.cpu_times()[:2]) - busy[1] > self._limits.seconds + 1
                    large = process.memory_info().rss > self._limits.memory_bytes
                    if (late or slow or large) and self._busy is busy:
                        self._killed_for = OUT_OF_MEMORY if large else OUT_OF_TIME
                        child.kill()
                        return
                time.sleep(0.1)

    def _cause_of_death(self, status: int | None) -> str:
        causes = {
            OUT_OF_TIME: f"parsing took over {self._limits.seconds:g} CPU seconds",
            OUT_OF_MEMORY: f"parsing needed over {self._limits.memory_bytes >> 20} MiB",
        }
        return causes.get(self._killed_for or status or 0, "the parser crashed")
