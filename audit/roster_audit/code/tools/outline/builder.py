"""What outlining has in common between languages: scopes, rows, and work that is put off."""

import re
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Any

from tree_sitter import Node

from roster_audit.code.flow.syntax import parts, spelling

Term = Any
MAX_ROWS = 250_000
# Deeper nodes go to the back of the queue, so the stack stays small however they nest.
_MAX_DEPTH = 30
# A bundle is mostly libraries. There, a long declaration with none of these signs is outlined only
# once something refers to it, nearest first, while the budget lasts.
_BUNDLE_BYTES = 200_000
_LONG_BYTES = 300
_BUDGET_BYTES = 600_000
_SURE_SIGNS = (
    rb"[tT]ool\w{0,40}[(\"']|nput_?[sS]chema|StdioServer|\.listen\(|headers\.origin"
    rb"|uthorization[\"']?\]?\s?[:=,]"
)
_SIGNS = _SURE_SIGNS + rb"|escription[\"']?\s?[:=(]|\bcase\s?[\"'`]\w{1,40}[-_]"
# Past this, the lesser signs would cost more time than a file is given.
_HUGE_BYTES = 1_000_000


@dataclass
class Scope:
    parent: "Scope | None" = None
    # The row of the function that it is part of.
    function: int | None = None
    # The innermost stretch of bytes that runs either whole or not at all.
    block: tuple[int, int] = (0, 1 << 40)
    # A string stands for that name in the parent scope.
    names: dict[str, int | str] = field(default_factory=dict)


