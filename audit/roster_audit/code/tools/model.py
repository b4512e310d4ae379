"""What a term of an outline can turn out to be, besides a string, a number or a list."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Term = Any
Value = Any
# A row of one file.
Key = tuple[str, int]


class Lazy(NamedTuple):
    """A term, with its file and the arguments of the calls that it is inside."""

    term: Term
    path: str
    given: Mapping[Key, "Lazy"] = {}

    def at(self, term: Term) -> "Lazy":
        return Lazy(term, self.path, self.given)


@dataclass(eq=False)
class Record:
    """An object, a dictionary, a class or an instance."""

    members: dict[Any, Lazy] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Outside:
    """What the package's own code does not define, by dotted name: `zod.string().describe()`."""

    name: str
    # What it is a member of, or the result of calling.
    source: "Outside | Record | None" = None
    arguments: tuple[Lazy, ...] = ()


class Function(NamedTuple):
    place: Lazy
    start: int
    line: int
    end: int
    name: str
    parameters: list[int]
    results: list[Term]
    doc: Term
    hints: list[list[Term]]


class Call(NamedTuple):
    place: Lazy
    start: int
    line: int
    name: str
    callee: Term
    arguments: list[Term]
    block_start: int
    block_end: int


class Body(NamedTuple):
    """The code that answers a tool's calls: a function, or a branch of a larger one."""

    path: str
    start: int
    end: int
    line: int
    name: str = ""


@dataclass(frozen=True)
class DeclaredTool:
    # As `tools/list` would give it, as far as the code shows.
    definition: dict[str, Any]
    file: str
    line: int
    handler: Body | None = None

    @property
    def name(self) -> str:
        return str(self.definition["name"])
