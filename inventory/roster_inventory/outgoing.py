"""The one way off a laptop. Each string is treated by the kind that its field's type names.

Launch lines and tools were redacted as they were read, since their digests depend on that. This
step trusts none of it. A string field with no kind is an error, so a new one cannot skip it.
"""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from types import NoneType
from typing import Any, Literal, TypeVar, get_origin

from roster_inventory.records.fields import MAX_DOCUMENT, Kind
from roster_inventory.records.tools import Tool, ToolList
from roster_inventory.redaction import tokens
from roster_inventory.redaction.copies import Copies
from roster_inventory.redaction.credentials import is_credential, is_placeholder, is_reference
from roster_inventory.redaction.masking import AUTH_SCHEME
from roster_inventory.redaction.names import in_identity, in_name
from roster_inventory.redaction.pasted import without_passwords
from roster_inventory.redaction.patterns import lazy
from roster_inventory.redaction.urls import split_url
from roster_inventory.redaction.withholding import CREDENTIAL, WITHHELD, Redactor

Record = TypeVar("Record")
Step = Callable[["Outgoing", Any], Any]

# Where a schema gives a value, and not a description of one.
_VALUE_KEYS = frozenset({"default", "const", "example", "examples", "enum"})
# Where it goes on describing the same parameter.
_SAME_KEYS = frozenset({"anyOf", "oneOf", "allOf", "items"})
_FILE = lazy(r"(?=[~.]|/.*[./])[\w~./\\-]+")


