"""Work out values on demand. Order is ignored: a variable is all that is ever assigned to it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from tree_sitter import Node

from roster_audit.code.flow import expressions, folding
from roster_audit.code.flow.names import ANYTHING, MAX_BINDINGS, MAX_DEPTH, Names
from roster_audit.code.flow.scopes import EACH, Binding, Parameter, Scopes, Variable
from roster_audit.code.flow.syntax import (
    CALLS,
    COMPREHENSIONS,
    FUNCTIONS,
    NAMES,
    Call,
    access,
    as_call,
    last_name,
    parts,
    unwrap,
    words,
)
from roster_audit.code.flow.values import (
    ENVIRONMENT,
    FOREIGN,
    HOLE,
    UNKNOWN,
    Value,
    derived,
    either,
    element,
    listing,
    member,
    table,
    text,
)

# What a call gives, if it reads a file, starts a program or reaches the network.
Source = Callable[[str, Call], Value | None]

_ENVIRONMENTS = words("process.env os.environ os.environb Bun.env Deno.env.toObject()")
_KNOWN = {
    **dict.fromkeys(_ENVIRONMENTS, Value(marks=frozenset([ENVIRONMENT]))),
    **dict.fromkeys(words("os.homedir() ?.homedir() pathlib.Path.home()"), text("~")),
    **dict.fromkeys(words("os.userInfo().homedir"), text("~")),
    **dict.fromkeys(words("__dirname path.dirname() ?.meta.dirname"), text(".")),
    **dict.fromkeys(words("__name__ __package__"), text("")),
    "process.execPath": text("node"),
    "sys.executable": text("python"),
}
# Their result holds their arguments. What any other library makes of its arguments is not known.
_CARRIERS = words("""JSON json Object Buffer URLSearchParams querystring qs encodeURIComponent btoa
    dict repr base64 binascii urllib pickle zlib gzip yaml util Blob FormData Promise map zip
    structuredClone copy io TextEncoder() pprint""")
_MAX_FRAMES = 4
_MAX_INLINED_BYTES = 1500


class _Frame(NamedTuple):
    """A function or comprehension that is being worked out for given arguments."""

    node: Node
    arguments: Sequence[Value]
    keywords: dict[str, Value]
    memo: dict[int | Variable, Value]


class Evaluator(Names):
    def __init__(self, scopes: Scopes, source: Source) -> None:
        super().__init__(scopes)
        # The calls of each function of the file, by its id.
        self.callers: dict[int, list[Call]] = defaultdict(list)
        self._source = source
        self._frames = [_Frame(scopes.nodes[0], (), {}, {})]
        self._summaries: dict[int, Value] = {}
        # Following calls into functions stops when this runs out, so the work stays linear.
        self._fuel = 50_000 + scopes.nodes[0].end_byte // 20

    def forget(self) -> None:
        """Values that were worked out before all callers were known may lack some."""
        self._frames[0].memo.clear()

    def value(self, node: Node) -> Value:
        node = unwrap(node)
        key: int | Variable = node.id
        home = node
        if node.type in NAMES:
            key = self.scopes.variable(node)
            home = self.scopes.nodes[key[0]]
        memo = self._frame_of(home).memo
        if (found := memo.get(key)) is not None:
            return found
        if self.depth > MAX_DEPTH:
            return UNKNOWN
        memo[key] = UNKNOWN
        self.depth += 1
        self._fuel -= len(self._frames) > 1
        found = self._evaluate(node) if isinstance(key, int) else self._variable(node, key, memo)
        self.depth -= 1
        memo[key] = found
        return found

    def given(self, call: Call) -> tuple[list[Value], dict[str, Value]]:
        keywords = {name: self.value(node) for name, node in call.keywords.items()}
        return expressions.spread(call.arguments, self.value), keywords

    def _frame_of(self, node: Node) -> _Frame:
        for frame in self._frames[:0:-1]:
            if frame.node.start_byte <= node.start_byte and node.end_byte <= frame.node.end_byte:
                return frame
        return self._frames[0]

    @contextmanager
    def _inside(self, frame: _Frame) -> Iterator[None]:
        self._frames.append(frame)
        yield
        self._frames.pop()

    def _evaluate(self, node: Node) -> Value:
        kind = node.type
        if rule := expressions.RULES.get(kind):
            return rule(node, self.value)
        if kind in COMPREHENSIONS:
            return self._comprehension(node)
        if kind in CALLS:
            return self._known(node) or self._call(as_call(node))
        sides = access(node)
        return (self._known(node) or self._member(node, *sides)) if sides else UNKNOWN

    def _known(self, node: Node) -> Value | None:
        return next((_KNOWN[name] for name in self.names(node) if name in _KNOWN), None)

    def _variable(self, node: Node, variable: Variable, memo: dict[int | Variable, Value]) -> Value:
        if variable[1] == "this":
            return UNKNOWN
        if known := self._known(node):
            return known
        values: list[Value] = []
        for binding in self.scopes.bindings.get(variable, [])[:MAX_BINDINGS]:
            one = self._bound(binding)
            if binding.appends and values:
                one = folding.METHODS["concat"]([values[-1], one])
            values.append(one)
            # `s = s.replace(...)` builds on what came before.
            memo[variable] = either(values)
        for key, nodes in list(self.stored(variable).items())[:MAX_BINDINGS]:
            inner = [self.value(one) for one in nodes[:MAX_BINDINGS]]
            values.append(listing(inner) if key == EACH else table({key or HOLE: either(inner)}))
        return either(values)

    def _bound(self, binding: Binding) -> Value:
        origin = binding.origin
        if isinstance(origin, str):
            return _foreign(origin)
        value = self.value(origin) if isinstance(origin, Node) else self._parameter(origin)
        for step in binding.path:
            # Each half of an entry of the environment is still all of it, in a loop.
            whole = step == EACH or (step.isdecimal() and value.items is None)
            value = element(value) if whole else _field(value, step)
        return value

    def _parameter(self, parameter: Parameter) -> Value:
        function, position, name = parameter
        if (frame := self._frame_of(function)).node == function:
            passed = frame.arguments[position : position + 1]
            return frame.keywords.get(name) or either(passed)
        if calls := self.callers.get(function.id):
            nodes = [
                node
                for call in calls[: 5 * MAX_BINDINGS]
                for node in (*call.arguments[position : position + 1], call.keywords.get(name))
                if node
            ]
            return either([UNKNOWN, *map(self.value, nodes)])
        # A callback gets the members of its receiver, or what its call produces.
        holder = (listed := function.parent) and listed.type == "arguments" and listed.parent
        if not holder:
            return UNKNOWN
        call = as_call(holder)
        sides = access(call.callee)
        made = [found for name in self.names(call.callee) if (found := self._source(name, call))]
        return either(made) if made or not sides else element(self.value(sides[0]))

    def _member(self, node: Node, owner: Node, name: Node) -> Value:
        if name.type == "slice":
            return expressions.sliced(self.value(owner), name)
        key, owner = self.key(node, name), unwrap(owner)
        if _ENVIRONMENTS.intersection(self.names(owner)):
            # A key that runs over the whole environment brings out all of it.
            return folding.variable(key) if key else derived([self.value(name)])
        own = [self.value(one) for one in self.fields(owner, key)]
        whole = self.value(owner)
        if key in ("href", "origin", "hostname", "host") and "://" in whole.texts[0]:
            return whole
        found = _field(whole, key)
        return either(own if own and found is UNKNOWN else [*own, found])

    def _call(self, call: Call) -> Value:
        results = []
        for target in self.targets(call.callee) or (ANYTHING,):
            if isinstance(target, str):
                results.append(self._source(target, call) or self._library(target, call))
            elif target.type in FUNCTIONS:
                results.append(self._apply(target, *self.given(call)))
        return either(results)

    def _library(self, name: str, call: Call) -> Value:
        if name == "require" and call.arguments:
            return _foreign(self.value(call.arguments[0]).constant or "")
        carries = name.partition(".")[0] in _CARRIERS and "()" not in name.partition(".")[2]
        if name in folding.FUNCTIONS or carries:
            given, keywords = self.given(call)
            if name in folding.FUNCTIONS and given:
                return folding.FUNCTIONS[name](given)
            if name == "map" and given[1:]:
                return self._mapped(given[1], call.arguments[0])
            return table(keywords, given) if name == "dict" else derived([*given, table(keywords)])
        if not (sides := access(call.callee)):
            return derived([self.value(call.callee)])
        return self._method(last_name(call.callee) or name.rpartition(".")[2], sides[0], call)

    def _method(self, method: str, owner: Node, call: Call) -> Value:
        receiver = self.value(owner)
        if method in folding.METHODS:
            given, keywords = self.given(call)
            return folding.METHODS[method]([receiver, *given, *[table(keywords)] * bool(keywords)])
        if method in ("map", "flatMap", "then") and call.arguments:
            return self._mapped(receiver, call.arguments[0])
        return derived([receiver])

    def _mapped(self, values: Value, function: Node) -> Value:
        def apply(one: Value) -> Value:
            target = next(iter(self.targets(function)), ANYTHING)
            if isinstance(target, Node):
                return self._apply(target, [one], {})
            return folding.FUNCTIONS.get(target, derived)([one])

        if values.items:
            return listing([apply(one) for one in values.items]).marked(values.marks)
        return derived([values, apply(element(values))])

    def _comprehension(self, node: Node) -> Value:
        body, *clauses = parts(node)
        sides = parts(clauses[0]) if clauses else []
        whole = folding.FUNCTIONS["list"]([self.value(sides[-1])]) if sides else UNKNOWN
        if not whole.items or sides[0].type != "identifier" or not self._may_follow():
            return listing([self.value(body), UNKNOWN])
        results = []
        for item in whole.items:
            with self._inside(_Frame(node, (), {}, {self.scopes.variable(sides[0]): item})):
                results.append(self.value(body) if self._fuel > 0 else UNKNOWN)
        return listing(results).marked(whole.marks)

    def _may_follow(self) -> bool:
        return self._fuel > 0 and len(self._frames) < _MAX_FRAMES

    def _apply(self, function: Node, given: list[Value], keywords: dict[str, Value]) -> Value:
        """A small function is followed with its arguments. Others have one result for all."""
        small = function.end_byte - function.start_byte < _MAX_INLINED_BYTES
        telling = any(value != UNKNOWN for value in (*given, *keywords.values()))
        if small and telling and self._may_follow():
            return self._results(_Frame(function, given, keywords, {}))
        if function.id not in self._summaries:
            self._summaries[function.id] = UNKNOWN
            self._summaries[function.id] = self._results(_Frame(function, (), {}, {}))
        return self._summaries[function.id]

    def _results(self, frame: _Frame) -> Value:
        with self._inside(frame):
            return either([*map(self.value, self.scopes.results(frame.node)[:MAX_BINDINGS])])


def _foreign(name: str) -> Value:
    """Something that another file defines. Linking looks it up by its last name."""
    return Value(marks=frozenset([FOREIGN + name.rpartition(".")[2][:80]]))


def _field(value: Value, key: str | None) -> Value:
    found = member(value, key)
    if key and value.fields is None and any(mark.startswith(FOREIGN) for mark in found.marks):
        kept = frozenset(mark for mark in found.marks if not mark.startswith(FOREIGN))
        return found._replace(marks=kept | _foreign(key).marks)
    return found
