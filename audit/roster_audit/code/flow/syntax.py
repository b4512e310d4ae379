"""The grammars, and the few shapes in which JavaScript, TypeScript and Python differ."""

import re
from functools import cache
from typing import NamedTuple

import tree_sitter_javascript
import tree_sitter_python
import tree_sitter_typescript
from tree_sitter import Language, Node, Parser, Query, QueryCursor

MAX_DEPTH = 2000

GRAMMARS = {
    "javascript": tree_sitter_javascript.language,
    "typescript": tree_sitter_typescript.language_typescript,
    "tsx": tree_sitter_typescript.language_tsx,
    "python": tree_sitter_python.language,
}


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


FUNCTIONS = words("""function_declaration function_expression arrow_function method_definition
    generator_function generator_function_declaration function_definition lambda""")
CLASSES = words("class class_declaration abstract_class_declaration class_definition")
COMPREHENSIONS = words("list_comprehension set_comprehension generator_expression")
CALLS = words("call call_expression new_expression")
MEMBERS = words("member_expression attribute")
SUBSCRIPTS = words("subscript_expression subscript")
OBJECTS = words("object dictionary")
LISTS = words("array list tuple set expression_list")
NAMES = words("identifier shorthand_property_identifier this")
SPREADS = words("spread_element list_splat dictionary_splat")
_WRAPPERS = words("""parenthesized_expression await_expression await as_expression
    satisfies_expression non_null_expression computed_property_name""")
_ONLY_NAMES = words("export_clause named_imports type_parameters")
_LAST_COUNTS = words("""sequence_expression type_assertion assignment_expression assignment
    named_expression""")
# Patterns of one node each: a pattern with children is quadratic on a long chain.
_CAPTURES = {
    "scope": FUNCTIONS | CLASSES | COMPREHENSIONS | {"statement_block", "for_in_statement"},
    "call": CALLS,
    "string": words("string template_string"),
    "pair": words("pair keyword_argument"),
    "return": words("return_statement"),
    "import": words("import_statement import_from_statement export_statement"),
    "binding": words("""variable_declarator assignment_expression augmented_assignment_expression
        field_definition public_field_definition assignment augmented_assignment named_expression
        as_pattern for_in_clause for_in_statement for_statement global_statement
        nonlocal_statement"""),
}
_ESCAPE = re.compile(
    r"\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|u\{([\da-fA-F]{1,6})\}|U([\da-fA-F]{8})"
    r"|([0-7]{1,3})|(.))",
    re.DOTALL,
)
_SHORT_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": "", "\\": "\\"}


class Call(NamedTuple):
    node: Node
    callee: Node
    arguments: list[Node]
    keywords: dict[str, Node]


@cache
def _grammar(language: str) -> tuple[Language, Query]:
    grammar = Language(GRAMMARS[language]())
    patterns = [
        f"({kind}) @{capture}"
        for capture, kinds in _CAPTURES.items()
        for kind in sorted(kinds)
        if grammar.id_for_node_kind(kind, True)
    ]
    return grammar, Query(grammar, "\n".join(patterns))


def parse(language: str, data: bytes) -> Node:
    return Parser(_grammar(language)[0]).parse(data).root_node


def captures(language: str, root: Node) -> dict[str, list[Node]]:
    found = QueryCursor(_grammar(language)[1]).captures(root)
    return {name: sorted(found.get(name, ()), key=_position) for name in _CAPTURES}


def _position(node: Node) -> tuple[int, int]:
    return node.start_byte, -node.end_byte


def is_too_deep(root: Node) -> bool:
    """Only a subtree with enough nodes to pass the limit is entered."""
    stack = [(root, 0)]
    while stack:
        node, depth = stack.pop()
        if depth > MAX_DEPTH:
            return True
        room = MAX_DEPTH - depth
        stack += [(one, depth + 1) for one in node.named_children if one.descendant_count >= room]
    return False


def has_error(root: Node) -> bool:
    """The grammars trip on valid `export {a as null}` and `<out T>`, where no code can hide."""
    stack = [root]
    while stack:
        node = stack.pop()
        if node.is_error or node.is_missing:
            return True
        if node.type not in _ONLY_NAMES or b"(" in (node.text or b""):
            stack += [child for child in node.children if child.has_error]
    return False


def spelling(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if not child.is_extra] if node else []


def unwrap(node: Node) -> Node:
    """Look through brackets, `await`, casts and the like."""
    while True:
        kind = node.type
        if kind in _WRAPPERS or kind in _LAST_COUNTS:
            inner = parts(node)[: 1 if kind in _WRAPPERS else None]
        # The JavaScript grammar can take `await (x)` for a call.
        elif kind == "call_expression" and _is_await(node.child(0)):
            inner = parts(node.child_by_field_name("arguments"))
        else:
            return node
        if not inner:
            return node
        node = inner[-1]


def _is_await(node: Node | None) -> bool:
    return node is not None and node.end_byte - node.start_byte == 5 and node.text == b"await"


def access(node: Node) -> tuple[Node, Node] | None:
    """The two sides of `a.b` or `a[b]`."""
    if node.type not in MEMBERS and node.type not in SUBSCRIPTS:
        return None
    sides = [child for child in parts(node) if child.type != "optional_chain"]
    return (sides[0], sides[-1]) if sides else None


def choices(node: Node) -> list[Node]:
    """The sides of `a ? b : c` or `a or b`, of which one is the value."""
    kind = node.type
    if kind == "ternary_expression":
        return parts(node)[1:]
    if kind == "conditional_expression":
        return parts(node)[::2]
    return parts(node) if operator(node) in ("||", "??", "&&", "or", "and") else []


def operator(node: Node) -> str:
    found = node.child_by_field_name("operator")
    return found.type if found else ""


def callee_of(node: Node) -> Node:
    found = node.child_by_field_name("function") or node.child_by_field_name("constructor")
    return unwrap(found or node.children[0])


def last_name(callee: Node) -> str:
    """`c` of `a.b.c`, or empty when the name is computed."""
    if callee.type in MEMBERS:
        return spelling(callee.child(callee.child_count - 1))
    return spelling(callee) if callee.type in ("identifier", "import") else ""


def as_call(node: Node) -> Call:
    given = node.child_by_field_name("arguments")
    listed = [given] if given and not given.type.startswith("argument") else parts(given)
    keywords = {
        spelling(sides[0]): sides[-1]
        for one in listed
        if one.type == "keyword_argument" and (sides := parts(one))
    }
    arguments = [one for one in listed if one.type != "keyword_argument"]
    return Call(node, callee_of(node), arguments, keywords)


def unescape(text: str) -> str:
    return _ESCAPE.sub(_unescaped, text) if "\\" in text else text


def _unescaped(found: re.Match[str]) -> str:
    if (char := found[6]) is not None:
        return _SHORT_ESCAPES.get(char, char)
    code = int(found[5], 8) if found[5] else int(found[found.lastindex or 1], 16)
    return chr(min(code, 0x10FFFF))
