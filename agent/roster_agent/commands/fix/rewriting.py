"""Change command lines in a config's text, and nothing else: comments and layout stay.

A change either replaces words one for one, or adds or removes words at the front.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from roster_agent.commands.fix.lines import CannotFixError, Line, line_at, value_at
from roster_agent.commands.fix.spans import Place, Spans, json_spans, yaml_spans
from roster_agent.discover.syntax import parse
from roster_agent.host.files.refusal import UnreadableError

Words = Sequence[Any]
# Replace the text from start to end.
_Edit = tuple[int, int, str]

_PLAIN = re.compile(r"[A-Za-z/][\w./@=-]*")


def rewrite(syntax: str, data: bytes, changes: Mapping[Place, Words]) -> bytes:
    """Return the file with these entries' new words, checked by parsing it again."""
    try:
        text = data.decode()
    except UnicodeDecodeError:
        raise CannotFixError("it is not saved as UTF-8; save it so, or edit it by hand") from None
    document, marks = parse(syntax, data), _comment_marks(text)
    lines = {place: line_at(document, place) for place in changes}
    if syntax == "toml":
        text = _toml(text, lines, changes)
    else:
        spans = (yaml_spans if syntax == "yaml" else json_spans)(text, changes.keys())
        try:
            edits = [e for p, line in lines.items() for e in _edits(text, spans, line, changes[p])]
        except KeyError:
            raise CannotFixError("an entry shares words with another; edit it by hand") from None
        for start, end, new in sorted(edits, reverse=True):
            text = text[:start] + new + text[end:]
    for place, line in lines.items():
        marks += _comment_marks(*changes[place]) - _comment_marks(*line.words)
    if _comment_marks(text) < marks:
        raise CannotFixError("a comment stands among the words to remove; move it, or edit by hand")
    try:
        _check(document, parse(syntax, result := text.encode()), lines, changes)
    except (UnreadableError, UnicodeEncodeError):
        raise CannotFixError("its layout cannot be edited safely; edit it by hand") from None
    return result


def _comment_marks(*texts: Any) -> int:
    return sum(str(text).count(mark) for text in texts for mark in ("#", "//", "/*"))


def _check(
    before: Any, after: Any, lines: Mapping[Place, Line], changes: Mapping[Place, Words]
) -> None:
    right = all(line_at(after, place).words == tuple(changes[place]) for place in changes)
    for document in (before, after):
        for line in lines.values():
            for place in (line.command, line.args):
                value_at(document, place[:-1]).pop(place[-1], None)
    if not right or before != after:
        raise CannotFixError("the edit would change more than was meant; edit it by hand")


def _edits(text: str, spans: Spans, line: Line, new: Words) -> Iterator[_Edit]:
    old = line.words
    if not line.is_one_list:
        if old[0] != new[0]:
            yield _replacing(text, spans[line.command], new[0])
        old, new = old[1:], new[1:]
    items = [spans[*line.args, index] for index in range(len(old))]
    if len(old) == len(new):
        changed = zip(items, old, new, strict=True)
        yield from (_replacing(text, span, word) for span, was, word in changed if was != word)
    elif not old or not new:
        yield _whole_list(text, spans, line, items, new)
    elif len(new) < len(old):
        yield items[0][0], items[len(old) - len(new)][0], ""
    else:
        start = items[0][0]
        # Lay the new words out as the first one is: on one line, or one to a line.
        lead = re.search(r"\r?\n[ \t]*(?:- +)?\Z", text[max(0, start - 200) : start])
        separator = ", " if lead is None else lead[0] if "-" in lead[0] else f",{lead[0]}"
        yield start, start, "".join(_quoted(w) + separator for w in new[: len(new) - len(old)])


def _replacing(text: str, span: tuple[int, int], word: Any) -> _Edit:
    """Quoted as the old word was, where YAML allows, so that undoing restores the bytes."""
    opening = text[span[0]]
    if opening == "'" and str(word).isprintable():
        return (*span, "'" + str(word).replace("'", "''") + "'")
    is_plain = _PLAIN.match(opening) and _PLAIN.fullmatch(str(word))
    return (*span, str(word) if is_plain else _quoted(word))


def _whole_list(
    text: str, spans: Spans, line: Line, items: list[tuple[int, int]], new: Words
) -> _Edit:
    """For an entry that had no arguments, or is left with none."""
    inside = ", ".join(map(_quoted, new))
    listed = f"[{inside}]"
    command_start, command_end = spans[line.command]
    if line.args not in spans:
        if text[spans[line.command[:-1]][0]] == "{":
            return command_end, command_end, f', "args": {listed}'
        before = text[text.rfind("\n", 0, command_start) + 1 : command_start]
        indent = " " * (len(before) - len(before.lstrip(" -")))
        newline = "\r\n" if "\r\n" in text else "\n"
        return command_end, command_end, f"{newline}{indent}args: {listed}"
    start, end = spans[line.args]
    if text[start : start + 1] == "[" and not items:
        # Whatever the brackets hold is a comment.
        return start + 1, start + 1, inside
    if text[start : start + 1] == "[" and _comment_marks(text[items[-1][1] : end]):
        return items[0][0], items[-1][1] + text.startswith(",", items[-1][1]), ""
    if not new and re.fullmatch(r', "args": |\r?\n *args: ', text[command_end:start]):
        return command_end, end, ""
    if text[start : start + 1] == "-":
        return start, items[-1][1], f"  {listed}"
    return start, end, listed if start < end else f" {listed}"


def _toml(text: str, lines: Mapping[Place, Line], changes: Mapping[Place, Words]) -> str:
    import tomlkit

    body = text.removeprefix("\ufeff")
    document = tomlkit.parse(body)
    for place, line in lines.items():
        table, (command, *new) = value_at(document, line.command[:-1]), changes[place]
        if command != line.words[0]:
            table[line.command[-1]] = command
        args = table.setdefault("args", []) if new else table.pop("args", [])[:0]
        while len(args) > len(new):
            del args[0]
        for index, word in enumerate(new[: len(new) - len(args)]):
            args.insert(index, word)
        for index, word in enumerate(new):
            if args[index] != word:
                args[index] = word
    edited = tomlkit.dumps(document)
    if body.count("\r\n") == body.count("\n") > 0:
        # tomlkit ends the lines that it adds with a bare line feed.
        edited = re.sub(r"\r?\n", "\r\n", edited)
    return text[: len(text) - len(body)] + edited


def _quoted(word: Any) -> str:
    return json.dumps(word, ensure_ascii=False)
