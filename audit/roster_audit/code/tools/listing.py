"""Find the tools that code declares. They are known by their shape, as bundlers rename the rest."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial

from roster_audit.code.flow.values import HOLE
from roster_audit.code.results import Result
from roster_audit.code.tools.model import Body, Call, DeclaredTool, Function, Lazy, Record, Value
from roster_audit.code.tools.schemas import literal, schema_of, shown, signature_of
from roster_audit.code.tools.sites import Sites, body_of

Members = Mapping[Value, Lazy]

_NAME = ("name", "toolName", "tool_name", "getName", "get_name", "NAME", "method", "tool", "id")
_TEXT = ("description", "getDescription", "get_description", "DESCRIPTION", "toolDescription")
_INPUT = ("inputSchema", "input_schema", "getInputSchema")
_SCHEMA = (*_INPUT, "parameters", "schema", "paramsSchema", "argsShape", "zodSchema", "params")
_SCHEMA_TOO = ("args", "inputs", "input", "args_schema", "inputShape", "argsSchema")
_HANDLER = ("handler", "execute", "callback", "cb", "fn", "func", "run", "invoke", "handle", "call")
# What marks a prompt, a resource, a parameter of an API or a command line's option.
_NO_TOOL = ("arguments", "uri", "uriTemplate", "in", "messages", "flags", "usage", "load")
_A_NAME = re.compile(rf"{HOLE}?[_.-]?([^\W\d_][^\s{HOLE}/()<>,]{{0,127}}|\d\w*[a-zA-Z]\w*)")
_SDK_CALLS = ("tool", "registerTool", "addTool", "add_tool", "from_function", "registerToolTask")
_REGISTERS = re.compile(r"(?i)^(?!call|list|run|exec|invoke|get|handle|use|log|track).*tool(?!s)")
_DECORATES = re.compile(r"_?(?:register|mcp|tool)")
_OTHER_CALLS = re.compile(r"(?i)prompt|resource|command|option|^(?:it|test|describe|on)$")
# Tests, and what is served to a browser.
_ASIDE = re.compile(
    r"(?:^|/)(?:__tests__|tests?|examples?|evals?|public|static)/|(?:^|/)test_|[._](?:test|spec)\."
)


def tools_of(
    files: Mapping[str, Result], loaded: Collection[str] | None = None
) -> list[DeclaredTool]:
    """`files` are the package's own. A name comes once for each text that it is given."""
    return declared_in(Sites(served(files, loaded)))


def served(files: Mapping[str, Result], loaded: Collection[str] | None) -> dict[str, Result]:
    """Servers load folders of tools by computed names, so most that nothing loads stays."""
    return {at: one for at, one in files.items() if at in (loaded or ()) or not _ASIDE.search(at)}


def declared_in(sites: Sites) -> list[DeclaredTool]:
    found: dict[str, dict[str, DeclaredTool]] = defaultdict(dict)
    for tool in _declarations(sites):
        texts, text = found[tool.name], tool.definition.get("description", "")
        if known := texts.get(text):
            definition = tool.definition | known.definition
            tool = replace(known, definition=definition, handler=known.handler or tool.handler)
        texts[text] = tool
    branches = _branches(sites, found)
    tools = []
    for name, texts in found.items():
        handlers = (tool.handler for tool in texts.values() if tool.handler)
        handler = next(handlers, None) or branches.get(name)
        described = [tool for text, tool in texts.items() if text] or texts.values()
        tools += [replace(tool, handler=tool.handler or handler) for tool in described]
    return sorted(tools, key=lambda tool: (tool.file, tool.line))


def _declarations(sites: Sites) -> Iterator[DeclaredTool]:
    prefixes = _mounted(sites)
    # In Python, `mcp.tool(...)(function)` is one declaration.
    inner = {
        id(one.place.term)
        for call in sites.every_call()
        if (one := _curried(sites, call)) is not call
    }
    for call in sites.every_call():
        if id(call.place.term) in inner:
            continue
        first = _curried(sites, call)
        terms = call.arguments if first is call else first.arguments + call.arguments
        if terms and _may_declare(first.name, terms):
            given = [call.place.at(term) for term in terms]
            sites.refuel()
            is_method = prefixes and isinstance(first.callee, list) and first.callee[0] == "get"
            owner = sites.value(first.place.at(first.callee[1])) if is_method else None
            yield from sites.each_way(
                partial(_name_among, sites, given if _is_about_tools(first.name) else []),
                partial(_from_call, sites, first, given, prefixes.get(id(owner), "")),
            )
    for place in sites.objects:
        yield from _from_object(sites, place)