class Builder:
    """A subclass has a method `on_TYPE` for each type of node that has a value or binds a name."""

    def __init__(self, root: Node) -> None:
        self.rows: list[list[Term]] = [[]]
        self.scope = self.top = Scope()
        self._root = root
        self._depth = 0
        self._shared = [0]
        self._queue: deque[tuple[Scope, Callable[[], object]]] = deque()
        self._put_off: dict[int, tuple[Scope, Node]] = {}
        self._budget = _BUDGET_BYTES
        self._is_bundle = root.end_byte > _BUNDLE_BYTES
        source = (root.text or b"") if self._is_bundle else b""
        signs = re.finditer(_SURE_SIGNS if len(source) > _HUGE_BYTES else _SIGNS, source)
        self._marks = [root.start_byte + sign.start() for sign in signs]
        self._methods = {name[3:]: getattr(self, name) for name in dir(self) if name[:3] == "on_"}

    def outline(self) -> dict[str, Any]:
        self.term(self._root)
        while self._queue:
            self.scope, work = self._queue.popleft()
            work()
        return {"rows": self.rows, "shared": self._shared, "cut": len(self.rows) > MAX_ROWS}

    def term(self, node: Node | None) -> Term:
        if node is None or len(self.rows) > MAX_ROWS:
            return None
        if self._depth > _MAX_DEPTH:
            row = self.row()
            self.later(lambda: self.rows[row].append(self.term(node)))
            return ["ref", row]
        self._depth += 1
        term = self._methods.get(node.type, self.last)(node)
        self._depth -= 1
        return term

    def last(self, node: Node) -> Term:
        """Brackets, `await` and the like have their last part's value."""
        term = None
        for child in parts(node):
            term = self.term(child)
        return term

    def child(self, node: Node, name: str) -> Term:
        return self.term(node.child_by_field_name(name))

    def later(self, work: Callable[[], object]) -> None:
        self._queue.append((self.scope, work))

    def row(self, *terms: Term) -> int:
        self.rows.append(list(terms))
        return len(self.rows) - 1

    def placed(self, kind: str, node: Node, *rest: Term) -> Term:
        return ["ref", self.row([kind, node.start_byte, node.start_point[0] + 1, *rest])]

    def call(self, node: Node, name: str, callee: Term, arguments: list[Term]) -> Term:
        return self.placed("call", node, name, callee, arguments, *self.scope.block)

    def branch(self, node: Node, label: Term, end: Node) -> None:
        self.placed("branch", node, end.end_byte, label)

    @contextmanager
    def inside(self, block: Node | None = None, function: int | None = None) -> Iterator[None]:
        outer = self.scope
        span = (block.start_byte, block.end_byte) if block else outer.block
        self.scope = Scope(outer, function or outer.function, span)
        yield
        self.scope = outer

    def loop(self, node: Node) -> AbstractContextManager[None]:
        """Like a function, in that what it declares differs from turn to turn."""
        empty = ["function", 0, 0, 0, "", [], [], "", []]
        return self.inside(node, self.scope.function or self.row(empty))

    def declare(self, name: str, term: Term = None, scope: Scope | None = None) -> int:
        scope = scope or self.scope
        if not isinstance(row := scope.names.get(name), int):
            row = scope.names[name] = self.row()
            self._shared += [row] * (scope.function is None)
        self.rows[row] += [term] * (term is not None)
        return row

    def define(self, name: str, value: Node | None, scope: Scope) -> None:
        row = self.declare(name, scope=scope)
        if value and self._is_bundle and value.end_byte - value.start_byte > _LONG_BYTES:
            at = bisect_left(self._marks, value.start_byte)
            if at == len(self._marks) or self._marks[at] >= value.end_byte:
                self._put_off[row] = self.scope, value
                return
        self.rows[row].append(self.value(value))

    def value(self, node: Node | None) -> Term:
        return self.term(node)

    def named(self, name: str) -> Term:
        """Filled in later, since a name may be declared below its use."""
        term: list[Term] = ["global", name]

        def resolve() -> None:
            if (row := self._find(name)) is not None:
                term[:] = "ref", row

        self.later(resolve)
        return term

    def assign(self, name: str, term: Term, *, appends: bool = False) -> None:
        def add() -> None:
            if (row := self._find(name)) is not None:
                old = self.rows[row]
                self.rows[row] = [["join", ["ref", self.row(*old)], term]] if appends else old
                self.rows[row] += [term] * (not appends)

        self.later(add)

    def put(self, owner: Node | None, key: Term, value: Term) -> None:
        """`owner[key] = value`."""
        if owner:
            name = spelling(owner).removeprefix("module.") if owner.descendant_count < 4 else ""
            self.assign(name, self.placed("object", owner, [[key, value]], name))

    def condition(self, node: Node | None) -> None:
        """Its value is not needed, but that it reads `headers.origin` may be."""
        self.row(self.term(node))

    def on_identifier(self, node: Node) -> Term:
        return self.named(spelling(node))

    def on_true(self, node: Node) -> Term:
        return node.type == "true"

    on_false = on_true

    def on_number(self, node: Node) -> Term:
        return int(digits) if (digits := spelling(node)).isdecimal() and len(digits) < 10 else None

    on_integer = on_number

    def on_return_statement(self, node: Node) -> None:
        if (term := self.last(node)) and self.scope.function:
            self.rows[self.scope.function][0][6].append(term)

    def sum(self, node: Node) -> Term:
        """`a + b + c` nests to the left, thousands deep in generated code."""
        rights: list[Node | None] = []
        left: Node | None = node
        while left and left.type == node.type and field_text(left, "operator") == "+":
            rights.append(left.child_by_field_name("right"))
            left = left.child_by_field_name("left")
        return ["join", *map(self.term, (left, *reversed(rights)))]

    def _find(self, name: str) -> int | None:
        scope: Scope | None = self.scope
        while scope:
            if isinstance(found := scope.names.get(name, name), int):
                self._take_up(found)
                return found
            name, scope = found, scope.parent
        return None

    def _take_up(self, row: int) -> None:
        if row in self._put_off:
            scope, node = self._put_off.pop(row)
            if (size := node.end_byte - node.start_byte) <= self._budget:
                self._budget -= size
                self._queue.append((scope, lambda: self.rows[row].insert(0, self.value(node))))


def field_text(node: Node, name: str) -> str:
    return spelling(node.child_by_field_name(name))
