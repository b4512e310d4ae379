"""Collect the steps for one config file, write them atomically, and keep them for undo."""

import json
import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from roster_agent.commands.fix.lines import CannotFixError, line_at
from roster_agent.commands.fix.removing import Cut, cut_out, put_back
from roster_agent.commands.fix.rewriting import rewrite
from roster_agent.commands.fix.spans import Place
from roster_agent.commands.fix.steps import Step
from roster_agent.discover.syntax import MAX_BYTES, parse, syntax_of
from roster_agent.host.files.reader import Reader
from roster_agent.host.state.storage import write_file
from roster_cli.errors import CommandError

_EDITABLE = ("json", "jsonc", "toml", "yaml")
_JOURNAL_VERSION = 1
# How many runs can be undone, one after another.
_KEPT_RUNS = 20

Done = tuple[str, Place, Step]


class Draft:
    """A config file as it was read, with the steps that are to be taken in it."""

    def __init__(self, reader: Reader, path: str) -> None:
        self.path, self._reader = path, reader
        self._syntax = "json" if path.endswith(".claude.json") else syntax_of(path)
        if self._syntax not in _EDITABLE:
            raise CannotFixError("only JSON, TOML and YAML are edited; change it in the client")
        self._data = self._read()
        self.document = parse(self._syntax, self._data)
        self.steps: list[Done] = []
        # The file after whole entries have gone or come back, and the text of those that go.
        self._switched, self._cuts = self._data, dict[str, Cut]()

    def words(self, place: Place) -> tuple[Any, ...]:
        words = line_at(self.document, place).words
        for _, where, step in self.steps:
            words = step.applied(words) if where == place else words
        return words

    def take(self, place: Place, step: Step) -> None:
        if step.kept_in:
            self._switch(place, step)
        else:
            step.applied(self.words(place))
        self.steps.append((self.path, place, step))

    def _switch(self, place: Place, step: Step) -> None:
        if step.before:
            self._switched, self._cuts[step.kept_in] = cut_out(self._syntax, self._switched, place)
        else:
            with open(step.kept_in, "rb") as file:
                cut = Cut(*json.load(file))
            self._switched = put_back(self._syntax, self._switched, place, cut)
        self.document = parse(self._syntax, self._switched)

    def write(self) -> None:
        for path, cut in self._cuts.items():
            write_file(path, json.dumps(cut).encode())
        data = self._switched
        for changes in self._rounds():
            data = rewrite(self._syntax, data, changes)
        # A dotfile manager's link stays a link.
        target = os.path.realpath(self.path)
        descriptor, draft = tempfile.mkstemp(dir=os.path.dirname(target), prefix=".mcp-roster-")
        try:
            with open(descriptor, "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(descriptor)
            shutil.copymode(target, draft)
            if self._read() != self._data:
                raise CannotFixError("it changed meanwhile, and was left alone; run this again")
            os.replace(draft, target)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft)
        for _, _, step in self.steps:
            if step.kept_in and step.after:
                os.unlink(step.kept_in)

    def _rounds(self) -> list[dict[Place, Sequence[Any]]]:
        """Each entry's first change, then each one's second: a rewrite takes one kind at a time."""
        states: dict[Place, list[Sequence[Any]]] = {}
        for _, place, step in self.steps:
            if step.kept_in:
                continue
            line = states.setdefault(place, [line_at(self.document, place).words])
            # Another wrapper takes the old one's place in two moves.
            swap = step.word is None and step.before and step.after
            for move in (Step(step.before, ()), Step((), step.after)) if swap else (step,):
                line.append(move.applied(line[-1]))
        return [
            {place: line[index] for place, line in states.items() if index < len(line)}
            for index in range(1, max(map(len, states.values()), default=0))
        ]

    def _read(self) -> bytes:
        return self._reader.read_bytes(self.path, MAX_BYTES[self._syntax])


def read_journal(path: str) -> list[list[Done]]:
    """The steps of each run, oldest first."""
    try:
        with open(path, "rb") as file:
            journal = json.load(file)
        if journal["version"] > _JOURNAL_VERSION:
            raise ValueError
        return [
            [(file, tuple(place), Step(tuple(a), tuple(b), *at)) for file, place, a, b, *at in run]
            for run in journal["runs"]
        ]
    except FileNotFoundError:
        return []
    except (ValueError, KeyError, TypeError):
        raise CommandError(f"{path} is damaged or from a later release; move it away.") from None


def journal_bytes(runs: list[list[Done]]) -> bytes:
    rows = [
        [[file, place, *vars(step).values()] for file, place, step in run] for run in runs if run
    ]
    return json.dumps({"version": _JOURNAL_VERSION, "runs": rows[-_KEPT_RUNS:]}).encode()
