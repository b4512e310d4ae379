"""The reversible changes to a command line. A step holds no secret, so it can be kept for undo."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from roster_agent.commands.fix.lines import CannotFixError
from roster_agent.launch.paths import program_name
from roster_inventory.records.install import Package

_REQUIREMENT = re.compile(r"[\w.-]+(?:\[[\w,. -]*\])?")
_OPTION = re.compile(r"(?:--log-arguments|--rate[ =][0-9]+)(?!\S)")
_AT_VERSION = ("npm", "jsr", "nuget", "go")


@dataclass(frozen=True)
class Step:
    """Replace one package spec in a word, or the words at the front of the line."""

    before: tuple[str, ...]
    after: tuple[str, ...]
    # For a spec: the word, counted from the end so that wrapping does not move it, and where in it.
    word: int | None = None
    offset: int = 0
    # For a whole entry, which is there if `before` names it: the file that keeps its text.
    kept_in: str = ""

    def reversed(self) -> "Step":
        return replace(self, before=self.after, after=self.before)

    def applied(self, words: Sequence[Any]) -> tuple[Any, ...]:
        result = list(words)
        if self.word is None:
            if tuple(words[: len(self.before)]) == tuple(self.before):
                return (*self.after, *words[len(self.before) :])
        elif -self.word <= len(words):
            word = str(words[self.word])
            if self.offset in _offsets(word, self.before[0]):
                rest = word[self.offset + len(self.before[0]) :]
                result[self.word] = word[: self.offset] + self.after[0] + rest
                return tuple(result)
        raise CannotFixError("it was edited since; change it by hand")


def pinning(words: Sequence[Any], spec: str, package: Package, version: str) -> Iterator[Step]:
    """A step for each place where the spec stands. The caller tries which one is the package."""
    if package.ecosystem == "pypi" and (name := _REQUIREMENT.match(spec)):
        pinned = f"{name[0]}=={version}"
    elif package.ecosystem in _AT_VERSION:
        pinned = f"{spec.removesuffix(f'@{package.requested}')}@{version}"
    else:
        raise CannotFixError("only a registry's package is pinned this way; edit it by hand")
    for index, word in enumerate(words, -len(words)):
        yield from (Step((spec,), (pinned,), index, at) for at in _offsets(str(word), spec))


def wrapper_of(words: Sequence[Any]) -> tuple[str, ...]:
    """The wrapper's words at the front of the line, if any. A later `--` is the server's own."""
    if program_name(str(words[0])) != "mcp-roster" or "wrap" not in words[1:2]:
        return ()
    end = 2
    while end < len(words) and (option := _OPTION.match(" ".join(map(str, words[end:][:2])))):
        end += len(option[0].split())
    end += "--" in words[end : end + 1]
    if end >= len(words) or str(words[end]).startswith("-"):
        raise CannotFixError("its wrapper's options are not understood; edit it by hand")
    return tuple(words[:end])


def rewrapped(wanted: Sequence[str], present: Sequence[str]) -> tuple[str, ...]:
    """The wanted wrapper, with the present one's options that it does not set itself."""
    options = {
        re.split("[ =]", option)[0]: option.split()
        for words in (present, wanted)
        for option in _OPTION.findall(" ".join(map(str, words[2:])))
    }
    return (*wanted[:2], *(word for option in options.values() for word in option), "--")


def _offsets(word: str, spec: str) -> list[int]:
    whole = rf"""(?<![^\s="']){re.escape(spec)}(?![^\s"';&|)])"""
    return [found.start() for found in re.finditer(whole, word)]
