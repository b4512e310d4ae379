"""One file's bytes to its result. Hostile bytes can crash the parser, so call this in a child."""

import gc
import re

from roster_audit.code import manifests, opaque
from roster_audit.code.effects import commands, hosts
from roster_audit.code.effects.found import Found
from roster_audit.code.effects.script import Script
from roster_audit.code.flow import syntax
from roster_audit.code.results import MAX_FILE_BYTES, Result, digest_of, form_of, unread
from roster_audit.code.tools.outline import declared

_SHEBANG = re.compile(rb"#![^\n]{0,99}\b(?:(node|bun|deno)|(python|uv)|(?:ba|z|da)?sh\b)")
_WHOLE_URL = re.compile(r"""(?:["']|: )(\w{2,6}://[^\s"']{4,300})(?:["']|$)""", re.MULTILINE)
# Code in strings: how deep it is followed, and how many pieces at each depth.
_MAX_NESTING = 3
_MAX_PIECES = 50


def read_file(name: str, data: bytes) -> Result:
    """The result depends on `form_of(name)` and the bytes, and on nothing else."""
    return _read(name, data, Found())


def read_dependency(name: str, data: bytes) -> Result:
    """The same without tools and their text, which count only in a server's own files."""
    return _read(name, data, Found(own=False))


def _read(name: str, data: bytes, found: Found) -> Result:
    form, digest, more = form_of(name), digest_of(data), {}
    if form == "other" and (line := _SHEBANG.match(data)):
        form = "javascript" if line[1] else "python" if line[2] else "shell"
    if word := opaque.kind_of(form, data):
        found.add([("unreadable", "binary", word)], 0, digest)
    elif form == "other":
        # It counts as unreadable if something loads it as code.
        return {"unparsed": digest}
    elif len(data) > MAX_FILE_BYTES:
        return unread("too-large", digest)
    elif form in syntax.GRAMMARS:
        more = _script(form, data, found)
    else:
        more = _text(form, data.decode(errors="replace").removeprefix("\ufeff"), digest, found)
    _read_inner(found, _MAX_NESTING)
    return found.result() | more


def _script(language: str, data: bytes, found: Found) -> Result:
    root = syntax.parse(language, data)
    if syntax.is_too_deep(root):
        found.add([("unreadable", "gap", "too-deep")], 0, digest_of(data))
        return {}
    # Collecting while the index grows costs a tenth of the time. Afterwards, it frees the tree.
    gc.disable()
    try:
        Script(language, root, data, found).read()
    finally:
        gc.collect(0)
        gc.enable()
    if syntax.has_error(root):
        found.add([("unreadable", "gap", "syntax")], 0, digest_of(data))
    if (position := opaque.obfuscated_at(language, data)) is not None:
        line = data.count(b"\n", 0, position) + 1
        found.add([("unreadable", "obfuscated", "code")], line, digest_of(data))
    return declared(root, language) if found.own else {}


def _text(form: str, text: str, digest: str, found: Found) -> Result:
    if form in manifests.READERS:
        try:
            return {"manifest": manifests.READERS[form](text, found)}
        except (ValueError, RecursionError):
            found.add([("unreadable", "gap", "syntax")], 0, digest)
    elif form == "data":
        for number, line in enumerate(text.split("\n"), 1):
            for url in _WHOLE_URL.findall(line) if "://" in line else ():
                found.add((("destination", "named", host) for host, _ in hosts.urls(url)), number)
    else:
        found.add([("unreadable", "gap", "language")], 0, digest)
        for number, line in enumerate(text.split("\n"), 1) if form == "shell" else ():
            if not line.lstrip().startswith(("#", "echo ")) or ">" in line or "|" in line:
                found.add(commands.effects_of(line), number)
    return {}


def _read_inner(found: Found, nesting: int) -> None:
    """Facts of code in a string belong to the line that runs it."""
    for language, code, line in list(dict.fromkeys(found.inner))[:_MAX_PIECES] if nesting else ():
        inner = Found(own=False)
        _script(language, code.encode(errors="replace"), inner)
        _read_inner(inner, nesting - 1)
        found.add((key[:3] for key in inner.facts if key[:2] != ("unreadable", "gap")), line)
        found.imports |= inner.imports
