"""What has been found in one file so far."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from roster_audit.code.effects.commands import Effect
from roster_audit.code.results import Result


@dataclass
class Found:
    # Only the server's own text is judged as tool text.
    own: bool = True
    # Each kind, role, value and digest, with its first line.
    facts: dict[tuple[str, str, str, str], int] = field(default_factory=dict)
    # How many calls have each effect.
    calls: Counter[Effect] = field(default_factory=Counter)
    imports: set[str] = field(default_factory=set)
    # Code to read in turn, such as the constant given to `eval`: language, text and line.
    inner: list[tuple[str, str, int]] = field(default_factory=list)
    # Text that a model may be shown, with its line.
    texts: dict[str, int] = field(default_factory=dict)
    # What may be the names of tools.
    names: set[str] = field(default_factory=set)
    # Linking joins these by name, within a package. An offer is what a constant holds, or what
    # is passed to another file's function: (name, kind, value). A use is what becomes of it
    # there: (name, kind, role). Both have a line.
    offers: dict[tuple[str, str, str], int] = field(default_factory=dict)
    uses: dict[tuple[str, str, str], int] = field(default_factory=dict)

    def add(self, effects: Iterable[Effect], line: int, digest: str = "") -> None:
        for effect in effects:
            key = (*effect, digest)
            self.facts[key] = min(line, self.facts.get(key, line))

    def result(self) -> Result:
        result = {
            "facts": [[*key[:3], line, key[3]] for key, line in sorted(self.facts.items())],
            "calls": [[*effect, count] for effect, count in sorted(self.calls.items())],
            "imports": sorted(self.imports),
            "names": sorted(self.names),
            "texts": [[text, line] for text, line in self.texts.items()],
            "offers": [[*key, line] for key, line in sorted(self.offers.items())],
            "uses": [[*key, line] for key, line in sorted(self.uses.items())],
        }
        return {name: rows for name, rows in result.items() if rows}
