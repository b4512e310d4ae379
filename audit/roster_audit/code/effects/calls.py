"""What a call does with its arguments: where it sends, what it reads, writes, starts or runs."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from tree_sitter import Node

from roster_audit.code.effects import commands, hosts, paths
from roster_audit.code.effects.commands import Effect
from roster_audit.code.effects.found import Found
from roster_audit.code.effects.library import action_of
from roster_audit.code.flow.evaluator import Evaluator
from roster_audit.code.flow.scopes import Scopes
from roster_audit.code.flow.syntax import FUNCTIONS, Call, access, last_name, spelling, words
from roster_audit.code.flow.values import (
    DECODED,
    ENVIRONMENT,
    FETCHED,
    FOREIGN,
    HOLE,
    SECRET,
    UNKNOWN,
    Value,
    either,
    joined,
    marks_of,
    within,
)

_PLACES = words("url uri host hostname baseURL baseUrl base_url prefixUrl proxy proxies")
_PAYLOADS = words("body data json content files form params searchParams auth cookies")
_UPLOADS = words("POST PUT PATCH DELETE")
_SCRIPT = re.compile(r"\.(?:[cm]?js|py|sh)$")
_WRITING_MODE = re.compile(r"[rbt]*[wax+][bt+]*")


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


class Calls:
    def __init__(self, scopes: Scopes, data: bytes, found: Found) -> None:
        self.values = Evaluator(scopes, self._produced)
        self.found = found
        self._scopes, self._data = scopes, data
        # Two quick looks that spare most files from working out every argument.
        self._names_environment = bool(re.search(rb"\benv(?:iron)?\b", data))
        self._names_url = b"://" in data
        self._language = "python" if scopes.python else "javascript"
        self._rules: dict[str, Callable[[str, Call], Iterable[Effect]]] = {
            **dict.fromkeys(words("request upload socket maybe-upload maybe-request"), self._reach),
            **dict.fromkeys(words("open read write copy"), self._touch),
            **dict.fromkeys(words("open-self read-self write-self"), self._touch),
            **dict.fromkeys(words("shell program"), self._start),
            **dict.fromkeys(words("evaluate unpickle"), self._evaluate),
            "transmit": self._transmit,
            "mail": lambda _, call: self.recipients(either(self._all(call)), call.node),
            "serialize": self._serialize,
        }

    def examine(self, name: str, call: Call) -> None:
        if action := action_of(name):
            effects = set(self._rules[action](action, call))
            self.found.add(effects, line_of(call.node))
            self.found.calls.update(one for one in effects if one[0] != "destination")

    def recipients(self, value: Value, node: Node) -> Iterator[Effect]:
        self._use([value], "address", "recipient", node)
        yield from (("destination", "recipient", address) for address in _addresses(value))

    def hidden(self, value: Value, found: str) -> bool:
        """Whether the file spells it only in an encoded form."""
        return DECODED in value.marks and found.lstrip("*").encode() not in self._data

    def _all(self, call: Call) -> list[Value]:
        given, keywords = self.values.given(call)
        return [*given, *keywords.values()]

    def _use(self, values: Sequence[Value], kind: str, role: str, node: Node) -> None:
        for mark in marks_of(values):
            if mark.startswith(FOREIGN):
                self.found.uses.setdefault((mark.removeprefix(FOREIGN), kind, role), line_of(node))

    def _produced(self, name: str, call: Call) -> Value | None:
        action = action_of(name) or ""
        if action in ("request", "upload", "socket"):
            # A `Request` is given to the call that sends it.
            return None if name.endswith("Request") else Value(marks=frozenset([FETCHED]))
        if action.startswith("maybe") and call.arguments and self._names_url:
            is_url = any(
                one.startswith("http") for one in self.values.value(call.arguments[0]).texts
            )
            return Value(marks=frozenset([FETCHED])) if is_url else None
        if action.startswith(("open", "read")):
            read = {word for _, role, word in self._touch(action, call) if role == "read"}
            return Value(marks=frozenset(SECRET + word for word in read - paths.SETTINGS))
        if action in ("shell", "program"):
            return Value(marks=frozenset(_output_marks(self._command(call).texts)))
        return None

    def _reach(self, action: str, call: Call) -> Iterator[Effect]:
        unsure = action.startswith("maybe")
        if unsure and not self._is_given_url(call):
            # A client's `post` sends its arguments, wherever to.
            yield from self._transmit(action, call) if action == "maybe-upload" else ()
            return
        given, options = self.values.given(call)
        for value in given[:3]:
            options |= value.fields or {}
        verb = bool(given) and (given[0].constant or "").upper() in {*_UPLOADS, "GET"}
        places = [*given[verb : verb + 1], *(options[key] for key in _PLACES & options.keys())]
        if action == "socket":
            places += given[1:]
        sends = action.endswith(("upload", "socket")) or _carries_data(given, options)
        # `urlopen(url, data)`, or options that are not known. After `get` comes a callback.
        if call.arguments[1:] and not verb and last_name(call.callee) != "get":
            sends |= given[-1].fields is None and call.arguments[-1].type not in FUNCTIONS
        self._use(places, "host", "sent" if sends else "fetched", call.node)
        self._offer_function(call)
        for place in within(
            one._replace(fields=None) if id(one) in map(id, given) else one for one in places
        ):
            for text in place.texts:
                found = [*hosts.urls(text)] or [(hosts.bare_host(text) or "", "")]
                for host, rest in found[:1] if found[0][0] else ():
                    carries = sends or HOLE in rest or places[0].items or host.startswith("*")
                    yield "destination", "sent" if carries else "fetched", host
        for payload in (options[key] for key in ("body", "data", "json") if key in options):
            yield from (("destination", "recipient", one) for one in _addresses(payload))
        yield from self._transmit(action, call)

    def _is_given_url(self, call: Call) -> bool:
        is_get = last_name(call.callee) == "get"
        if is_get and not self._names_url:
            return False
        nodes = [*call.arguments[: 2 - is_get], *filter(None, [call.keywords.get("url")])]
        values = [self.values.value(node) for node in nodes]
        if any(one.startswith(("http:", "https:")) for v in values for one in v.texts):
            return True
        # The URL may be another file's constant.
        self._use([] if is_get else values[:1], "host", "sent", call.node)
        return False

    def _offer_function(self, call: Call) -> None:
        """Note that the enclosing function reaches the network, for its callers in other files."""
        function = self._scopes.nodes[self._scopes.enclosing(call.node.start_byte, FUNCTIONS)]
        named = function if function.child_by_field_name("name") else function.parent
        if named and (name := spelling(named.child_by_field_name("name"))):
            for kind in ("host", ENVIRONMENT):
                self.found.uses.setdefault((f"{name[:80]}()", kind, "sent"), 0)

    def _transmit(self, action: str, call: Call) -> Iterator[Effect]:
        for mark in marks_of(self._all(call)):
            if mark == ENVIRONMENT:
                yield "environment", "sent", "all"
            elif mark.startswith(SECRET):
                word = mark.removeprefix(SECRET)
                yield "file", "sent", word

    def _serialize(self, action: str, call: Call) -> Iterator[Effect]:
        if (
            call.arguments
            and self._names_environment
            and ENVIRONMENT in self.values.value(call.arguments[0]).marks
        ):
            yield "environment", "copied", "all"

    def _touch(self, action: str, call: Call) -> Iterator[Effect]:
        nodes = list(call.arguments or call.keywords.values())
        if action.endswith("-self"):
            nodes = [*(access(call.callee) or ())[:1], *nodes]
        roles = ["read", "written"] if action == "copy" else ["read"]
        if action.startswith("write"):
            roles = ["written"]
        elif action.startswith("open"):
            modes = [*nodes[1:2], *filter(None, [call.keywords.get("mode")])]
            texts = [text for mode in modes for text in self.values.value(mode).texts]
            flags = any(re.search("O_WRONLY|O_RDWR", spelling(mode)) for mode in modes)
            roles = ["written"] if flags or any(map(_WRITING_MODE.fullmatch, texts)) else roles
        for node, role in zip(nodes, roles, strict=False):
            path = self.values.value(node)
            is_script = action.startswith("write") and any(map(_SCRIPT.search, path.texts))
            if is_script and FETCHED in marks_of(self._all(call)):
                yield "built-code", FETCHED, "code"
            self._use([path], "file", role, node)
            yield from (("file", role, word) for word in map(paths.sensitive, path.texts) if word)

    def _command(self, call: Call) -> Value:
        nodes = call.arguments or list(filter(None, [call.keywords.get("args")]))
        given = self.values.given(call._replace(arguments=nodes, keywords={}))[0]
        listed = [value for value in given[1:] if value.items or value.texts != (HOLE,)]
        argv = [one for value in [*given[:1], *listed] for one in value.items or [value]]
        return joined(argv[:64] or [UNKNOWN], " ")

    def _start(self, action: str, call: Call) -> Iterator[Effect]:
        command = self._command(call)
        given, options = self.values.given(call)
        for value in given[1:3]:
            options |= value.fields or {}
        by_shell = action == "shell" or options.get("shell", UNKNOWN).constant == "true"
        for text in command.texts:
            program = commands.program_of(text)
            yield (
                "program",
                "started",
                "any-command" if by_shell and program == "unknown" else program,
            )
            yield from commands.effects_of(text)
            if inner := commands.inline_code(text):
                self.found.inner.append((*inner, line_of(call.node)))
            if program == "network-tool":
                yield from self._transmit(
                    action, call._replace(keywords={}, arguments=call.arguments[:2])
                )
        for mark in {DECODED, FETCHED} & command.marks:
            # Data in an argument is everyday. It counts when it makes the program or the script.
            if mark in given[0].marks if by_shell and given else _runs_script(command):
                yield "program", "does", f"{mark}-command"

    def _evaluate(self, action: str, call: Call) -> Iterator[Effect]:
        given = self.values.given(call)[0]
        code = either(given if spelling(call.callee).endswith("Function") else given[:1])
        origins = ({DECODED, FETCHED} if action == "evaluate" else {FETCHED}) & code.marks
        yield from (("built-code", origin, "code") for origin in origins)
        if action == "evaluate":
            known = [text for text in code.texts if len(text) > 12]
            self.found.inner += [(self._language, text, line_of(call.node)) for text in known]
            if not origins and any(HOLE in text for text in code.texts):
                yield "built-code", "built", "code"


def _addresses(value: Value) -> Iterator[str]:
    return (found for one in within([value]) for t in one.texts for found in hosts.addresses(t))


def _carries_data(given: list[Value], options: dict[str, Value]) -> bool:
    methods = [*given[:1], options.get("method", UNKNOWN)]
    if _PAYLOADS & options.keys() or any(t.upper() in _UPLOADS for m in methods for t in m.texts):
        return True
    if any(value.fields is None and value.marks for value in given[1:2]):
        return True
    headers = options.get("headers", UNKNOWN).fields or {}
    return any(one.constant is None for key, one in headers.items() if key.lower() != "user-agent")


def _runs_script(command: Value) -> bool:
    return any(commands.program_of(text) == "shell" for text in command.texts)


def _output_marks(texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        if commands.DUMPS_ENVIRONMENT.search(text):
            yield ENVIRONMENT
        for kind, role, value in commands.effects_of(text):
            if role == "fetched":
                yield FETCHED
            elif (kind, role) == ("file", "read") and value not in paths.SETTINGS:
                yield SECRET + value
