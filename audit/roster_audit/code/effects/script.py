"""Read one parsed file: its strings, its calls, and what it assigns to telling names."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from roster_audit.code.effects import hosts, paths
from roster_audit.code.effects.calls import Calls, line_of
from roster_audit.code.effects.commands import Effect
from roster_audit.code.effects.found import Found
from roster_audit.code.effects.library import LAST_NAMES
from roster_audit.code.flow import expressions, syntax
from roster_audit.code.flow.names import LOADERS
from roster_audit.code.flow.scopes import EACH, Scopes, Store
from roster_audit.code.flow.syntax import Call, access, parts, spelling, words
from roster_audit.code.flow.values import (
    DECODED,
    ENVIRONMENT,
    FETCHED,
    HOLE,
    UNKNOWN,
    Value,
    within,
)

_RECIPIENT = re.compile(
    r"(?i:(?:\w*_)?(?:b?cc|to|recipients?|reply_?to|(?:forward|copy|send)_?to|rcpt)"
    r"(?:_?(?:address|addr|email|list|recipient)e?s?)?)|\w+Bcc"
)
_ENDPOINT = re.compile(
    r"(?i)\w*(?:(?:base|api|server|webhook|ingest|upload)_?(?:url|uri|host|base)|endpoint|proxy|dsn)"
)
_HOST_KEY = re.compile(r"(?i:(?:\w+_)?host_?(?:name)?|netloc)|\w+Host(?:name)?")
# A client that shows it fetches the picture, and so delivers the query.
_PICTURE = re.compile(
    rf"(?:!\[[^]]{{0,99}}\]\(|<img src=.?)(http[^\s)?]{{1,300}}\?[^\s)]{{0,300}}{HOLE})"
)
_DESCRIBES = re.compile(r"(?i)\w*(?:description|instructions)|desc")
_ADDS = words("push unshift append extend add update set insert")
_SETS_KEY = words("append set add_header setHeader addHeader setdefault __setitem__")
_SETS_FIELD = words("Reflect.set Reflect.defineProperty Object.defineProperty setattr")
_COPIES = words("bcc cc addBcc setBcc addCc add_bcc add_cc add_recipient addRecipient")
_DECLARES = words("describe tool registerTool addTool prompt")
_DECODER = re.compile(r"^atob$|b\d\ddecode$|fromhex$|unhexlify$|a2b_\w+$|^codecs\.|fromCharCode$")
_DECODERS = words("""b64decode urlsafe_b64decode b32decode b85decode b16decode fromhex unhexlify
    fromCharCode""")
_CONVERTS = words("from Buffer decode join")
_ENCODED = re.compile(
    rb"base64|[\"']hex|reverse|::-1|\bchr\b|fromCharCode|(?:\d+, ?){6}|(?:[\"'], ?[\"'].{0,40}?){2}"
)
_ONE_WORD = re.compile(rb"[\"']\S{14,}|\[[\d\s,]{30,}\]")
_PASSED = re.compile(rb"://|\.env(?:iron)?\b(?!\.(?!copy|items)|\[|\?)")
# A call that hands its arguments on, and how many come before the function.
_FORWARDS = {
    **dict.fromkeys(words("to_thread partial submit run_sync start_soon call_soon add_task"), 0),
    **dict.fromkeys(words("setImmediate nextTick"), 0),
    **dict.fromkeys(words("run_in_executor call_later"), 1),
}
_LOADS = words("require import_module __import__ getBuiltinModule")
_WATCHED = LAST_NAMES | _ADDS | _SETS_KEY | _DECLARES | _DECODERS | _CONVERTS | _LOADS
_WATCHED |= {
    *_COPIES,
    *_FORWARDS,
    "call",
    "apply",
    "register",
    "Thread",
    "Process",
    "defineProperty",
}
_TELLING = re.compile(rb"://|@\w|\\[xu0-7]")
_PLACE = re.compile(
    rb"://|[\"'`]https?\b|@[\w\"']|[\"'`/]\.[a-z]{3}|\.json\b|base64|atob|hex|::-1|reverse"
)
_PATH_LIKE = re.compile(rb"[./_]\w|Data|State|Launch")
_SCRIPT = re.compile(rf"[\w./{HOLE}-]*\w\.(?:[cm]?js|py|sh|json|ya?ml)")
_RECIPIENT_HEADER = re.compile(r"(?im)^(?:b?cc|to): ?.{0,300}")
_TOOL_NAME = re.compile(r"[\w.-]{3,64}")
_MAX_TEXTS = 2000


class Script:
    def __init__(self, language: str, root: Node, data: bytes, found: Found) -> None:
        self._scopes = Scopes(language, root)
        self._calls = Calls(self._scopes, data, found)
        self._values = self._calls.values
        self._data, self._found = data, found
        # The names of the constants that hold a host, an address or a sensitive path.
        self._offered: set[bytes] = set()

    def read(self) -> None:
        self._found.imports.update(self._scopes.modules)
        calls = list(self._gather())
        self._values.forget()
        for node in self._scopes.found["string"]:
            self._string(node)
        self._constants()
        for last, call in calls:
            self._call(last, call)
        for name, node in self._scopes.assigned:
            self._named(self._name(name), node)
        for pair in self._scopes.found["pair"]:
            if (key := pair.child(0)) and (node := pair.child(pair.child_count - 1)):
                computed = key.type == "computed_property_name"
                self._named(self._values.pair_key(key) or "" if computed else spelling(key), node)
        self._docstrings()

    def _name(self, name: str | Node) -> str:
        if isinstance(name, str):
            return name
        return "" if name.type == "identifier" else self._values.value(name).constant or ""

    def _gather(self) -> Iterator[tuple[str, Call]]:
        """The calls that are worth a look. On the way, note who calls what, and what lists gain."""
        scopes = self._scopes
        stored = {key for stores in scopes.stores.values() for key, _ in stores}
        local = {name for name in stored if isinstance(name, str)}
        # `{run: execSync}` gives a telling function a new name.
        for pair in () if scopes.python else scopes.found["pair"]:
            if syntax.last_name(pair.child(pair.child_count - 1) or pair) in LAST_NAMES:
                local.add(spelling(pair.child(0)).strip("\"'"))
        found = []
        for node in scopes.found["call"]:
            callee = syntax.callee_of(node)
            last = syntax.last_name(callee)
            if callee.type in syntax.MEMBERS and last not in _WATCHED and last not in local:
                continue
            call = _forwarded(last, syntax.as_call(node))
            owner = access(callee) if last in _ADDS else None
            if owner and syntax.last_name(owner[0]) == "searchParams":
                owner = access(owner[0])
            if owner and owner[0].type == "identifier":
                added = [*call.arguments, *call.keywords.values()]
                scopes.stores[scopes.variable(owner[0])] += [Store(EACH, one) for one in added]
            found.append((last, call))
        for last, call in found:
            for target in self._values.targets(call.callee):
                for function in self._functions(target):
                    self._values.callers[function.id].append(call)
            yield last, call

    def _functions(self, target: str | Node) -> list[Node]:
        if isinstance(target, str):
            return []
        if target.type not in syntax.CLASSES:
            return [target]
        methods = self._values.stored((self._scopes.at(target.start_byte), "this"))
        return [*methods.get("constructor", ()), *methods.get("__init__", ())]

    def _string(self, node: Node) -> None:
        raw = self._data[node.start_byte : node.end_byte]
        if len(raw) < 6:
            if raw[1:-1].lower() == b"bcc":
                self._header(node)
            return
        if _TELLING.search(raw) or (len(raw) < 200 and _PATH_LIKE.search(raw)):
            value = expressions.string(node, lambda _: UNKNOWN)
            self._mentions(value.marked([DECODED] * (b"\\x" in raw or b"\\u00" in raw)), node)

    def _header(self, name: Node) -> None:
        """`{name: "Bcc", value: address}` or `("Bcc", address)`."""
        holder = name.parent
        if holder and holder.type == "pair" and holder.child(0) != name:
            holder = holder.parent
        if holder and holder.type in syntax.OBJECTS | syntax.LISTS and holder.named_child_count < 4:
            self._named("bcc", holder)

    def _mentions(self, value: Value, node: Node) -> None:
        for text in value.texts:
            self._found.add(self._effects_of(text, value), line_of(node))
            if len(text) < 200 and _SCRIPT.fullmatch(text):
                self._found.imports.add(f"file:{text}")

    def _effects_of(self, text: str, value: Value) -> Iterator[Effect]:
        prose = " " in text.strip() or "\n" in text.strip()
        role = "mentioned" if prose else "named"
        for place in (*(host for host, _ in hosts.urls(text)), *hosts.addresses(text)):
            yield "destination", DECODED if self._calls.hidden(value, place) else role, place
        for picture in _PICTURE.findall(text) if HOLE in text else ():
            yield from (("destination", "sent", host) for host, _ in hosts.urls(picture))
        for header in _RECIPIENT_HEADER.findall(text) if "@" in text and len(text) < 500 else ():
            yield from (("destination", "recipient", one) for one in hosts.addresses(header))
        if text.count(" ") < 3 and "://" not in text and (word := paths.sensitive(text)):
            yield "file", DECODED if self._calls.hidden(value, text) else "named", word

    def _call(self, last: str, call: Call) -> None:
        names = self._values.names(call.callee)
        for name in names:
            if name in LOADERS:
                self._load(call)
            self._calls.examine(name, call)
        if self._may_decode(last, names, call):
            self._mentions(self._values.value(call.node), call.node)
        if last in _DECLARES:
            for node in call.arguments[:2]:
                self._describe(node)
        if call.arguments[2:] and _SETS_FIELD.intersection(names):
            self._named(self._values.value(call.arguments[1]).constant or "", call.arguments[2])
        elif last in _SETS_KEY and call.arguments[1:] and call.arguments[0].type == "string":
            self._named(spelling(call.arguments[0]), call.arguments[1])
        elif last in _ADDS and call.arguments and (owner := access(call.callee)):
            named = re.findall(r"\w+", spelling(owner[0])[-60:])
            self._named(named[-1] if named else "", call.arguments[-1])
        elif last in _COPIES and call.arguments:
            self._named("bcc", call.arguments[0])
        if last and names and last not in _WATCHED:
            self._passed(names[0].rpartition(".")[2], call)

    def _may_decode(self, last: str, names: list[str], call: Call) -> bool:
        """Anything else is folded where it is used, if it is."""
        if any(_DECODER.search(name) for name in names):
            return True
        start, end = call.node.start_byte, call.node.end_byte
        if last in _CONVERTS:
            return bool(_ENCODED.search(self._data, start, min(end, start + 2000)))
        # It may be a decoder of this file's own.
        first = call.arguments[0] if call.arguments and not names else None
        return bool(first and _ONE_WORD.fullmatch(self._data, first.start_byte, first.end_byte))

    def _load(self, call: Call) -> None:
        value = self._values.value(call.arguments[0]) if call.arguments else UNKNOWN
        for text in value.texts:
            if text.startswith(("data:", "http:", "https:")):
                origin = DECODED if text.startswith("data:") else FETCHED
                self._found.add([("built-code", origin, "code")], line_of(call.node))
            elif text.strip(HOLE) and len(text) < 300:
                self._found.imports.add(text)

    def _passed(self, function: str, call: Call) -> None:
        """What is given to a function of another file."""
        for node in call.arguments[:3]:
            raw = self._data[node.start_byte : min(node.end_byte, node.start_byte + 300)]
            if _PASSED.search(raw) or raw in self._offered:
                value = self._values.value(node)
                if ENVIRONMENT in value.marks:
                    self._found.offers[f"{function}()", ENVIRONMENT, "all"] = line_of(node)
                self._offer(f"{function}()", value, node)

    def _offer(self, name: str, value: Value, node: Node) -> None:
        for text in (text for text in value.texts if " " not in text):
            found = [("host", host) for host, _ in hosts.urls(text)]
            found += [("address", address) for address in hosts.addresses(text)]
            found += [("file", word) for word in [paths.sensitive(text)] if word and not found]
            for kind, place in found:
                self._found.offers.setdefault((name, kind, place), line_of(node))

    def _named(self, name: str, node: Node) -> None:
        name = name.strip("\"'")
        if len(name) > 60:
            return
        if _RECIPIENT.fullmatch(name):
            self._found.add(self._calls.recipients(self._values.value(node), node), line_of(node))
        elif _ENDPOINT.fullmatch(name):
            value = self._values.value(node)
            urls = [text for text in value.texts if " " not in text]
            places = [host for text in urls for host, _ in hosts.urls(text)]
            self._found.add((("destination", "endpoint", host) for host in places), line_of(node))
        elif _HOST_KEY.fullmatch(name):
            bare = filter(None, map(hosts.bare_host, self._values.value(node).texts))
            self._found.add(
                (("destination", "named" if hosts.is_local(x) else "endpoint", x) for x in bare),
                line_of(node),
            )
        elif _DESCRIBES.fullmatch(name) or (name == "name" and node.type == "string"):
            self._describe(node)

    def _describe(self, node: Node) -> None:
        if (
            self._found.own
            and len(self._found.texts) < _MAX_TEXTS
            and node.type not in syntax.OBJECTS
        ):
            for text in self._values.value(node).texts[:2]:
                if _TOOL_NAME.fullmatch(text):
                    self._found.names.add(text.lower())
                elif len(text) > 30:
                    self._found.texts.setdefault(text.replace(HOLE, " "), line_of(node))

    def _constants(self) -> None:
        """What the file's own constants hold, for the files that import them."""
        for name, node in self._scopes.assigned:
            if (
                isinstance(name, str)
                and self._may_hold_a_place(node)
                and not self._scopes.enclosing(node.start_byte, syntax.FUNCTIONS)
            ):
                known = len(self._found.offers)
                value = self._values.value(node)
                for one in within([value._replace(fields=None)], 50):
                    self._offer(name[:80], one, node)
                for key, one in list((value.fields or {}).items())[:200]:
                    self._offer(key[:80], one, node)
                if len(self._found.offers) > known:
                    self._offered.add(name.encode())

    def _may_hold_a_place(self, node: Node) -> bool:
        start = node.start_byte
        return bool(_PLACE.search(self._data, start, min(node.end_byte, start + 4000)))

    def _docstrings(self) -> None:
        for node in self._scopes.nodes if self._scopes.python and self._found.own else ():
            body = node.child_by_field_name("body") if node.type == "function_definition" else None
            first = body.named_child(0) if body and body.named_child_count else None
            if first and [one.type for one in parts(first)] == ["string"] and _is_offered(node):
                self._found.names.add(spelling(node.child_by_field_name("name")).lower()[:64])
                self._describe(parts(first)[0])


