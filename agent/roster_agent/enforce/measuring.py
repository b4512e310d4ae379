"""Fingerprint the server's code in a process of its own, which takes its memory with it."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress

from roster_agent.discover.homes import own_home
from roster_agent.enforce.cache import recall
from roster_inventory.records.code import Artifact

MAX_SECONDS = 60
READER = "roster_agent.enforce.reading"


class Measurement:
    """Made once. `artifact` stays None if the code is not on disk or cannot be read in full."""

    def __init__(self, command: Sequence[str]) -> None:
        self._command = command
        self._begun = False
        self._process: subprocess.Popen[bytes] | None = None
        self._done = threading.Event()
        # On Windows, a child whose parent ends while starting it hangs, holding its pipes.
        self._starting = threading.Lock()
        self.artifact: Artifact | None = None

    @property
    def is_done(self) -> bool:
        return self._done.is_set()

    @property
    def is_begun(self) -> bool:
        return self._begun

    def begin(self) -> None:
        if not self._begun:
            self._begun = True
            threading.Thread(target=self._run, daemon=True).start()

    def result(self) -> Artifact | None:
        self.begin()
        self._done.wait()
        return self.artifact

    def abandon(self) -> None:
        self._begun = True
        with self._starting:
            self._done.set()
        if self._process:
            self._process.kill()

    def _run(self) -> None:
        self.artifact = recall(self._command, own_home()) or self._measured()
        self.abandon()

    def _measured(self) -> Artifact | None:
        with suppress(OSError, ValueError, TypeError, subprocess.TimeoutExpired):
            with self._starting:
                if self.is_done:
                    return None
                self._process = subprocess.Popen(  # noqa: S603 - our own interpreter and module
                    [sys.executable, "-I" if sys.flags.isolated else "-P", "-m", READER],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                )
            question = json.dumps([self._command, os.getpid()]).encode()
            answer, _ = self._process.communicate(question, MAX_SECONDS)
            return Artifact(**json.loads(answer))
        return None