class Outgoing:
    """Serves one home. It holds that home's secrets, and is never stored."""

    def __init__(self, home: str = "", secrets: Iterable[str] = ()) -> None:
        self._home, self._copies = home, Copies(secrets)
        self._shown: dict[Kind, dict[str, str]] = {kind: {} for kind in Kind}

    def release(self, record: Record) -> Record:
        """The record as it may leave."""
        values = vars(record)
        changes = {
            name: new
            for name, step in steps(type(record))  # type: ignore[arg-type]
            if (old := values[name]) and (new := step(self, old)) is not old
        }
        if not changes:
            return record
        if mend := _MENDS.get(type(record)):
            changes |= mend(record, changes)
        return replace(record, **changes)  # type: ignore[type-var]

    def text(self, kind: Kind, text: str) -> str:
        """The same object, if nothing in it is withheld."""
        known = self._shown[kind]
        if (shown := known.get(text)) is None:
            shown = known[text] = self._treated(kind, text)
        return text if shown == text else shown

    def _treated(self, kind: Kind, text: str) -> str:
        match kind:
            case Kind.NAME:
                return in_name(self._copies.removed(in_name(text)))
            case Kind.FILE:
                return self._copies.removed(tokens.in_path(text, self._home))
            case Kind.PLACE:
                return tokens.in_path(text, self._home)
            case Kind.HOST:
                return tokens.in_host(text)
            case Kind.IDENTITY:
                return in_identity(text)
            case Kind.LINE:
                return tokens.in_line(text)
            case Kind.VERSION:
                return in_name(text) if "://" in text else tokens.in_version(text)
            case Kind.DEFINITION:
                return self._definition(text)
        # Whole words first, since what is left of a key may be too short to tell.
        return self._copies.removed(without_passwords(tokens.in_prose(text)))

    def _definition(self, text: str) -> str:
        try:
            tool = json.loads(text)
        except ValueError:
            return self.text(Kind.PROSE, text)
        if (shown := self._schema(tool, "", "")) == tool:
            return text
        text = json.dumps(shown, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
        return text.encode(errors="backslashreplace").decode()

    def _schema(self, value: Any, owner: str, key: str) -> Any:
        """`value` stands under `key`, in the object that stands under `owner`."""
        if isinstance(value, list):
            return [self._schema(item, owner, key) for item in value]
        if isinstance(value, dict):
            shown: dict[str, Any] = {}
            for index, (name, item) in enumerate(value.items()):
                label = self.text(Kind.PROSE, name)
                place = _place(owner, key, name)
                shown[f"{label}#{index}" if label in shown else label] = self._schema(item, *place)
            return shown
        if value is None or isinstance(value, bool):
            return value
        text = str(value)
        # A sentence is no key, and may be an instruction that a reviewer must see.
        if key in _VALUE_KEYS and (word := _without_scheme(text)) and " " not in word:
            if url := split_url(text):
                return self.text(Kind.PROSE, Redactor().url(url))
            if _is_secret_value(owner, key, word):
                return CREDENTIAL
        if isinstance(value, str):
            shown_text = self.text(Kind.PROSE, text)
            is_name = (owner, key) == ("", "name")
            return tokens.in_chosen(shown_text, lambda _: WITHHELD) if is_name else shown_text
        return value if self._copies.removed(text) == text else CREDENTIAL


def _place(owner: str, key: str, name: str) -> tuple[str, str]:
    """The owner and key of what stands under `name`, one level further down."""
    if owner != "properties" and key in _VALUE_KEYS:
        # An object given as a default holds values all the way down.
        return name, key
    return owner if owner != "properties" and key in _SAME_KEYS else key, name


def _without_scheme(text: str) -> str:
    return text[scheme.end() :] if (scheme := AUTH_SCHEME.match(text)) else text


def _is_secret_value(name: str, key: str, text: str) -> bool:
    stands_in = len(text) < 4 or is_placeholder(text) or is_reference(text)
    # One base64 key in 64 begins with a slash. A file has a folder or a suffix too.
    is_place = text[0] in "~./" and _FILE.fullmatch(text)
    is_many = is_credential(name.removesuffix("s")) and not text.isdigit()
    return key != "enum" and (is_credential(name) or is_many) and not (stands_in or is_place)


@cache
def steps(record: type) -> tuple[tuple[str, Step], ...]:
    """What to do with each field of a record. Raises TypeError for a string with no kind."""
    fields = record.__dataclass_fields__.values()  # type: ignore[attr-defined]
    found = ((each.name, _step(each.type, f"{record.__name__}.{each.name}")) for each in fields)
    return tuple((name, step) for name, step in found if step)


def _step(hint: Any, where: str) -> Step | None:
    members = [each for each in getattr(hint, "__args__", ()) if each not in (NoneType, ...)]
    if marks := getattr(hint, "__metadata__", ()):
        kind = next((mark for mark in reversed(marks) if isinstance(mark, Kind)), None)
        if kind is None:
            return _step(members[0], where)
        if kind in (Kind.DIGEST, Kind.GIVEN):
            return None
        limit = marks[0].constraints["max_length"] + (kind is Kind.DEFINITION)
        return lambda out, text: text if (new := out.text(kind, text)) is text else new[:limit]
    origin = get_origin(hint)
    if origin is Literal or hint in (int, bool):
        return None
    if hasattr(hint, "__dataclass_fields__"):
        steps(hint)
        return Outgoing.release
    if origin is dict:
        return _mapping(*(_step(each, where) or (lambda _, same: same) for each in members))
    if len(members) != 1:
        raise TypeError(f"{where} does not say what kind of value it holds; see records/fields.py")
    step = _step(members[0], where)
    return _sequence(step) if step and origin is tuple else step


def _sequence(step: Step) -> Step:
    def each(out: Outgoing, items: tuple[Any, ...]) -> tuple[Any, ...]:
        shown = tuple([step(out, item) for item in items])
        return items if shown == items else shown

    return each


def _mapping(*both: Step) -> Step:
    def each(out: Outgoing, items: dict[str, Any]) -> dict[str, Any]:
        shown = {both[0](out, key): both[1](out, item) for key, item in items.items()}
        return items if shown == items else shown

    return each


def _within_limit(tool: Tool, changes: dict[str, Any]) -> dict[str, Any]:
    """Marks can be longer than what they stand for, and JSON that is cut is no JSON."""
    if len(changes.get("definition", "")) <= MAX_DOCUMENT:
        return {}
    name = changes.get("name", tool.name)
    return {"definition": json.dumps({"name": name}), "shortened": True}


def _with_digest(tools: ToolList, changes: dict[str, Any]) -> dict[str, Any]:
    """Instructions are known by the digest of their text, which withholding must not move."""
    if "instructions" not in changes:
        return {}
    digest = hashlib.sha256(tools.instructions.encode(errors="replace")).hexdigest()
    return {
        "instructions_sha256": tools.instructions_sha256 or digest,
        "former_instructions_sha256": tools.former_instructions_sha256 or digest,
    }


_MENDS: dict[type, Callable[[Any, dict[str, Any]], dict[str, Any]]] = {
    Tool: _within_limit,
    ToolList: _with_digest,
}
