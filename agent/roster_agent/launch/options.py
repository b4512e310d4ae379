"""Read the options in front of a program's operands, from a table of the ones it documents."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

Flags = dict[str, tuple[str, ...]]


def values_of(args: Sequence[str], options: str) -> Iterator[str]:
    """What is given to these options, on a line whose other options are not known."""
    wanted = options.split()
    for before, word in zip(("", *args), args, strict=False):
        flag, _, value = word.partition("=") if word.startswith("-") else (before, "", word)
        if flag in wanted and value:
            yield value


class Parsed(NamedTuple):
    # By first-listed name. A switch maps to ().
    flags: Flags
    operands: tuple[str, ...]
    # False if an unknown option stood before a word that could be its value or the first operand.
    # `operands` then starts at that word, which may well be a secret.
    sure: bool = True

    def last(self, *names: str) -> str | None:
        """The value of the first of these options that was given, as its last use set it."""
        return next((self.flags[name][-1] for name in names if self.flags.get(name)), None)


class Options:
    """`values` take a value and `switches` do not. Spellings of one option are joined by commas."""

    def __init__(self, values: str = "", switches: str = "", *, final: str = "") -> None:
        self._values = values
        self._switches = switches
        # Options after which all words belong to the program, as with `python -m`.
        self._final = final.split()

    @cached_property
    def _table(self) -> dict[str, tuple[str, bool]]:
        return {
            spelling: (option.partition(",")[0], takes_value)
            for options, takes_value in ((self._switches, False), (self._values, True))
            for option in options.split()
            for spelling in option.split(",")
        }

    def parse(self, args: Sequence[str], *, anywhere: bool = False) -> Parsed:
        """Stop at the first operand or, with `anywhere`, only at `--`."""
        flags: dict[str, list[str]] = {}
        operands: list[str] = []
        pending, sure = list(reversed(args)), True
        while pending and sure and not any(name in flags for name in self._final):
            word = pending.pop()
            if word == "--":
                break
            if word.startswith("-") and word != "-":
                if self._read(word, pending, flags):
                    continue
                if operands:
                    operands.append(word)
                elif pending and "=" not in word and not word.startswith("--no-"):
                    sure = pending[-1].startswith("-")
                continue
            operands.append(word)
            if not anywhere:
                break
        found = {name: tuple(values) for name, values in flags.items()}
        return Parsed(found, (*operands, *reversed(pending)), sure)

    def parse_after(self, before: Parsed, *, anywhere: bool = False) -> Parsed:
        """Go on past a subcommand, keeping the options that stood before it."""
        after = self.parse(before.operands[1:], anywhere=anywhere)
        both = {name: before.flags.get(name, ()) + values for name, values in after.flags.items()}
        return Parsed(before.flags | both, after.operands, before.sure and after.sure)

    def _read(self, word: str, pending: list[str], flags: dict[str, list[str]]) -> bool:
        spelling, equals, value = word.partition("=")
        if spelling in self._table:
            name, takes_value = self._table[spelling]
            values = flags.setdefault(name, [])
            if equals or (takes_value and pending):
                values.append(value if equals else pending.pop())
            return True
        if equals and word.startswith("--"):
            flags.setdefault(spelling, []).append(value)
        return not word.startswith("--") and self._read_cluster(word, pending, flags)

    def _read_cluster(self, word: str, pending: list[str], flags: dict[str, list[str]]) -> bool:
        """`-it`, or `-eNAME=value`."""
        for index, letter in enumerate(word[1:], start=2):
            if f"-{letter}" not in self._table:
                return False
            name, takes_value = self._table[f"-{letter}"]
            values = flags.setdefault(name, [])
            if takes_value:
                if word[index:] or pending:
                    values.append(word[index:] or pending.pop())
                break
        return True
