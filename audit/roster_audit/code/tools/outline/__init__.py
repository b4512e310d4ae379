"""One file's names, calls, objects and functions, in plain JSON that is alike for each language.

An outline has `rows`, each the list of terms that one name was given, and `shared`, the rows whose
value no call can change. Row 0 is what the file exports. A term is a literal (None: unknown), or:

    ["ref", row]                ["import", module]       ["global", name]
    ["get", owner, key]         ["join", *terms]         ["either", *terms]
    ["list", *terms]            ["spread", term]
    ["each", items]                                      a loop's variable
    ["param", name, function's row, position, default]
    ["object", start, line, [[key, value], ...]]         a spread has the key "..."
    ["object", start, line, [[key, value]], owner]       `owner[key] = value`
    ["call", start, line, name, callee, arguments, block's start, block's end]
    ["function", start, line, end, name, parameters' rows, results, docstring, type hints]
    ["branch", start, line, end, label]                  `case label:` or `if x == label:`

The last five have a row to themselves. `start` and `end` count bytes. Keyword arguments are one
last object, and a decorator is a call.
"""

import json

from tree_sitter import Node

from roster_audit.code.tools.outline.javascript import JavaScript
from roster_audit.code.tools.outline.python import Python


def declared(root: Node, language: str) -> dict[str, str]:
    """As text, which takes a tenth of the memory in those who only keep it and pass it on."""
    outline = (Python if language == "python" else JavaScript)(root).outline()
    return {"outline": json.dumps(outline, separators=(",", ":"))}
