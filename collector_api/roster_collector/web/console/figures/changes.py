"""A before and an after, side by side. Laptops choose the text, so the work stays linear."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import takewhile

from roster_collector.rules.model import Change

_WORDS = re.compile(r"\w+|\s+|.", re.DOTALL)
# Padding pushes the words after it out of sight.
_PADDING = re.compile(r"[ \t\n]{12,}")

Path = tuple[str, ...]


@dataclass(frozen=True)
class Side:
    head: str
    changed: str
    tail: str


@dataclass(frozen=True)
class Line:
    label: str
    before: Side | None
    after: Side | None


def lines(change: Change) -> list[Line]:
    """One line, or for a tool one line for each field of its definition that changed."""
    if change.field.startswith("tool "):
        try:
            old, new = _fields(change.before), _fields(change.after)
        except (ValueError, RecursionError):
            pass  # It was cut short, so it is shown as it came.
        else:
            moved = [path for path in new | old if old.get(path) != new.get(path)]
            if moved:
                return [_line(".".join(path), old.get(path), new.get(path)) for path in moved]
    return [_line("", change.before, change.after)]


def _fields(definition: str | None) -> dict[Path, str]:
    return {} if definition is None else dict(_leaves((), json.loads(definition)))


def _leaves(path: Path, value: object) -> Iterator[tuple[Path, str]]:
    if isinstance(value, dict) and value:
        for name, item in value.items():
            yield from _leaves((*path, name), item)
    else:
        yield path, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _line(label: str, before: str | None, after: str | None) -> Line:
    old, new = sides(before, after, _unpadded)
    return Line(label, None if before is None else old, None if after is None else new)


def sides(
    before: str | None, after: str | None, shown: Callable[[str], str] = str
) -> tuple[Side, Side]:
    old, new = _WORDS.findall(before or ""), _WORDS.findall(after or "")
    head = _alike(old, new)
    tail = _alike(old[head:][::-1], new[head:][::-1])

    def side(words: list[str]) -> Side:
        end = len(words) - tail
        return Side(*(shown("".join(w)) for w in (words[:head], words[head:end], words[end:])))

    return side(old), side(new)


def _alike(old: list[str], new: list[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False)))


def _unpadded(text: str) -> str:
    return _PADDING.sub(lambda run: f" [{len(run[0])} blank characters] ", text)
