"""Write calls and tool lists to the home, on a thread of its own: no call waits for a disk."""

import json
import os
import re
import sys
import threading
from collections import deque
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

from roster_agent.enforce.gate import Gate
from roster_agent.enforce.subject import Subject
from roster_agent.host.call_log.chain import Chain
from roster_agent.host.call_log.entries import bounded
from roster_agent.host.call_log.places import CALLS_FOLDER, TOOLS_FOLDER, make_private
from roster_agent.host.home import Home
from roster_agent.host.state.storage import FORMAT_VERSION, write_file
from roster_inventory.codec import serialize
from roster_inventory.records.calls import Call
from roster_inventory.records.tools import ToolList
from roster_inventory.redaction.scrubbing import Scrubber

MAX_WAITING = 20_000
MAX_ARGUMENTS = 2000
MAX_LISTS_PER_SERVER = 16
PAUSE_SECONDS = 0.25
# Scrubbing comes before the cut, so that no secret is cut in two and missed.
_SCRUBBED = 20_000


class LogWriter:
    def __init__(self, home: Home, subject: Subject, gate: Gate, log_arguments: bool) -> None:
        self._home, self._subject, self._gate = home, subject, gate
        self._log_arguments = log_arguments
        self._scrubber = Scrubber(subject.credentials, subject.withheld)
        self._chain = Chain(os.path.join(home.path, CALLS_FOLDER), home.user, subject.ids)
        self._calls: deque[tuple[Call, str | None]] = deque(maxlen=MAX_WAITING)
        self._lists: deque[tuple[str, ToolList]] = deque(maxlen=1)
        self._lock = threading.Lock()
        self._work, self._ending = threading.Event(), threading.Event()
        self._warned = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def shown_arguments(self, arguments: Any) -> str | None:
        if not self._log_arguments:
            return None
        return self._shown(json.dumps(arguments, ensure_ascii=False))[:MAX_ARGUMENTS]

    def note_call(self, call: Call, arguments: str | None) -> None:
        with self._lock:
            last = self._calls[-1][0] if self._calls and call.outcome == "refused" else None
            if last and replace(last, count=1) == call:
                self._calls[-1] = replace(last, count=last.count + 1), arguments
            else:
                self._calls.append((call, arguments))
        self._work.set()

    def note_tools(self, client: str, tools: ToolList) -> None:
        self._lists.append((client, tools))
        self._work.set()

    def finish(self, seconds: float) -> bool:
        """Whether all is written within that time."""
        self._ending.set()
        self._work.set()
        self._thread.join(seconds)
        return not self._thread.is_alive()

    def _run(self) -> None:
        ending = False
        while not ending:
            self._work.wait()
            self._work.clear()
            ending = self._ending.is_set()
            for write in (self._write_tools, self._write_calls):
                try:
                    write()
                except Exception as error:
                    self._warn(error)
            if self._ending.wait(PAUSE_SECONDS):
                self._work.set()

    def _write_calls(self) -> None:
        if not self._calls:
            return
        code = self._gate.code.result()
        with self._lock:
            waiting = list(self._calls)
            self._calls.clear()
        facts: dict[str, Any] = {
            name: getattr(code, name, None) for name in ("version", "sha256", "path")
        }
        facts["server"], shown = self._subject.identity, cache(self._shown)
        self._chain.append(
            [
                (
                    bounded(
                        replace(call, client=shown(call.client), tool=shown(call.tool), **facts)
                    ),
                    text,
                )
                for call, text in waiting
            ]
        )

    def _write_tools(self) -> None:
        if not self._lists:
            return
        client, tools = self._lists.pop()
        name = re.sub(r"[^a-z0-9]+", "-", self._shown(client).lower())[:40].strip("-") or "unknown"
        data = serialize({"version": FORMAT_VERSION, **vars(tools)})
        for server in self._subject.ids:
            folder = os.path.join(self._home.path, TOOLS_FOLDER, server)
            path = os.path.join(folder, f"{self._subject.line}.{name}.json")
            # Writing it again would start a scan for nothing.
            with suppress(FileNotFoundError), open(path, "rb") as file:
                if file.read() == data:
                    continue
            make_private(folder)
            write_file(path, data)
            lists = sorted(os.scandir(folder), key=lambda file: file.stat().st_mtime)
            for old in lists[:-MAX_LISTS_PER_SERVER]:
                os.unlink(old.path)

    def _shown(self, text: str) -> str:
        return self._scrubber.scrub(text[:_SCRUBBED].encode(errors="replace").decode())

    def _warn(self, error: Exception) -> None:
        if not self._warned:
            self._warned = True
            cause = getattr(error, "strerror", None) or type(error).__name__
            with suppress(OSError):
                print(f"mcp-roster: the call log is incomplete ({cause}).", file=sys.stderr)
