"""Work out the values of terms across a package's outlines, on demand and within limits."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from roster_audit.code.flow.imports import plain_name
from roster_audit.code.flow.values import HOLE, MAX_ITEMS
from roster_audit.code.results import Result
from roster_audit.code.tools.library import folded
from roster_audit.code.tools.model import Function, Key, Lazy, Outside, Record, Term, Value
from roster_audit.code.tools.modules import Modules

MAX_TEXT = 1 << 18
_MAX_DEPTH = 90
_MAX_CALLS = 6
_MAX_NAME = 200
# In steps, for a package and for one declaration.
_FUEL = 2_000_000
_SITE_FUEL = 50_000
_ZOD = ("describe", "object", "string", "number", "boolean", "array", "enum", "literal", "optional")
# In a string, an unknown part is its dotted name between two holes.
_UNKNOWN_PART = re.compile(f"{HOLE}[^{HOLE}]*{HOLE}")


class Program:
    def __init__(self, files: Mapping[str, Result]) -> None:
        outlines = {at: json.loads(one["outline"]) for at, one in files.items() if "outline" in one}
        self.rows: dict[str, list[list[Term]]] = {at: one["rows"] for at, one in outlines.items()}
        self.modules = Modules(outlines)
        self.is_cut = any(one["cut"] for one in outlines.values())
        # Values that are being tried for loop variables and parameters, and those that lacked one.
        self.chosen: dict[Key, Lazy] = {}
        self.unbound: dict[Key, Term] = {}
        self._shared = {(path, row) for path, one in outlines.items() for row in one["shared"]}
        self._known: dict[Key, Value] = {}
        self._open: set[tuple[Key, int]] = set()
        self._depth = self._calls = 0
        self._fuel = self._floor = _FUEL

    def refuel(self, steps: int = _SITE_FUEL) -> None:
        """One costly declaration must not starve the rest."""
        self._floor = max(0, self._fuel - steps)

    @property
    def is_spent(self) -> bool:
        return self._fuel <= self._floor

    def value(self, lazy: Lazy | None) -> Value:
        if lazy is None or not isinstance(lazy.term, list):
            return lazy and lazy.term
        if self.is_spent or self._depth > _MAX_DEPTH:
            self.is_cut |= self._fuel <= 0
            return None
        self._fuel -= 1
        self._depth += 1
        value = self._evaluate(lazy)
        self._depth -= 1
        return value

    def text(self, lazy: Lazy | None) -> str:
        """Empty for what is no string. An unknown part is one hole. A getter is called."""
        value = self.value(lazy)
        if isinstance(value, Function) and not value.parameters:
            value = self.call(value, ())
        if not isinstance(value, str):
            return ""
        self._fuel -= len(value) // 50
        # JavaScript spells a character beyond the first plane as two escapes.
        whole = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return _UNKNOWN_PART.sub(HOLE, whole)

    def record(self, lazy: Lazy | None) -> dict[Value, Lazy]:
        return value.members if isinstance(value := self.value(lazy), Record) else {}

    def first_argument(self, lazy: Lazy) -> Lazy | None:
        """Of the call that a term is, or names."""
        for _ in range(_MAX_CALLS):
            match lazy.term:
                case ["ref", row] if terms := self.rows[lazy.path][row]:
                    lazy = lazy.at(terms[0])
                case ["call", _, _, _, _, [first, *_], _, _]:
                    return lazy.at(first)
        return None

    def member(self, owner: Value, key: Value) -> Value:
        if isinstance(key, Record | list | Function):
            return None
        if isinstance(owner, Record) and key in owner.members:
            return self.value(owner.members[key])
        if isinstance(owner, list) and isinstance(key, int):
            return self.value(owner[key]) if key < len(owner) else None
        if key == "default" or (key == "value" and isinstance(owner, str)):
            return owner
        if isinstance(owner, Function):
            return {"__name__": owner.name, "name": owner.name}.get(key) or (
                self.value(owner.place.at(owner.doc)) if key == "__doc__" else None
            )
        if isinstance(owner, Outside) and key in ("shape", "value") and (made := _zod(owner, key)):
            return self.value(made)
        name = f"{owner.name if isinstance(owner, Outside) else '?'}.{_word(key)}"
        source = owner if isinstance(owner, Outside | Record) else None
        return Outside(plain_name(name[-_MAX_NAME:]), source)

    def call(self, callee: Value, arguments: Sequence[Lazy]) -> Value:
        if isinstance(callee, Record):
            return self._instance(callee, arguments)
        if not isinstance(callee, Function) or self._calls >= _MAX_CALLS:
            return None
        inside = callee.place._replace(given=self.bound(callee, arguments))
        self._calls += 1
        result = self._merged(self.value(inside.at(term)) for term in callee.results)
        self._calls -= 1
        return result

    def _evaluate(self, lazy: Lazy) -> Value:
        match lazy.term:
            case ["ref", row]:
                return self._row((lazy.path, row), lazy)
            case ["get", ["import", module], str(name)] if lazy.path.endswith(".py"):
                inner = self.modules.find(module + "." * (module[-1:] != ".") + name, lazy.path)
                found = self.member(self._module(module, lazy.path), name)
                return self._row((inner, 0), lazy) if inner and not _is_known(found) else found
            case ["get", owner, key]:
                return self.member(self.value(lazy.at(owner)), self.value(lazy.at(key)))
            case ["call", _, _, name, callee, arguments, _, _]:
                return self._result(lazy, name, callee, tuple(map(lazy.at, arguments)))
            case ["object", _, _, entries, *_]:
                return self._object(lazy, entries)
            case ["function", *fields]:
                return Function(lazy, *fields)
            case ["import", module]:
                return self._module(module, lazy.path)
            case ["global", name]:
                return Outside(plain_name(name))
        return self._combined(lazy)

    def _combined(self, lazy: Lazy) -> Value:
        kind, *terms = lazy.term
        if kind == "list":
            items: list[Lazy] = []
            for term in terms:
                is_spread = isinstance(term, list) and term[0] == "spread"
                inner = self.value(lazy.at(term[1])) if is_spread else [lazy.at(term)]
                items += inner[: MAX_ITEMS - len(items)] if isinstance(inner, list) else []
            return items
        values = (self.value(lazy.at(term)) for term in terms)
        if kind == "either":
            return self._merged(values, first_wins=True)
        return self._joined(values) if kind == "join" else None

    def _joined(self, values: Iterable[Value]) -> Value:
        items: list[Lazy] = []
        pieces, size = [], 0
        for value in values:
            if isinstance(value, list):
                items += value[: MAX_ITEMS - len(items)]
            is_text = isinstance(value, str | int)
            name = value.name if isinstance(value, Outside) else ""
            pieces.append(str(value) if is_text else f"{HOLE}{name}{HOLE}")
            if (size := size + len(pieces[-1])) > MAX_TEXT:
                self.is_cut = True
                break
        self._fuel -= size // 1000 + len(items) // 20
        return items or "".join(pieces)[:MAX_TEXT]

    def _row(self, key: Key, lazy: Lazy) -> Value:
        if bound := lazy.given.get(key) or self.chosen.get(key):
            lazy = bound
        elif key in self._known:
            return self._known[key]
        elif key in self._shared:
            lazy = Lazy(None, key[0])
        if (visit := (key, id(lazy.given))) in self._open:
            return None
        self._open.add(visit)
        terms = [lazy.term] if bound else self.rows[key[0]][key[1]]
        value = self._merged(self._term_of(key, lazy.at(term)) for term in terms)
        self._open.remove(visit)
        if key in self._shared and value is not None and not self.is_spent:
            self._known[key] = value
        return value

    def _term_of(self, key: Key, lazy: Lazy) -> Value:
        match lazy.term:
            case ["each", _]:
                self.unbound.setdefault(key, lazy.term)
                return None
            case ["param", name, _, _, default]:
                self.unbound.setdefault(key, lazy.term)
                value = self.value(lazy.at(default))
                return value if _is_known(value) else Outside(f"?{name}")
        return self.value(lazy)

    def _merged(self, values: Iterable[Value], *, first_wins: bool = False) -> Value:
        """Of all that a name is given: the records as one, else the first that is known."""
        records: list[Record] = []
        best = None
        for value in values:
            if isinstance(value, Record):
                records.append(value)
            elif _rank(value) > _rank(best):
                best = value
        if len(records) > 1:
            ordered = reversed(records) if first_wins else records
            self._fuel -= sum(len(one.members) for one in records) // 8
            return Record({key: x for one in ordered for key, x in one.members.items()})
        return records[0] if records else best

    def _object(self, lazy: Lazy, entries: list[list[Term]]) -> Record:
        members: dict[Value, Lazy] = {}
        for key, term in entries:
            if key == "...":
                members |= self.record(lazy.at(term))
            elif isinstance(name := key if isinstance(key, str) else self.value(lazy.at(key)), str):
                members[name] = lazy.at(term)
        self._fuel -= (len(members) + len(entries)) // 8
        return Record(members)

    def _module(self, name: Value, importer: str) -> Value:
        if path := isinstance(name, str) and self.modules.find(name, importer):
            return self._row((path, 0), Lazy(None, path))
        return Outside(plain_name(str(name)))

    def _result(self, lazy: Lazy, name: str, callee: Term, arguments: tuple[Lazy, ...]) -> Value:
        owner = None
        if isinstance(callee, list) and callee[0] == "get" and callee[2] == name:
            owner = self.value(lazy.at(callee[1]))
        is_plain = owner is None or (lazy.path.endswith(".py") and callee[1][:1] == ["import"])
        target = self.value(lazy.at(callee)) if is_plain else self.member(owner, name)
        with suppress(LookupError):
            return folded(self.value, owner, name, target, arguments)
        if isinstance(target, Outside):
            key = self.value(arguments[0]) if name in ("get", "header") and arguments else None
            return Outside(f"{target.name}({_word(key or '')})"[-_MAX_NAME:], target, arguments)
        result = self.call(target, arguments)
        if name in _ZOD and owner is not None and not isinstance(result, str):
            # A bundle has its own copy of zod, which is better known by name than by its code.
            return Outside(f"zod.{name}()", None, arguments)
        return result

    def bound(self, callee: Function, arguments: Sequence[Lazy]) -> dict[Key, Lazy]:
        path, keywords = callee.place.path, {}
        names = [name for name, _ in callee.hints]
        if names and arguments and (last := self.record(arguments[-1])).keys() <= {*names} and last:
            keywords, arguments = last, arguments[:-1]
        rows = [(path, row) for row in callee.parameters]
        by_name = {row: keywords[x] for row, x in zip(rows, names, strict=False) if x in keywords}
        return {**callee.place.given, **dict(zip(rows, arguments, strict=False)), **by_name}

    def constructor(self, kind: Record) -> Value:
        return self.value(kind.members.get("constructor") or kind.members.get("__init__"))

    def _instance(self, kind: Record, arguments: Sequence[Lazy]) -> Record:
        if not isinstance(maker := self.constructor(kind), Function):
            # A dataclass, or the like.
            fields = zip(self.record(kind.members.get("__annotations__")), arguments, strict=False)
            keywords = self.record(arguments[-1]) if arguments else {}
            placed = [*fields][: len(arguments) - bool(keywords)]
            return Record(kind.members | dict(placed) | keywords)
        bound = self.bound(maker, arguments)
        self._fuel -= len(kind.members) // 2
        return Record(
            {key: x._replace(given={**x.given, **bound}) for key, x in kind.members.items()}
        )


def _zod(schema: Outside, key: str) -> Lazy | None:
    """What `z.object(...).shape` and `z.literal(...).value` give back."""
    maker = ".object()" if key == "shape" else ".literal()"
    return schema.arguments[0] if schema.name.endswith(maker) and schema.arguments else None


def _word(key: Value) -> str:
    return key[:40].replace(HOLE, "") if isinstance(key, str) else "?"


def _rank(value: Value) -> int:
    if isinstance(value, Outside):
        return 2
    return 3 if value else int(value is not None)


def _is_known(value: Value) -> bool:
    return value is not None and not isinstance(value, Outside)
