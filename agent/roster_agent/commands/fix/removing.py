"""Take an entry's text out of a config, and put it back. Each edit is checked by parsing it.

Most clients have no switch in the file, so this is the one way to switch off that all honour.
"""

import json
import re
from collections.abc import Iterator
from copy import deepcopy
from typing import Any, NamedTuple

from roster_agent.commands.fix.lines import CannotFixError, value_at
from roster_agent.commands.fix.spans import Place, json_spans, yaml_spans
from roster_agent.discover.syntax import parse
from roster_agent.host.files.refusal import UnreadableError

_KEY = re.compile(r"""\s*(?:(?:"(?:[^"\\]|\\.)*"|'[^']*'|[\w$]+)\s*:\s*)?\Z""")
_HEADER = re.compile(r"^[ \t]*\[.*", re.MULTILINE)
_MAX_KEY = 1000
# An entry's own tables, or lines between its name and its first key.
_MAX_PIECES = 30


class Cut(NamedTuple):
    """It holds the entry's secrets."""

    offset: int
    text: str


def cut_out(syntax: str, data: bytes, place: Place) -> tuple[bytes, Cut]:
    text, document = _text(data), parse(syntax, data)
    ranges = {"toml": _toml_ranges, "yaml": _yaml_ranges}.get(syntax, _json_ranges)
    for start, end in ranges(text, place):
        rest = (text[:start] + text[end:]).encode()
        if _differ_by_entry(document, _parsed(syntax, rest), place) and _as_strict(data, rest):
            return rest, Cut(start, text[start:end])
    raise CannotFixError("its layout cannot be edited safely; remove it by hand")


def put_back(syntax: str, data: bytes, place: Place, cut: Cut) -> bytes:
    """Where it was, or else wherever it fits, as clients rewrite their files."""
    text, document = _text(data), parse(syntax, data)
    tries = [cut, Cut(len(text), f"\n{cut.text}")]
    if syntax.startswith("json") and (parent := json_spans(text, [place[:-1]]).get(place[:-1])):
        comma = "," if value_at(document, place[:-1]) else ""
        tries = [cut, Cut(parent[0] + 1, cut.text.strip().strip(",") + comma)]
    for offset, piece in tries:
        whole = (text[:offset] + piece + text[offset:]).encode()
        if _differ_by_entry(_parsed(syntax, whole), document, place) and _as_strict(data, whole):
            return whole
    raise CannotFixError("the file was edited since; its text is under `off` in the state folder")


def _text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise CannotFixError("it is not saved as UTF-8; save it so, or edit it by hand") from None


def _parsed(syntax: str, data: bytes) -> Any:
    try:
        return parse(syntax, data)
    except UnreadableError:
        return None


def _as_strict(before: bytes, after: bytes) -> bool:
    """Our parser forgives a stray comma, and a client that reads plain JSON does not."""

    def is_plain(data: bytes) -> bool:
        try:
            json.loads(data)
        except ValueError:
            return False
        return True

    return is_plain(after) or not is_plain(before)


def _differ_by_entry(having: Any, lacking: Any, place: Place) -> bool:
    if lacking is None or not isinstance(value_at(having, place), dict):
        return False
    expected = deepcopy(having)
    del value_at(expected, place[:-1])[place[-1]]
    # A TOML table goes with its last member.
    if expected != lacking and place[1:] and value_at(expected, place[:-1]) == {}:
        del value_at(expected, place[:-2])[place[-2]]
    return bool(expected == lacking)


def _json_ranges(text: str, place: Place) -> Iterator[tuple[int, int]]:
    start, end = json_spans(text, [place])[place]
    if key := _KEY.search(text, max(0, start - _MAX_KEY), start):
        start = key.start()
    # The break that ends a comment must stay.
    if "//" in text[text.rfind("\n", 0, start) + 1 : start] and "\n" in text[start:end]:
        start = text.index("\n", start) + 1
    if comma := re.compile(r"\s*,").match(text, end):
        yield start, comma.end()
    yield start - text.endswith(",", 0, start), end


def _toml_ranges(text: str, place: Place) -> Iterator[tuple[int, int]]:
    headers = list(_HEADER.finditer(text))
    for index, header in enumerate(headers):
        if str(place[-1]) in header[0]:
            ends = [each.start() for each in headers[index + 1 :][:_MAX_PIECES]]
            for end in (*ends, len(text)):
                # The comment above the next table is that table's.
                above = re.search(r"(?:^#.*\n)*\Z", text[header.start() : end], re.MULTILINE)
                yield header.start(), end - len(above[0] if above else "")


def _yaml_ranges(text: str, place: Place) -> Iterator[tuple[int, int]]:
    if span := yaml_spans(text, [place]).get(place):
        start = span[0]
        for _ in range(_MAX_PIECES):
            start = text.rfind("\n", 0, start) + 1
            yield start, text.find("\n", span[1]) + 1 or len(text)
            start = max(0, start - 1)
