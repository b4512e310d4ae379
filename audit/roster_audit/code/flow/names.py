"""What an expression refers to, through imports, aliases, fields and tables.

This is far cheaper than working out its value, so it decides which calls get a closer look.
"""

import re
from abc import ABC, abstractmethod

from tree_sitter import Node

from roster_audit.code.flow.imports import plain_name
from roster_audit.code.flow.scopes import EACH, Scopes, Variable
from roster_audit.code.flow.syntax import (
    CALLS,
    CLASSES,
    FUNCTIONS,
    LISTS,
    MEMBERS,
    NAMES,
    OBJECTS,
    access,
    as_call,
    callee_of,
    choices,
    last_name,
    parts,
    spelling,
    unwrap,
    words,
)
from roster_audit.code.flow.values import Value

# A dotted name such as `axios.create().post`, or a function, class or table of this file.
Target = str | Node
Targets = tuple[Target, ...]

# The owner of a method whose receiver is not known.
ANYTHING = "?"
LOADERS = words("""require import __import__ importlib.import_module importlib.__import__
    process.getBuiltinModule process.mainModule.require module.require""")
MAX_DEPTH = 50
MAX_BINDINGS = 40
_MAX_TARGETS = 6
_MAX_NAME = 120
_TRANSPARENT = words("""promisify __importDefault __importStar __toESM _interopRequireDefault
    _interopRequireWildcard partial vars getPrototypeOf""")
_STAR_NAMES = words("system popen Popen run check_output urlopen b64decode environ socket")
_SAME = {
    "module.createRequire()": "require",
    "__require": "require",
    "__non_webpack_require__": "require",
    "globals()": "global",
}
_DOTTED = re.compile(r"[\w.$]{1,60}")


