"""The value of literals and operators, given a way to get the values of their parts."""

import operator as arithmetic
import re
from collections.abc import Callable

from tree_sitter import Node

from roster_audit.code.flow import folding
from roster_audit.code.flow.syntax import SPREADS, choices, operator, parts, spelling, unescape
from roster_audit.code.flow.values import (
    DECODED,
    MAX_ITEMS,
    MAX_TEXT,
    UNKNOWN,
    Value,
    derived,
    either,
    joined,
    listing,
    number,
    table,
    text,
)

Evaluate = Callable[[Node], Value]

_ARITHMETIC = {
    "+": arithmetic.add,
    "-": arithmetic.sub,
    "*": arithmetic.mul,
    "^": arithmetic.xor,
    "&": arithmetic.and_,
    "|": arithmetic.or_,
}
_PLAIN_PATTERN = re.compile(r"/((?:[\w ~#@!,;:=-]|\\\W)+)/\w*")


def string(node: Node, value: Evaluate) -> Value:
    pieces: list[str | Value] = [""]
    raw = False
    for part in node.named_children:
        kind = part.type
        if kind == "string_start":
            raw = "r" in spelling(part).lower()
        elif kind in ("interpolation", "template_substitution"):
            pieces += [*map(value, parts(part)[:1]), ""]
        elif kind != "string_end" and len(pieces[-1]) <= MAX_TEXT:
            pieces[-1] = f"{pieces[-1]}{spelling(part) if raw else unescape(spelling(part))}"
    values = [text(one) if isinstance(one, str) else one for one in pieces if one != ""]
    return joined(values)


def _number(node: Node, value: Evaluate) -> Value:
    try:
        return number(int(spelling(node)[:20], 0))
    except ValueError:
        return text("0")


def _pattern(node: Node, value: Evaluate) -> Value:
    """A regular expression that matches only itself, as in `.replace(/#/g, "")`."""
    found = _PLAIN_PATTERN.fullmatch(spelling(node)[:200])
    return text(unescape(found[1])) if found else UNKNOWN


def _negative(node: Node, value: Evaluate) -> Value:
    inner = value(parts(node)[-1]).number if operator(node) == "-" else None
    return UNKNOWN if inner is None else number(-inner)


def spread(nodes: list[Node], value: Evaluate) -> list[Value]:
    items: list[Value] = []
    for node in nodes:
        if len(items) > MAX_ITEMS:
            break
        if node.type in SPREADS:
            inner = value(parts(node)[0])
            opened = folding.FUNCTIONS["list"]([inner]).items
            items += [one.marked(inner.marks) for one in opened] if opened else [inner]
        else:
            items.append(value(node))
    return items


def _table(node: Node, value: Evaluate) -> Value:
    fields: dict[str, Value] = {}
    others = []
    for index, part in enumerate(parts(node)[:MAX_ITEMS]):
        if part.type == "pair":
            name, *_, inner = parts(part)
            key = spelling(name) if name.type == "property_identifier" else value(name).constant
            fields[key or f"[{index}]"] = value(inner)
        elif part.type in SPREADS:
            others.append(other := value(parts(part)[0]))
            fields |= (other.fields or {f"[{index}]": other}) if len(fields) < MAX_ITEMS else {}
        elif part.type == "shorthand_property_identifier":
            fields[spelling(part)] = value(part)
    return table(fields, others)


def _binary(node: Node, value: Evaluate) -> Value:
    if sides := choices(node):
        return either([value(side) for side in sides])
    # A long chain leans left, and is walked without recursion.
    steps = []
    while node.type.startswith("binary") and not choices(node) and len(sides := parts(node)) == 2:
        steps.append((operator(node), sides[1]))
        node = sides[0]
    result = value(node) if steps else UNKNOWN
    for sign, right in reversed(steps):
        result = _operate(sign, result, value(right))
    return result


def _operate(sign: str, left: Value, right: Value) -> Value:
    if left.number is not None and right.number is not None:
        known = sign in _ARITHMETIC
        return number(_ARITHMETIC[sign](left.number, right.number)) if known else UNKNOWN
    if sign == "+":
        return folding.METHODS["concat"]([left, right])
    if sign == "/":
        return joined([left, right], "/")
    if sign == "%":
        return folding.formatted([left, *(right.items or [right])])
    return derived([left, right]) if sign in ("|", "^") else UNKNOWN


def sliced(whole: Value, bounds: Node) -> Value:
    """Python's `whole[start:stop:step]`."""
    pieces = spelling(bounds).replace(" ", "").split(":")
    if not all(re.fullmatch(r"(-?\d{1,6})?", piece) for piece in pieces[:3]):
        return whole
    start, stop, step = (int(piece) if piece else None for piece in [*pieces, "", ""][:3])
    cut = slice(start, stop, step or None)
    if whole.items is not None:
        return listing(whole.items[cut])
    found = text(*(one[cut] for one in whole.texts), marks=whole.marks)
    return found.marked([DECODED]) if step and whole.constant else found


RULES: dict[str, Callable[[Node, Evaluate], Value]] = {
    **dict.fromkeys(("string", "template_string"), string),
    **dict.fromkeys(("number", "integer", "float"), _number),
    **dict.fromkeys(("true", "false", "null", "none"), lambda node, _: text(node.type)),
    **dict.fromkeys(("unary_expression", "unary_operator"), _negative),
    **dict.fromkeys(("object", "dictionary"), _table),
    **dict.fromkeys(("binary_expression", "binary_operator", "boolean_operator"), _binary),
    **dict.fromkeys(("ternary_expression", "conditional_expression"), _binary),
    **dict.fromkeys(
        ("array", "list", "tuple", "set", "expression_list"),
        lambda node, value: listing(spread(parts(node), value)),
    ),
    "concatenated_string": lambda node, value: joined([value(one) for one in parts(node)]),
    "dictionary_comprehension": lambda node, value: derived(
        [value(side) for pair in parts(node)[:1] for side in parts(pair)[-1:]]
    ),
    "regex": _pattern,
}
