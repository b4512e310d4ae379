"""Follow both sides' messages: pair calls with answers, and put each call to the gate."""

import threading
import time
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from roster_agent.enforce.gate import UNCLEAR_MESSAGE, Gate, Objection
from roster_agent.enforce.wrap.catalogue import UNREADABLE, Catalogue, name_of
from roster_agent.enforce.wrap.log_writer import LogWriter
from roster_agent.enforce.wrap.messages import (
    error_answer,
    fields_of,
    is_unclear,
    read_line,
    write_line,
)
from roster_inventory.records.calls import Call, Outcome

# Past this many, the oldest is logged as unanswered.
MAX_OPEN = 10_000
_CLIENT_INFO = "io.modelcontextprotocol/clientInfo"


@dataclass
class _Open:
    """A call that has no outcome yet."""

    tool: str
    arguments: str | None
    violation: str | None = None
    also: tuple[str, ...] = ()
    at: float = field(default_factory=time.time)


class Conversation:
    """Each side has its own thread."""

    def __init__(self, gate: Gate, log_writer: LogWriter, catalogue: Catalogue) -> None:
        self._gate, self._log_writer, self._catalogue = gate, log_writer, catalogue
        self._client = ""
        self._lock = threading.Lock()
        self._open: dict[str, _Open] = {}
        # Calls that the server answered with a question. Each may be sent once more, uncounted.
        self._paused: deque[_Open] = deque()
        self._is_first_page = True

    def from_client(self, data: bytes, *, whole: bool = True) -> tuple[bytes, bytes]:
        """What to pass to the server, and what to answer in its place."""
        guarding = self._gate.is_guarding
        line = read_line(data, wary=guarding) if whole else None
        if line is None:
            # Some servers read a value across lines, or several from one.
            if guarding and (b"{" in data or not whole):
                return b"", write_line(error_answer(None, UNCLEAR_MESSAGE.error or {}), False)
            return data, b""
        errors = [self._request(message, guarding) for message in line.messages]
        if not any(errors):
            return data, b""
        refused = [pair for pair in zip(line.messages, errors, strict=True) if pair[1]]
        answers = [
            item for message, error in refused for item in error_answer(message, error or {})
        ]
        passed = line.keeping([not error for error in errors]) if line.is_batch else b""
        return passed, write_line(answers, line.is_batch)

    def from_server(self, data: bytes) -> bytes:
        """What to pass to the client."""
        self._gate.hear_server()
        if (line := read_line(data)) is None:
            # A client may yet read it, as a list of tools that nobody checked.
            return b"" if b"{" in data and self._gate.is_enforcing else data
        changes = [self._response(fields_of(message)) for message in line.messages]
        return write_line(line.messages, line.is_batch) if any(changes) else data

    def end(self) -> None:
        with self._lock:
            calls = [*self._paused, *self._open.values()]
            self._paused, self._open = deque(), {}
        for call in calls:
            self._log(call, "unanswered")

    def _request(self, message: Any, guarding: bool) -> dict[str, Any] | None:
        """The error to refuse it with, if any."""
        fields = fields_of(message)
        method, params = fields.get("method"), fields_of(fields.get("params"))
        info = params.get("clientInfo") or fields_of(params.get("_meta")).get(_CLIENT_INFO)
        self._client = self._gate.first_tools.client = name_of(info) or self._client
        if guarding and is_unclear(message):
            return self._refuse(_Open(name_of(params), None), UNCLEAR_MESSAGE)
        if method == "tools/call":
            return self._call(fields, params)
        if method == "tools/list":
            self._is_first_page = params.get("cursor") is None
        elif method == "notifications/cancelled" and (call := self._take(params.get("requestId"))):
            self._log(call, "cancelled")
        return None

    def _call(self, message: dict[str, Any], params: dict[str, Any]) -> dict[str, Any] | None:
        tool = name_of(params)
        is_retry = "inputResponses" in params or "requestState" in params
        resumed = self._resume(tool) if is_retry else None
        call = resumed or _Open(tool, self._log_writer.shown_arguments(params.get("arguments")))
        digests = self._catalogue.digests.get(tool, ())
        if objection := self._gate.judge_call(tool, digests, counts=resumed is None):
            if objection.error:
                return self._refuse(call, objection)
            call.violation, call.also = objection.violation, objection.also
        with self._lock:
            key = _key(message.get("id"))
            full = len(self._open) >= MAX_OPEN and key not in self._open
            displaced = self._open.pop(next(iter(self._open)) if full else key, None)
            self._open[key] = call
        if displaced:
            self._log(displaced, "unanswered")
        return None

    def _response(self, message: dict[str, Any]) -> bool:
        """Whether it had to be changed."""
        if "method" in message:
            return False
        result = fields_of(message.get("result"))
        if call := self._take(message.get("id")):
            self._answered(call, message, result)
        elif isinstance(result.get("tools"), list):
            return self._listed(result)
        elif isinstance(result.get("instructions"), str):
            self._catalogue.instructions = result["instructions"]
        return False

    def _answered(self, call: _Open, message: dict[str, Any], result: dict[str, Any]) -> None:
        if "result" not in message:
            self._log(call, "error")
        elif result.get("resultType") != "input_required":
            self._log(call, "tool-error" if result.get("isError") else "ok")
        else:
            with self._lock:
                self._paused.append(call)
                oldest = self._paused.popleft() if len(self._paused) > MAX_OPEN else None
            if oldest:
                self._log(oldest, "unanswered")

    def _listed(self, result: dict[str, Any]) -> bool:
        catalogue, tools = self._catalogue, result["tools"]
        catalogue.add_page(tools, first=self._is_first_page)
        if result.get("nextCursor") is None:
            self._log_writer.note_tools(self._client, catalogue.whole())
            self._gate.hear_tools(catalogue.digests)
        # A description does its harm by being read, so an unapproved tool is not even offered.
        result["tools"] = [
            tool
            for tool in tools
            if self._gate.offers(name_of(tool), catalogue.digests.get(name_of(tool), [UNREADABLE]))
        ]
        return len(result["tools"]) < len(tools)

    def _resume(self, tool: str) -> _Open | None:
        with self._lock:
            if call := next((call for call in self._paused if call.tool == tool), None):
                self._paused.remove(call)
        return call

    def _take(self, request_id: Any) -> _Open | None:
        with self._lock:
            return self._open.pop(_key(request_id), None)

    def _refuse(self, call: _Open, objection: Objection) -> dict[str, Any] | None:
        call.violation, call.also = objection.violation, objection.also
        self._log(call, "refused")
        return objection.error

    def _log(self, call: _Open, outcome: Outcome) -> None:
        spent = 0 if outcome == "refused" else max(0, round((time.time() - call.at) * 1000))
        record = Call(
            at=max(0, int(call.at)),
            client=self._client,
            tool=call.tool,
            outcome=outcome,
            milliseconds=spent,
            violation=call.violation,
            also=call.also,
        )
        self._log_writer.note_call(record, call.arguments)


def _key(request_id: Any) -> str:
    return repr(request_id) if isinstance(request_id, str | int) else ""
