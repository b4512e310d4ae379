"""Where each value stands in a JSONC or YAML text, so that an edit leaves the rest untouched."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

Place = tuple[str | int, ...]
Spans = dict[Place, tuple[int, int]]

_PIECE = re.compile(
    r"""//[^\n]*+|/\*.*?\*/
    |(?P<piece>"(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|[\[\]{},:]|[^\s\[\]{},:/\ufeff]++)""",
    re.VERBOSE | re.DOTALL,
)


def json_spans(text: str, wanted: Collection[Place]) -> Spans:
    """The spans at and below the wanted places. The text is known to parse."""
    spans: Spans = {}
    depths = {len(place) for place in wanted}
    path: list[Any] = []
    starts: list[int] = []

    def note(start: int, end: int) -> None:
        if any(tuple(path[:depth]) in wanted for depth in depths):
            spans[tuple(path)] = start, end

    for found in _PIECE.finditer(text):
        piece = found["piece"]
        if piece in ("{", "["):
            path.append(None if piece == "{" else 0)
            starts.append(found.start())
        elif piece in ("}", "]"):
            path.pop()
            note(starts.pop(), found.end())
        elif piece == ",":
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else None
        elif piece and piece != ":" and path[-1] is None:
            path[-1] = json.loads(piece) if piece[0] == '"' else piece.strip("'")
        elif piece and piece != ":":
            note(*found.span())
    return spans


def yaml_spans(text: str, wanted: Collection[Place]) -> Spans:
    import yaml

    def below(node: yaml.Node, place: Place) -> Iterator[tuple[Place, tuple[int, int]]]:
        if not any(place[: len(item)] == item[: len(place)] for item in wanted):
            return
        start, end = node.start_mark.index, node.end_mark.index
        if text[start : start + 1] == "&" and any(place[: len(i)] == i for i in wanted):
            # Its aliases would change with it, or lose their anchor.
            return
        # A folded scalar takes the line breaks after it, which must stay.
        yield place, (start, start + len(text[start:end].rstrip()))
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                yield from below(value, (*place, key.value))
        elif isinstance(node, yaml.SequenceNode):
            for index, value in enumerate(node.value):
                yield from below(value, (*place, index))

    root = yaml.compose(text, yaml.SafeLoader)
    return dict(below(root, ())) if root else {}
