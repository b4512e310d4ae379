"""A tool's arguments as JSON Schema, from a literal, zod and its like, pydantic or type hints."""

from collections.abc import Mapping
from itertools import takewhile
from typing import Any

from roster_audit.code.flow.values import HOLE
from roster_audit.code.tools.model import Function, Lazy, Outside, Record, Value
from roster_audit.code.tools.program import Program

Schema = dict[str, Any]
_MAX_DEPTH = 12
_TYPES = {
    **{name: name for name in ("string", "number", "boolean", "array", "object", "integer")},
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "dict": "object",
    "list": "array",
    "List": "array",
    "record": "object",
}
_CHOICES = ("enum", "Literal", "literal", "nativeEnum", "picklist")
# The server fills these in.
_NO_ARGUMENTS = ("ctx", "context")


def shown(text: str) -> str:
    return text.replace(HOLE, "\u2026")


def literal(program: Program, lazy: Lazy | None, depth: int = _MAX_DEPTH) -> Any:
    """The JSON that is written out, without what is unknown."""
    value = program.value(lazy) if depth and not program.is_spent else None
    if isinstance(value, Outside) and value.arguments:
        # A model that takes its fields as keywords, such as `ToolAnnotations`.
        value = Record(program.record(value.arguments[-1]))
    if isinstance(value, Record):
        pairs = ((str(key), literal(program, x, depth - 1)) for key, x in value.members.items())
        return {key: inner for key, inner in pairs if inner is not None and key[:2] != "__"}
    if isinstance(value, list):
        return [x for item in value if (x := literal(program, item, depth - 1)) is not None]
    if isinstance(value, str):
        return shown(program.text(Lazy(value, "")))
    return value if isinstance(value, int) else None


def schema_of(program: Program, lazy: Lazy | None, depth: int = _MAX_DEPTH) -> Schema:
    value = program.value(lazy) if depth > 0 else None
    is_plain = isinstance(value, Record) and program.text(value.members.get("type")) in _TYPES
    schema = dict(literal(program, lazy) or {}) if is_plain else _described(program, value, depth)
    if lazy and not (schema.get("properties") if depth == _MAX_DEPTH else schema or not value):
        # A converter of the server's own, or a minified `z.object`, is given the real schema.
        return schema_of(program, program.first_argument(lazy), depth - 1) or schema
    return schema


def signature_of(program: Program, function: Function) -> Schema:
    hints = {name: function.place.at(term) for name, term in function.hints}
    return _object(program, {x: hints[x] for x in hints if x not in _NO_ARGUMENTS}, _MAX_DEPTH)


def _described(program: Program, value: Value, depth: int) -> Schema:
    if isinstance(value, Record):
        if "safeParse" in value.members:
            return {}
        hints = value.members.get("__annotations__")
        return _object(program, program.record(hints) if hints else value.members, depth)
    if isinstance(value, list):
        # A type with what is said of it: a hint and a default, or the parts of `Annotated`.
        return {key: x for part in value for key, x in schema_of(program, part, depth - 1).items()}
    chain: list[Outside] = []
    while isinstance(value, Outside) and len(chain) < 40:
        chain.append(value)
        value = value.source
    schema = _described(program, value, depth - 1) if chain and depth > 0 else {}
    for link in reversed(chain):
        more = _link(program, link, depth - 1)
        properties = schema.get("properties", {}) | more.get("properties", {})
        schema |= more | ({"properties": properties} if properties else {})
    return schema


def _object(program: Program, members: Mapping[Value, Lazy], depth: int) -> Schema:
    affordable = takewhile(lambda _: not program.is_spent, members.items())
    properties = {str(name): schema_of(program, x, depth - 1) for name, x in affordable}
    return {"type": "object", "properties": properties}


def _link(program: Program, link: Outside, depth: int) -> Schema:
    """What one step of `z.string().describe("...")` says."""
    name, given = link.name.removesuffix("()").rpartition(".")[2], link.arguments
    schema: Schema = {"type": _TYPES[name]} if name in _TYPES else {}
    if not given:
        return schema
    if name in _CHOICES:
        choices = [literal(program, one, 2) for one in given]
        return {"enum": choices[0] if isinstance(choices[0], list) else choices}
    if schema.get("type") == "array":
        return schema | {"items": schema_of(program, given[0], depth)}
    if name in ("describe", "description", "Annotated") and (text := program.text(given[-1])):
        schema["description"] = shown(text)
    if name in ("Field", "meta"):
        text = program.text(program.record(given[-1]).get("description"))
        return {"description": shown(text)} if text else {}
    if name in ("default", "refine", "transform", "superRefine", "regex", "min", "max", "catch"):
        return schema
    return (
        _described(
            program,
            list(given if name in ("Annotated", "pipe", "preprocess") else given[:1]),
            depth,
        )
        | schema
    )
