"""Find an entry's command line in its parsed file, as the words that are written there."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from roster_agent.commands.fix.spans import Place
from roster_agent.discover.entry import Entry
from roster_agent.discover.spellings import names_server

# Cline nests a `transport`, and Zed used to nest a `command`.
_COMMANDS = (("transport", "command"), ("command", "path"), ("command",), ("cmd",))
_DEEPEST_ENTRY = 6


class CannotFixError(Exception):
    """Why this entry or file is left as it is. Never quotes a value."""


@dataclass(frozen=True, repr=False)
class Line:
    """Holds secrets, so it has no repr and is never stored."""

    # The command's place. opencode keeps every word there; the others have `args` beside it.
    command: Place
    words: tuple[Any, ...]
    is_one_list: bool

    @property
    def args(self) -> Place:
        return self.command if self.is_one_list else (*self.command[:-1], "args")


def value_at(document: Any, place: Place) -> Any:
    for step in place:
        try:
            document = document[step]
        except (LookupError, TypeError):
            return None
    return document


def locate(document: Any, entry: Entry) -> Place:
    """Claude Code keeps one name under several projects, so the project must match too."""
    found = [
        place
        for place, definition in _definitions(document, ())
        if entry.name in (place[-1], definition.get("name"))
        and (place[1] if place[0] == "projects" else None)
        == (entry.project if entry.scope == "local" else None)
    ]
    if len(found) != 1:
        raise CannotFixError("its place in the file is not certain; edit it by hand")
    return found[0]


def line_at(document: Any, place: Place) -> Line:
    for spelling in _COMMANDS:
        command = value_at(document, (*place, *spelling))
        args = value_at(document, (*place, *spelling[:-1], "args")) or []
        if isinstance(command, str) and isinstance(args, list):
            return Line((*place, *spelling), (command, *args), is_one_list=False)
        if command and isinstance(command, list) and not args:
            return Line((*place, *spelling), tuple(command), is_one_list=True)
    raise CannotFixError("it has no command with a list of arguments; edit it by hand")


def _definitions(node: Any, place: Place) -> Iterator[tuple[Place, dict[str, Any]]]:
    if place and names_server(node):
        yield place, node
    elif isinstance(node, dict | list) and len(place) < _DEEPEST_ENTRY:
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _definitions(child, (*place, key))
