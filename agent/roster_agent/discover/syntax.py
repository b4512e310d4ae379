"""Parsers for hostile text. Each loads its library on first use, and no error quotes the text."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from roster_agent.host.files.refusal import UnreadableError, too_large
from roster_inventory.redaction.patterns import lazy
from roster_inventory.text import decode

MAX_DEPTH = 200
MAX_VALUES = 4_000_000
# For TOML, YAML and the comments in JSON.
MAX_PARTS = 100_000
# Claude Code's state file, which is plain JSON, can reach 100 MB. The rest are written by people.
MAX_BYTES = {"json": 256 << 20, "jsonc": 16 << 20, "toml": 2 << 20, "yaml": 2 << 20, "xml": 8 << 20}
MAX_BYTES |= {"plist": 2 << 20, "markdown": 2 << 20}
_SUFFIXES = {"yml": "yaml", "md": "markdown"} | {s: s for s in ("toml", "yaml", "xml", "plist")}
_TOO_DEEP = "it is nested too deeply"
# What a group of either pattern matches is kept: strings, other text, and a comment left open.
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
# VS Code also takes the no-break spaces that come with text pasted from a web page.
_COMMENT = lazy(
    rf'((?:[^"/\xa0]++|{_STRING}|/(?![/*]))++)|//[^\r\n]*+|/\*.*?\*/|\xa0++|(.++)', re.DOTALL
)
_LAST_COMMA = lazy(rf'((?:[^",]++|{_STRING}|,(?!\s*+[]}}]))++)|,', re.DOTALL)
_SERVERS_KEY = lazy(r"""(?:^|[{,])[ \t]*+["']?mcp[-_]?servers["']?[ \t]*+:""", re.I | re.M)


def syntax_of(path: str) -> str:
    return _SUFFIXES.get(path.rpartition(".")[2].lower(), "jsonc")


def parse(syntax: str, data: bytes) -> Any:
    """Return plain values (for XML, an Element), or None for an empty file.

    Raises UnreadableError.
    """
    if len(data) > MAX_BYTES[syntax]:
        raise too_large(MAX_BYTES[syntax])
    if syntax == "json" and len(data) <= MAX_BYTES["jsonc"]:
        syntax = "jsonc"
    try:
        if syntax == "plist":
            return _plist(data)
        # Clients read on past a stray byte, so one must not hide their config.
        text = decode(data, "replace")
        del data
        return _PARSERS[syntax](text) if text and not text.isspace() else None
    except UnreadableError:
        raise
    except RecursionError:
        raise UnreadableError(_TOO_DEEP) from None
    except Exception as error:
        # Each library has errors of its own, and their messages quote the text.
        name = {"jsonc": "json", "markdown": "yaml"}.get(syntax, syntax).upper()
        place = f" (line {line})" if (line := _line_of(error)) else ""
        raise UnreadableError(f"it is not valid {name}{place}") from None


def _line_of(error: Exception) -> int | None:
    if mark := getattr(error, "problem_mark", None):
        return int(mark.line) + 1
    found = re.search(r"line (\d+),? column \d+(?: \(char \d+\)|\))?$", str(error))
    return int(found[1]) if found else None


def _json(text: str) -> Any:
    # Three bytes of `[],` become 64 in memory.
    if len(text) > MAX_VALUES and sum(map(text.count, ",[{")) > MAX_VALUES:
        raise UnreadableError(f"it holds more than {MAX_VALUES:,} values")
    return json.loads(text, object_hook=_no_history if len(text) > MAX_BYTES["jsonc"] else None)


def _no_history(members: dict[str, Any]) -> dict[str, Any]:
    """Past prompts are what makes `.claude.json` large. Each project's go once they are read."""
    if isinstance(members.get("history"), list):
        del members["history"]
    return members


def _jsonc(text: str) -> Any:
    """JSON with comments and trailing commas.

    JSON5 libraries take more than clients do: they would read `"C:\\Users"`, with its one
    backslash, as `C:Users`, and report a server from a file that its client refuses.
    """
    with suppress(json.JSONDecodeError):
        return _json(text)
    for pattern in (_COMMENT, _LAST_COMMA):
        text, pieces = pattern.subn(_kept, text, 2 * MAX_PARTS)
        if pieces == 2 * MAX_PARTS:
            raise UnreadableError(f"it holds more than {MAX_PARTS:,} comments or trailing commas")
    return None if text.isspace() else _json(text)


def _kept(found: re.Match[str]) -> str:
    """Line breaks stay, so that an error names the right line."""
    return found[0] if found.lastindex else " " + "\n" * found[0].count("\n")


def _toml(text: str) -> Any:
    import tomllib

    # Each part of a key costs tomllib a kilobyte.
    if sum(map(text.count, ".[{")) > MAX_PARTS:
        raise UnreadableError(f"it holds more than {MAX_PARTS:,} values")
    # It also takes quadratic time and memory over the parts of one dotted key.
    part = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\."""
    if text.count(".") > MAX_DEPTH and re.search(rf"(?m)(?:^|[\[{{,])(?:{part}){{64}}", text):
        raise UnreadableError(_TOO_DEEP)
    return tomllib.loads(text)


def _yaml(text: str) -> Any:
    import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    # Count what the aliases would expand to before building anything.
    total = 0
    sizes: dict[str | None, int] = {}
    stack: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, loader):
        if isinstance(event, yaml.CollectionStartEvent):
            stack.append((event.anchor, total))
            sizes[event.anchor] = MAX_PARTS
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = stack.pop()
            sizes[anchor] = total - start
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = len(event.value) // 256
        total += 1 + (sizes.get(event.anchor, 0) if isinstance(event, yaml.AliasEvent) else 0)
        if len(stack) > MAX_DEPTH:
            raise UnreadableError(_TOO_DEEP)
        if total > MAX_PARTS:
            raise UnreadableError(f"it expands to more than {MAX_PARTS:,} values")

    # Clients read YAML 1.2, where `1.10`, `no` and `12:30` in arguments keep their spelling.
    class Loader(loader):  # type: ignore[misc,valid-type]
        pass

    for tag in ("int", "float", "timestamp", "value"):
        Loader.add_constructor(f"tag:yaml.org,2002:{tag}", lambda _, node: node.value)
    Loader.add_constructor(
        "tag:yaml.org,2002:bool",
        lambda _, node: {"true": True, "false": False}.get(node.value.lower(), node.value),
    )
    return yaml.load(text, Loader)  # noqa: S506


def _xml(text: str) -> Any:
    from defusedxml import DefusedXmlException, ElementTree

    if text.count("<") > MAX_VALUES // 10:
        raise UnreadableError(f"it holds more than {MAX_VALUES // 10:,} tags")
    try:
        root = ElementTree.fromstring(text, forbid_dtd=True)
    except DefusedXmlException:
        raise UnreadableError("it declares a DTD or entities, which are never expanded") from None
    level = [root]
    for _ in range(MAX_DEPTH):
        if not (level := [child for element in level for child in element]):
            return root
    raise UnreadableError(_TOO_DEEP)


def _front_matter(text: str) -> Any:
    """Clients forgive much in a subagent's header, so only one that names servers is parsed."""
    header = text.partition("\n---")[0] if text.startswith("---") else ""
    return _yaml(header) if _SERVERS_KEY.search(header) else None


def _plist(data: bytes) -> Any:
    import plistlib

    return plistlib.loads(data)


_PARSERS: dict[str, Callable[[str], Any]] = {
    "json": _json,
    "jsonc": _jsonc,
    "toml": _toml,
    "yaml": _yaml,
    "xml": _xml,
    "markdown": _front_matter,
}