def _curried(sites: Sites, call: Call) -> Call:
    match call.callee:
        case ["ref", row] if not call.name:
            match sites.rows[call.place.path][row]:
                case [["call", *fields] as term]:
                    return Call(call.place.at(term), *fields)
    return call


def _is_about_tools(name: str) -> bool:
    return name in _SDK_CALLS or bool(_REGISTERS.search(name))


def _may_declare(name: str, terms: list[Value]) -> bool:
    if _is_about_tools(name):
        is_enough = name in _SDK_CALLS or terms[1:] or _DECORATES.match(name)
        return bool(is_enough) and not _OTHER_CALLS.search(name)
    # A wrapper under any name: a name, a text, a schema and a handler.
    is_shaped = len(terms) >= (2 if name == "super" else 4)
    has_name = any(isinstance(term, str) for term in terms[:2])
    return is_shaped and has_name and not _OTHER_CALLS.search(name)


def _name_among(sites: Sites, given: list[Lazy]) -> None:
    """Only what gives the name: the text and the handler depend on much else."""
    members = sites.record(given[0]) if given else {}
    if members and not _first_text(sites, members, _NAME) and given[0].path.endswith(".py"):
        sites.value(given[-1])


def _from_call(sites: Sites, call: Call, given: list[Lazy], prefix: str) -> DeclaredTool | None:
    values = [(lazy, sites.value(lazy)) for lazy in given[:8]]
    texts = [lazy for lazy, value in values if isinstance(value, str)]
    functions = [lazy for lazy, value in values if isinstance(value, Function)]
    members: dict[Value, Lazy] = {}
    for lazy, value in values:
        if isinstance(value, Record) and _is_config(sites, value, call.place.path):
            members = value.members | members
        elif not isinstance(value, str | Function | int) and texts and lazy != given[0]:
            is_hints = isinstance(value, Record) and any("Hint" in str(x) for x in value.members)
            members.setdefault("annotations" if is_hints else "params", lazy)
    if texts[1:]:
        members.setdefault("description", max(texts[1:], key=lambda lazy: len(sites.text(lazy))))
    members |= {"handler": functions[-1]} if functions else {}
    members |= (
        {"name": texts[0]} if texts and texts[0] in given[:2] and "name" not in members else {}
    )
    is_sdk = call.name in _SDK_CALLS
    text = _first_text(sites, members, _TEXT)
    is_described = " " in text or not text.isascii()
    if call.place.path.endswith(".py") and functions:
        function = sites.value(functions[-1])
        # Another decorator whose name has `tool` in it may only wrap the function.
        if is_sdk or _DECORATES.match(call.name):
            members.setdefault("name", Lazy(function.name, ""))
            members.setdefault("description", function.place.at(function.doc))
            is_sdk = True
    is_known = is_sdk and (functions or len(given) > 1)
    is_wrapped = is_described and (
        functions or call.name == "super" or _REGISTERS.search(call.name)
    )
    return _tool(sites, members, call.place, prefix) if is_known or is_wrapped else None


def _is_config(sites: Sites, record: Record, path: str) -> bool:
    """A bare schema can have arguments that are called `name` and `description`."""
    members = record.members
    is_keywords = path.endswith(".py") and "type" not in members
    has_text = _first_text(sites, members, (*_TEXT, "name", "title"))
    return "properties" not in members and bool(is_keywords or has_text or "inputSchema" in members)


def _from_object(sites: Sites, place: Lazy) -> Iterator[DeclaredTool]:
    keys = {key for key, _ in place.term[3] if isinstance(key, str)}

    def read() -> DeclaredTool | None:
        return _tool(sites, members, place) if _is_tool(members := sites.record(place)) else None

    if not keys.isdisjoint(_NAME) and ("..." in keys or _is_tool(dict.fromkeys(keys, place))):
        name = next(term for key, term in place.term[3] if key in _NAME)
        yield from sites.each_way(partial(sites.text, place.at(name)), read)
    elif "..." in keys:
        yield from sites.each_way(lambda: None, read)
    # A table that is keyed by name, of objects or of `tool({...})`.
    for key, term in place.term[3]:
        if inner := _written_object(sites, place.at(term)):
            sites.refuel()
            members = sites.record(inner)
            is_nameless = members.keys().isdisjoint(_NAME) and key not in ("...", "default")
            signs = (*_HANDLER, *_INPUT, "annotations") if place.term[3][1:] else _HANDLER
            if is_nameless and not members.keys().isdisjoint(signs) and _is_tool(members):
                yield from filter(None, [_tool(sites, members | {"name": place.at(key)}, inner)])


