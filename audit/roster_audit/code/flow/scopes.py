"""Where each name of a file is declared, and everything that is ever assigned to it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from roster_audit.code.flow.imports import imported
from roster_audit.code.flow.syntax import (
    CLASSES,
    FUNCTIONS,
    SUBSCRIPTS,
    access,
    captures,
    operator,
    parts,
    spelling,
    words,
)

# A step into any one member of a collection.
EACH = "*"
SELVES = ("this", "self", "cls")
_MAX_PATTERN_DEPTH = 8
_SEQUENCES = words("array_pattern pattern_list tuple_pattern list_pattern tuple")
_LOOPS = words("for_in_clause for_in_statement for_statement")

Variable = tuple[int, str]
Path = tuple[str, ...]


class Parameter(NamedTuple):
    function: Node
    position: int
    name: str


class Binding(NamedTuple):
    # An expression, a module's dotted name, or a parameter.
    origin: Node | str | Parameter
    # The steps of a destructuring.
    path: Path = ()
    appends: bool = False


class Store(NamedTuple):
    """`variable.key = value`, or `variable[key] = value` with a key to fold."""

    key: str | Node
    value: Node


class Scopes:
    def __init__(self, language: str, root: Node) -> None:
        self.python = language == "python"
        self.found = captures(language, root)
        self.nodes, self._parents = [root], [0]
        self._starts, self._ends = [-1], [root.end_byte + 1]
        self.bindings: dict[Variable, list[Binding]] = defaultdict(list)
        self.stores: dict[Variable, list[Store]] = defaultdict(list)
        self.returns: dict[int, list[Node]] = defaultdict(list)
        self.modules: list[str] = []
        # The name on the left of each assignment, or a key to fold, with the right side.
        self.assigned: list[tuple[str | Node, Node]] = []
        self._outer: set[Variable] = set()
        self._later: list[tuple[Node, Binding]] = []
        self._index()

    def at(self, position: int) -> int:
        scope = bisect_right(self._starts, position) - 1
        while scope and self._ends[scope] <= position:
            scope = self._parents[scope]
        return scope

    def enclosing(self, position: int, kinds: frozenset[str]) -> int:
        scope = self.at(position)
        while scope and self.nodes[scope].type not in kinds:
            scope = self._parents[scope]
        return scope

    def variable(self, node: Node) -> Variable:
        """A name that nothing declares belongs to the file. `this` belongs to its class."""
        name = spelling(node)
        if name == "this" or (self.python and name in SELVES):
            return self.enclosing(node.start_byte, CLASSES), "this"
        scope = self.at(node.start_byte)
        while scope and (scope, name) not in self.bindings:
            scope = self._parents[scope]
        return scope, name

    def results(self, function: Node) -> list[Node]:
        body = function.child_by_field_name("body")
        if body and body.type not in ("block", "statement_block"):
            return [body]
        return self.returns.get(function.id, [])

    def _index(self) -> None:
        for node in self.found["scope"]:
            self._open(node)
        for node in self.found["import"]:
            modules, names = imported(node, self.python)
            self.modules += modules
            for name, origin in names:
                self.bindings[self.at(node.start_byte), name].append(Binding(origin))
        for node in self.found["binding"]:
            self._bind(node)
        for target, binding in self._later:
            self._assign(target, binding)
        for node in self.found["return"]:
            function = self.nodes[self.enclosing(node.start_byte, FUNCTIONS)]
            self.returns[function.id] += parts(node)

    def _open(self, node: Node) -> None:
        outer, scope = self.at(node.start_byte), len(self.nodes)
        self.nodes.append(node)
        self._parents.append(outer)
        self._starts.append(node.start_byte)
        self._ends.append(node.end_byte)
        if name := spelling(node.child_by_field_name("name")):
            if self.nodes[outer].type in CLASSES:
                self.stores[outer, "this"].append(Store(name, node))
            elif node.type != "method_definition":
                own = node.type in ("function_expression", "class")
                self.bindings[scope if own else outer, name].append(Binding(node))
        if node.type in FUNCTIONS:
            self._parameters(node, scope)

    def _parameters(self, function: Node, scope: int) -> None:
        single = function.child_by_field_name("parameter")
        listed = [single] if single else parts(function.child_by_field_name("parameters"))
        if self.python and listed and spelling(listed[0]) in SELVES:
            del listed[0]
        for position, pattern in enumerate(listed):
            for target, path, default in _leaves(pattern):
                name = spelling(target)
                bindings = self.bindings[scope, name]
                bindings.append(Binding(Parameter(function, position, name), path))
                if default:
                    bindings.append(Binding(default))

    def _bind(self, node: Node) -> None:
        kind, scope = node.type, self.at(node.start_byte)
        if kind in ("global_statement", "nonlocal_statement"):
            self._outer |= {(scope, spelling(name)) for name in parts(node)}
            return
        left, right = _sides(node)
        if left is None:
            return
        if kind == "variable_declarator" and (up := node.parent) and up.type[0] == "v":
            scope = self.enclosing(node.start_byte, FUNCTIONS)
        appends = kind.startswith("augmented")
        declares = not appends and kind != "assignment_expression"
        each = (EACH,) if kind in _LOOPS else ()
        for target, path, default in _leaves(left):
            given = [Binding(right, each + path, operator(node) == "+=")] if right else []
            given += [Binding(default)] if default else []
            self._place(scope if declares else None, target, given)

    def _place(self, scope: int | None, target: Node, given: list[Binding]) -> None:
        sides = access(target)
        name = spelling(sides[1] if sides else target)
        values = [one.origin for one in given if isinstance(one.origin, Node) and not one.path]
        computed = sides[1] if sides and target.type in SUBSCRIPTS else None
        self.assigned += [(computed or name, value) for value in values]
        if scope is None or sides or (scope, name) in self._outer:
            self._later += [(target, binding) for binding in given]
            return
        self.bindings[scope, name].extend(given)
        if self.nodes[scope].type in CLASSES:
            self.stores[scope, "this"] += [Store(name, value) for value in values]

    def _assign(self, target: Node, binding: Binding) -> None:
        if not (sides := access(target)):
            self.bindings[self.variable(target)].append(binding)
        elif sides[0].type in ("identifier", "this") and isinstance(binding.origin, Node):
            key = sides[1] if target.type in SUBSCRIPTS else spelling(sides[1])
            self.stores[self.variable(sides[0])].append(Store(key, binding.origin))


def _sides(node: Node) -> tuple[Node | None, Node | None]:
    field = node.child_by_field_name
    if node.type == "as_pattern":
        return next(iter(parts(field("alias"))), None), next(iter(parts(node)), None)
    return field("left") or field("name") or field("property"), field("right") or field("value")


def _leaves(
    pattern: Node, path: Path = (), default: Node | None = None
) -> Iterator[tuple[Node, Path, Node | None]]:
    """Each target in a pattern, with the way to its value, and its default."""
    kind = pattern.type
    if kind.endswith("identifier") or access(pattern):
        yield pattern, path, default
    elif kind == "shorthand_property_identifier_pattern":
        yield pattern, (*path, spelling(pattern)), default
    elif len(path) > _MAX_PATTERN_DEPTH or not (inner := parts(pattern)):
        return
    elif kind in _SEQUENCES or kind == "object_pattern":
        for index, one in enumerate(inner):
            yield from _leaves(one, (*path, str(index)) if kind in _SEQUENCES else path)
    elif kind == "pair_pattern":
        yield from _leaves(inner[-1], (*path, spelling(inner[0]).strip("\"'")))
    elif kind.endswith(("pattern", "parameter")):
        field = pattern.child_by_field_name
        yield from _leaves(field("pattern") or inner[0], path, field("right") or field("value"))
