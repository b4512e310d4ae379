"""A package's calls, objects and branches, and the ways in which each one is reached."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import TypeVar

from roster_audit.code.results import Result
from roster_audit.code.tools.model import Body, Call, Function, Key, Lazy, Outside, Record, Term
from roster_audit.code.tools.program import Program

T = TypeVar("T")
_MAX_STEPS = 3
# Tries that come to nothing, for one site. Each find earns more.
_MAX_WAYS = 40
_TEST_FUEL = 2000
_CALLEE_FUEL = 200


class Sites(Program):
    def __init__(self, files: Mapping[str, Result]) -> None:
        super().__init__(files)
        self.calls: dict[str, list[Call]] = {path: [] for path in self.rows}
        self.objects: list[Lazy] = []
        self.branches: list[Lazy] = []
        self.functions: dict[str, list[Function]] = defaultdict(list)
        for path, rows in self.rows.items():
            for term in (row[0] for row in rows if row and isinstance(row[0], list)):
                if term[0] == "call":
                    self.calls[path].append(Call(Lazy(term, path), *term[1:]))
                elif term[0] == "function":
                    self.functions[path].append(Function(Lazy(term, path), *term[1:]))
                elif term[0] in ("object", "branch"):
                    (self.objects if term[0] == "object" else self.branches).append(
                        Lazy(term, path)
                    )
            self.calls[path].sort(key=_start)
        self._ways = 0
        # The call, or the row of a table, that is being tried.
        self.origin: Lazy | None = None

    def every_call(self) -> Iterator[Call]:
        return (call for calls in self.calls.values() for call in calls)

    def calls_in(self, body: Body) -> list[Call]:
        calls = self.calls[body.path]
        return calls[
            bisect_left(calls, body.start, key=_start) : bisect_left(calls, body.end, key=_start)
        ]

    def callee(self, call: Call) -> object:
        self.refuel(_CALLEE_FUEL)
        return self.value(call.place.at(call.callee))

    def library_name(self, call: Call) -> str:
        return callee.name if isinstance(callee := self.callee(call), Outside) else ""

    def each_way(self, test: Callable[[], object], read: Callable[[], T | None]) -> list[T]:
        """What `read` gives for each turn of the loops, and each caller, that `test` depends on."""
        self._ways = _MAX_WAYS
        return self._ways_of(test, read, _MAX_STEPS)

    def _ways_of(
        self, test: Callable[[], object], read: Callable[[], T | None], steps: int
    ) -> list[T]:
        self.refuel(_TEST_FUEL)
        self.unbound = {}
        test()
        found: list[T] = []
        for key, term in [*self.unbound.items()][: 2 if steps and self._ways else 0]:
            for origin, choice in self._choices(key, term):
                if (ways := self._ways - 1) < 0:
                    break
                outer, self._ways = (self.chosen, self.origin), ways
                self.chosen, self.origin = self.chosen | choice, origin or self.origin
                found += self._ways_of(test, read, steps - 1)
                self.chosen, self.origin = outer
            if found:
                return found
        self.refuel()
        if (one := read()) is None:
            return []
        self._ways += 2 * _MAX_STEPS
        return [one]

    def _choices(self, key: Key, term: Term) -> list[tuple[Lazy | None, dict[Key, Lazy]]]:
        if term[0] == "each":
            items = self.value(Lazy(term[1], key[0]))
            if isinstance(items, Record):
                items = [Lazy(name, "") for name in items.members]
            if isinstance(items, list):
                return [(self._written(item), {key: item}) for item in items]
            # The list may itself be an argument.
            outer = [(at, x) for at, x in self.unbound.items() if x[0] == "param"]
            return self._choices(*outer[0]) if outer else []
        function = Function(Lazy(None, key[0]), *self.rows[key[0]][term[2]][0][1:])
        calls = self._callers.get((key[0], function.start), [])
        choices = [(x.place, self.bound(function, [*map(x.place.at, x.arguments)])) for x in calls]
        return [(origin, {key: Lazy(term[4], key[0])} | choice) for origin, choice in choices]

    def _written(self, item: Lazy) -> Lazy | None:
        """Where a list's item is written, if that is in the list's own file."""
        for _ in range(_MAX_STEPS):
            match item.term:
                case ["ref", row] if self.rows[item.path][row]:
                    item = item.at(self.rows[item.path][row][0])
                case ["object" | "call" | "function", *_]:
                    return item
        return None

    @cached_property
    def _callers(self) -> dict[Key, list[Call]]:
        """By a function's file and start."""
        callers = defaultdict(list)
        chosen, self.chosen = self.chosen, {}
        for call in self.every_call():
            callee = self.callee(call) if call.arguments else None
            if isinstance(callee, Record):
                callee = self.constructor(callee)
            if isinstance(callee, Function):
                callers[callee.place.path, callee.start].append(call)
        self.chosen = chosen
        return callers


def body_of(function: Function) -> Body:
    return Body(function.place.path, function.start, function.end, function.line, function.name)


def _start(call: Call) -> int:
    return call.start
