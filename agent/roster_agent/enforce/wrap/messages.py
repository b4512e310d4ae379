"""Read a line of JSON-RPC, and notice where a server could read it otherwise."""

import json
import re
from typing import Any, NamedTuple

_SEPARATOR = re.compile(r"[ \t\r\n]*,?[ \t\r\n]*")


class _Repeating(dict[str, Any]):
    """An object with a key twice. Parsers disagree on which one counts."""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    return fields if len(fields) == len(pairs) else _Repeating(fields)


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


class Line(NamedTuple):
    text: str
    messages: list[Any]
    is_batch: bool

    def keeping(self, kept: list[bool]) -> bytes:
        """The batch with only these members, each as it was written."""
        members, position = [], self.text.index("[") + 1
        for keep in kept:
            gap = _SEPARATOR.match(self.text, position)
            start = gap.end() if gap else position
            position = _DECODER.raw_decode(self.text, start)[1]
            members += [self.text[start:position]] * keep
        return f"[{','.join(members)}]\n".encode() if members else b""


def read_line(data: bytes, *, wary: bool = False) -> Line | None:
    """None if it is not one JSON value. `wary` prepares the messages for `is_unclear`."""
    text = data.decode(errors="replace").removeprefix("\ufeff")
    # Python servers end a line at a lone carriage return too.
    if wary and "\r" in text.strip():
        return None
    try:
        value = _DECODER.decode(text) if wary else json.loads(text)
    except (ValueError, RecursionError):
        return None
    return Line(text, value, True) if isinstance(value, list) else Line(text, [value], False)


def write_line(messages: list[Any], is_batch: bool) -> bytes:
    if not messages:
        return b""
    return json.dumps(messages if is_batch else messages[0], separators=(",", ":")).encode() + b"\n"


def fields_of(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def is_unclear(message: Any) -> bool:
    """Whether a server could take the message for another call than we do."""
    if not isinstance(message, dict):
        return isinstance(message, list)
    if _is_doubtful(message, ("method", "params")):
        return True
    if message.get("method") != "tools/call":
        return not isinstance(message.get("method", ""), str)
    params = message.get("params", {})
    return (
        not isinstance(params, dict)
        or _is_doubtful(params, ("name",))
        or not isinstance(params.get("name", ""), str)
    )


def error_answer(message: Any, error: dict[str, Any]) -> list[dict[str, Any]]:
    """Nothing for a notification or a response, which must not be answered."""
    if isinstance(message, dict) and ("id" not in message or {"result", "error"} & message.keys()):
        return []
    return [{"jsonrpc": "2.0", "id": fields_of(message).get("id"), "error": error}]


def _is_doubtful(fields: dict[str, Any], names: tuple[str, ...]) -> bool:
    # Go matches keys in any letter case.
    respelt = any(key not in names and key.casefold() in names for key in fields)
    return respelt or isinstance(fields, _Repeating)