class Names(ABC):
    def __init__(self, scopes: Scopes) -> None:
        self.scopes = scopes
        self.depth = 0
        self._targets: dict[int | Variable | tuple[Variable, str], Targets] = {}
        self._tables: dict[int, dict[str, Node]] = {}
        self._stored: dict[Variable, dict[str | None, list[Node]]] = {}

    @abstractmethod
    def value(self, node: Node) -> Value: ...

    def names(self, node: Node) -> list[str]:
        return [target for target in self.targets(node) if isinstance(target, str)]

    def targets(self, node: Node) -> Targets:
        node = unwrap(node)
        key = self.scopes.variable(node) if node.type in NAMES else node.id
        if (found := self._targets.get(key)) is not None:
            return found
        if self.depth > MAX_DEPTH:
            return ()
        # A name that is defined by itself is unknown.
        self._targets[key] = ()
        self.depth += 1
        every = self._of_node(node) if isinstance(key, int) else self._of_variable(key)
        self.depth -= 1
        found = self._targets[key] = tuple(dict.fromkeys(every))[:_MAX_TARGETS]
        return found

    def key(self, node: Node, name: Node) -> str | None:
        """The key of `a.b` or `a[b]`, if it is known."""
        return spelling(name) if node.type in MEMBERS else self.value(name).constant

    def pair_key(self, name: Node) -> str | None:
        literal = name.type.endswith("property_identifier")
        return spelling(name) if literal else self.value(name).constant

    def stored(self, variable: Variable) -> dict[str | None, list[Node]]:
        """What is assigned to the variable's fields, by key."""
        if variable not in self.scopes.stores:
            return {}
        if variable not in self._stored:
            by_key = self._stored[variable] = {}
            for key, node in self.scopes.stores[variable]:
                name = key if isinstance(key, str) else self.value(key).constant
                by_key.setdefault(name, []).append(node)
        return self._stored[variable]

    def fields(self, owner: Node, key: str | None) -> list[Node]:
        """What is assigned to `owner.key` anywhere in the file."""
        variables = [self.scopes.variable(owner)] if owner.type in NAMES else []
        for target in self.targets(owner):
            if isinstance(target, Node) and target.type in CLASSES:
                variables.append((self.scopes.at(target.start_byte), "this"))
        nodes = [node for variable in variables for node in self.stored(variable).get(key, ())]
        return nodes[:MAX_BINDINGS]

    def _of_variable(self, variable: Variable) -> list[Target]:
        name = _SAME.get(variable[1], variable[1])
        if name == "require":
            return [name]
        if not (bindings := self.scopes.bindings.get(variable)):
            stars = self.scopes.bindings.get((0, "*"), ()) if name in _STAR_NAMES else ()
            free = [] if variable[0] or name == "this" else [name]
            return [*free, *(f"{star.origin}.{name}" for star in stars)]
        found: list[Target] = []
        for origin, path, _ in bindings[:MAX_BINDINGS]:
            if isinstance(origin, Node | str):
                targets: list[Target] = [origin]
                if isinstance(origin, Node):
                    targets = list(self.targets(origin))
                for step in path:
                    targets = self._members(targets, step)
                found += targets
        return found

    def _of_node(self, node: Node) -> list[Target]:
        kind = node.type
        if kind in CALLS:
            return self._of_call(node)
        if sides := access(node):
            key, owner = self.key(node, sides[1]), unwrap(sides[0])
            own = [target for one in self.fields(owner, key) for target in self.targets(one)]
            return own or self._members(list(self.targets(owner)), key or EACH)
        if kind in FUNCTIONS or kind in CLASSES or kind in OBJECTS or kind in LISTS:
            return [node]
        if kind == "import":
            return [kind]
        return [target for side in choices(node) for target in self.targets(side)]

    def _members(self, owners: list[Target], key: str) -> list[Target]:
        found: list[Target] = []
        for owner in owners:
            if isinstance(owner, str):
                found += [plain_name(f"{owner}.{key}")] if len(owner) < _MAX_NAME else []
            elif key == "constructor" and owner.type in FUNCTIONS:
                found.append("Function")
            elif key == EACH:
                inner = list(self._table(owner).values())[:_MAX_TARGETS]
                found += [target for one in inner for target in self.targets(one)]
            elif one := self._table(owner).get(key):
                found += self.targets(one)
        return found or [f"{ANYTHING}.{key}"]

    def _table(self, node: Node) -> dict[str, Node]:
        if node.id not in self._tables:
            entries = self._tables[node.id] = {}
            for index, one in enumerate(parts(node) if node.type in OBJECTS | LISTS else ()):
                if node.type in LISTS:
                    entries[str(index)] = one
                elif one.type == "pair":
                    entries[self.pair_key(parts(one)[0]) or ""] = parts(one)[-1]
                else:
                    entries[spelling(one.child_by_field_name("name") or one)[:_MAX_NAME]] = one
        return self._tables[node.id]

    def _of_call(self, node: Node) -> list[Target]:
        callee = callee_of(node)
        last = last_name(callee)
        if last == "bind" and (sides := access(callee)):
            return list(self.targets(sides[0]))
        if last in _TRANSPARENT:
            return [target for one in as_call(node).arguments[:1] for target in self.targets(one)]
        if last.endswith("createRequire"):
            return ["require"]
        if (
            callee.type == "identifier"
            and not self.scopes.python
            and (module := self._wrapped(node))
        ):
            return list(module)
        found: list[Target] = []
        for target in self.targets(callee):
            if isinstance(target, str):
                found += self._returned(target, node)
            elif target.type in CLASSES:
                found.append(target)
            else:
                results = self.scopes.results(target)[:_MAX_TARGETS]
                found += [t for one in results for t in self.targets(one)]
        return found

    def _wrapped(self, node: Node) -> Targets:
        """A minifier renames `__toESM(require("fs"))`, which is still the module."""
        for first in parts(node.child_by_field_name("arguments"))[:1]:
            if first.type in CALLS and LOADERS.intersection(self.names(callee_of(first))):
                return self.targets(first)
        return ()

    def _returned(self, name: str, node: Node) -> list[Target]:
        if name not in LOADERS and name not in ("getattr", "Reflect.get", "eval"):
            return [_SAME.get(f"{name}()", f"{name}()")]
        if not (given := as_call(node).arguments):
            return []
        if name in ("getattr", "Reflect.get"):
            key = self.value(given[1]).constant if given[1:] else None
            return self._members(list(self.targets(given[0])), key or EACH)
        texts = [one for one in self.value(given[0]).texts if len(one) < _MAX_NAME]
        if name == "__import__" and len(given) == 1 and not as_call(node).keywords:
            texts = [one.partition(".")[0] for one in texts]
        return [plain_name(one) for one in texts if name != "eval" or _DOTTED.fullmatch(one)]
