"""Judge a change by the facts that it gained. This module loads no parser."""

from collections.abc import Sequence
from dataclasses import dataclass

from roster_inventory.records.facts import Fact, PackageFacts
from roster_inventory.records.fields import Severity

NOTHING_NEW = "nothing new found"


@dataclass(frozen=True)
class Gain:
    severity: Severity
    fact: Fact
    # Such as "sends to a new address, x@y.example (index.js:177)".
    text: str


@dataclass(frozen=True)
class Verdict:
    severity: Severity
    # Worst first.
    gains: tuple[Gain, ...]

    @property
    def lines(self) -> tuple[str, ...]:
        """The gains that are worth a look."""
        return tuple(gain.text for gain in self.gains if gain.severity != "low") or (NOTHING_NEW,)


def judge(old: Sequence[PackageFacts], new: Sequence[PackageFacts]) -> Verdict:
    had = {(f.kind, f.role, f.value, f.digest) for package in old for f in package.facts}
    gains = tuple(
        Gain("medium", fact, describe(fact))
        for package in new
        for fact in package.facts
        if (fact.kind, fact.role, fact.value, fact.digest) not in had
    )
    return Verdict("medium" if gains else "low", gains)


def abilities(build: Sequence[PackageFacts]) -> tuple[Gain, ...]:
    """What a build can do, with nothing to compare it with. The most notable comes first."""
    return judge((), build).gains


def describe(fact: Fact) -> str:
    return f"{fact.kind} {fact.role}: {fact.value} ({fact.file}:{fact.line})"
