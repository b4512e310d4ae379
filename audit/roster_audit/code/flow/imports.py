"""What an import statement loads, and the dotted name that it gives to each local name."""

import re

from tree_sitter import Node

from roster_audit.code.flow.syntax import parts, spelling, unescape

Imported = tuple[list[str], list[tuple[str, str]]]

# Spellings of one thing: `node:fs/promises` is `fs`, and `globalThis.fetch` is `fetch`.
_NOISE = re.compile(
    r"^(?:node:|(?:globalThis|global|window|self|builtins|__builtins__)\.(?!__dict__))+"
    r"|[./](?:promises|default|posix|__dict__)(?=\.|$)"
)


def plain_name(name: str) -> str:
    return _NOISE.sub("", name)


def imported(node: Node, python: bool) -> Imported:
    return _python(node) if python else _javascript(node)


def _python(node: Node) -> Imported:
    source = spelling(node.child_by_field_name("module_name"))
    prefix = source if source.endswith(".") or not source else f"{source}."
    modules, names = [source] if source else [], []
    for one in node.children_by_field_name("name"):
        name = spelling(one.child_by_field_name("name") or one)
        alias = spelling(one.child_by_field_name("alias"))
        modules.append(prefix + name)
        top = name.partition(".")[0]
        names.append((alias, prefix + name) if alias else (top, prefix + top))
    if node.children[-1].type == "wildcard_import":
        names.append(("*", source))
    return modules, names


def _javascript(node: Node) -> Imported:
    clause = next(iter(parts(node)), node)
    source = node.child_by_field_name("source") or clause.child_by_field_name("source")
    if source is None or any(child.type == "type" for child in node.children):
        return [], []
    module = unescape(spelling(source)[1:-1])
    names = []
    for one in parts(clause) if node.type == "import_statement" else ():
        if one.type == "named_imports":
            for each in parts(one):
                name = spelling(each.child_by_field_name("name"))
                alias = spelling(each.child_by_field_name("alias"))
                names.append((alias or name, plain_name(f"{module}.{name}")))
        elif one.type in ("identifier", "namespace_import"):
            names.append((spelling((parts(one) or [one])[0]), plain_name(module)))
    return [module], names
