"""One run of `fix`: propose, show, ask, write."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from roster_agent.commands.fix.files import Done, Draft, journal_bytes, read_journal
from roster_agent.commands.fix.lines import CannotFixError, locate
from roster_agent.commands.fix.proposals import Proposer
from roster_agent.commands.fix.steps import Step
from roster_agent.discover.entry import Entry
from roster_agent.host.files.reader import Reader, UnreadableError
from roster_agent.host.state.folder import StateFolder
from roster_agent.host.state.storage import write_file
from roster_cli.errors import CommandError
from roster_cli.output import counted, printable
from roster_cli.prompt import agreed


class Session:
    def __init__(self, reader: Reader, state: StateFolder) -> None:
        self._reader, self._drafts = reader, dict[str, Draft]()
        self._journal = os.path.join(state.path, "fix.json")
        self._runs = read_journal(self._journal)
        self._state, self._undoing = state, False

    def propose(self, entries: Iterable[Entry], proposer: Proposer) -> None:
        for entry in entries:
            where = f"{entry.config_path}: {proposer.name(entry)}"
            with _leaving(where):
                if not proposer.concerns(entry):
                    continue
                draft = self._draft(entry.config_path)
                place = locate(draft.document, entry)
                before = draft.words(place)
                with _leaving(where):
                    if step := proposer.pin(entry, before):
                        draft.take(place, step)
                with _leaving(where):
                    if step := proposer.wrap(entry, draft.words(place)):
                        draft.take(place, step)
                if (after := draft.words(place)) != before:
                    _say(where, f"- {proposer.shown(entry, before)}")
                    _say(f"+ {proposer.shown(entry, after)}")

    def propose_off(self, entries: Iterable[Entry], proposer: Proposer) -> None:
        for entry in entries:
            where = f"{entry.config_path}: {(name := proposer.name(entry))}"
            with _leaving(where):
                draft = self._draft(entry.config_path)
                kept_in = os.path.join(self._state.folder("off"), f"{os.urandom(8).hex()}.json")
                draft.take(locate(draft.document, entry), Step((name,), (), kept_in=kept_in))
                _say(where, "- the whole entry, which is kept for --undo")

    def propose_undo(self) -> None:
        if not self._runs:
            raise CommandError("there is no change of `fix` to undo.")
        self._undoing = True
        for path, place, step in reversed(self._runs[-1]):
            where = f"{path}: {place[-1]}"
            with _leaving(where):
                self._draft(path).take(place, step.reversed())
                sides = (("-", step.after), ("+", step.before))
                _say(
                    where,
                    *(f"{sign} {' '.join(map(str, words))}" for sign, words in sides if words),
                )

    def finish(self, *, unasked: bool) -> None:
        drafts = [draft for draft in self._drafts.values() if draft.steps]
        if drafts and not (unasked or agreed(f"Change {counted(len(drafts), 'file')}?")):
            print("Nothing was changed. Add --yes to make these changes without being asked.")
            return
        done: list[Done] = []
        failures = []
        for draft in drafts:
            try:
                draft.write()
            except (CannotFixError, UnreadableError, OSError) as error:
                failures.append(f"{draft.path}: {_reason(error)}")
                continue
            done += draft.steps
            self._record(done)
        if self._undoing and not failures:
            write_file(self._journal, journal_bytes(self._runs[:-1]))
        if failures:
            raise CommandError(f"{'; '.join(failures)}.")
        after = "" if self._undoing else " `mcp-roster fix --undo` takes this back."
        print(f"Done. Restart the clients.{after}" if drafts else "Nothing to change.")

    def _record(self, done: list[Done]) -> None:
        runs = [*self._runs, done]
        if self._undoing:
            undone = {path for path, _, _ in done}
            runs = [*self._runs[:-1], [item for item in self._runs[-1] if item[0] not in undone]]
        write_file(self._journal, journal_bytes(runs))

    def _draft(self, path: str) -> Draft:
        if path not in self._drafts:
            self._drafts[path] = Draft(self._reader, path)
        return self._drafts[path]


@contextmanager
def _leaving(where: str) -> Iterator[None]:
    try:
        yield
    except (CannotFixError, UnreadableError, FileNotFoundError) as error:
        _say(f"{where}: left alone: {_reason(error)}")


def _reason(error: Exception) -> str:
    return str(getattr(error, "reason", None) or getattr(error, "strerror", None) or error)


def _say(*lines: str) -> None:
    print("\n".join(map(printable, lines)), flush=True)
