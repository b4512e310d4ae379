"""One file's bytes to its result. Hostile bytes can crash the parser, so call this in a child."""

import re

import tree_sitter_javascript
import tree_sitter_python
import tree_sitter_typescript
from tree_sitter import Language, Parser

from roster_audit.code.results import MAX_FILE_BYTES, Result, digest_of, form_of, unread

_GRAMMARS = {
    "javascript": tree_sitter_javascript.language,
    "typescript": tree_sitter_typescript.language_typescript,
    "tsx": tree_sitter_typescript.language_tsx,
    "python": tree_sitter_python.language,
}
_HOST = re.compile(rb"https?://([\w.-]+)")


def read_file(name: str, data: bytes) -> Result:
    """The result depends on `form_of(name)` and the bytes, and on nothing else."""
    if (form := form_of(name)) not in _GRAMMARS:
        return {}
    if len(data) > MAX_FILE_BYTES:
        return unread("too-large", digest_of(data))
    tree = Parser(Language(_GRAMMARS[form]())).parse(data)
    hosts = {found[1].decode().lower(): found.start() for found in _HOST.finditer(data)}
    facts = [
        ["destination", "named", host, data.count(b"\n", 0, at) + 1, ""]
        for host, at in hosts.items()
    ]
    if tree.root_node.has_error:
        facts.append(["unreadable", "gap", "syntax", 0, digest_of(data)])
    return {"facts": facts}