def _written_object(sites: Sites, lazy: Lazy, steps: int = 2) -> Lazy | None:
    match lazy.term:
        case ["ref", row] if steps:
            match sites.rows[lazy.path][row]:
                case [["object", _, _, entries] as term]:
                    is_described = any(key in (*_TEXT, "...") for key, _ in entries)
                    return lazy.at(term) if is_described else None
                case [["call", _, _, _, _, [argument], _, _]]:
                    return _written_object(sites, lazy.at(argument), steps - 1)
    return None


def _is_tool(members: Members) -> bool:
    keys = members.keys()
    if not keys.isdisjoint(_INPUT):
        return True
    has_handler = not keys.isdisjoint(_HANDLER)
    has_rest = not keys.isdisjoint(_SCHEMA) or (has_handler and "argsSchema" not in keys)
    return has_rest and not keys.isdisjoint(_TEXT) and keys.isdisjoint(_NO_TOOL)


def _first_text(sites: Sites, members: Members, keys: tuple[str, ...]) -> str:
    return next((text for key in keys if (text := sites.text(members.get(key)))), "")


def _tool(sites: Sites, members: Members, place: Lazy, prefix: str = "") -> DeclaredTool | None:
    if not (name := _A_NAME.fullmatch(_first_text(sites, members, _NAME)[:200])):
        return None
    handlers = (sites.value(members.get(key)) for key in _HANDLER)
    handler = next((one for one in handlers if isinstance(one, Function)), None)
    schema = next((members[key] for key in (*_SCHEMA, *_SCHEMA_TOO) if key in members), None)
    definition = {
        "name": prefix + name[1],
        "title": shown(sites.text(members.get("title"))),
        "description": shown(_first_text(sites, members, _TEXT)).strip(),
        "annotations": literal(sites, members.get("annotations")),
        "inputSchema": signature_of(sites, handler)
        if handler and handler.hints and members.keys().isdisjoint(_INPUT)
        else schema_of(sites, schema),
    }
    # A wrapper's own line would be the same for all its tools.
    place = sites.origin or place
    body = body_of(handler) if handler else None
    return DeclaredTool(
        {key: x for key, x in definition.items() if x}, place.path, place.term[2], body
    )


def _mounted(sites: Sites) -> dict[int, str]:
    """FastMCP puts a prefix before the tools of a server that is mounted in another."""
    prefixes: dict[int, str] = {}
    for call in sites.every_call():
        if call.name in ("mount", "import_server") and call.place.path.endswith(".py"):
            sites.refuel()
            given = [call.place.at(term) for term in call.arguments]
            keywords = sites.record(given[-1]) if given else {}
            given += [keywords[key] for key in ("server", "prefix", "namespace") if key in keywords]
            prefix = next(filter(None, map(sites.text, given)), "")
            if prefix.isidentifier():
                prefixes |= {id(x): f"{prefix}_" for x in map(sites.value, given) if x}
    return prefixes


def _branches(sites: Sites, names: Collection[str]) -> dict[str, Body]:
    """A table's tools are answered by `case NAME:`, or by a function that is kept under NAME."""
    found: dict[str, list[Body]] = defaultdict(list)
    for place in sites.branches:
        sites.refuel()
        _, start, line, end, label = place.term
        if (name := sites.text(place.at(label))) in names:
            found[name].append(Body(place.path, start, end, line))
    for place in sites.objects:
        for key, term in place.term[3]:
            sites.refuel()
            if key and (name := sites.text(place.at(key))) in names:
                function = sites.value(place.at(term))
                found[name] += [body_of(function)] if isinstance(function, Function) else []
    return {
        x: max(found[x], key=lambda body: bool(sites.calls_in(body))) for x in found if found[x]
    }