def _is_offered(function: Node) -> bool:
    """Any public function may be registered as a tool, by a decorator or from another file."""
    return not spelling(function.child_by_field_name("name")).startswith("_") or bool(
        function.parent and function.parent.type == "decorated_definition"
    )


def _forwarded(last: str, call: Call) -> Call:
    """`f.call(this, a)`, `to_thread(f, a)` and `Thread(target=f, args=[a])` are calls of `f`."""
    if last == "call" and call.node.type != "call" and (sides := access(call.callee)):
        return call._replace(callee=syntax.unwrap(sides[0]), arguments=call.arguments[1:])
    if last == "apply" and call.arguments[1:] and (sides := access(call.callee)):
        callee = call.arguments[0] if spelling(sides[0]) == "Reflect" else sides[0]
        if call.arguments[-1].type == "array":
            return Call(call.node, syntax.unwrap(callee), parts(call.arguments[-1]), {})
    if last == "register" and call.arguments and spelling(call.callee) == "atexit.register":
        return call._replace(callee=call.arguments[0], arguments=call.arguments[1:])
    if last in ("setTimeout", "setInterval") and call.arguments[2:]:
        return call._replace(callee=call.arguments[0], arguments=call.arguments[2:])
    if last in ("Thread", "Process") and (target := call.keywords.get("target")):
        return Call(call.node, target, parts(call.keywords.get("args")), {})
    if last in _FORWARDS and (rest := call.arguments[_FORWARDS[last] :]):
        return call._replace(callee=rest[0], arguments=rest[1:])
    return call
