"""What is known of a value. Every operation is bounded, whatever the code asks for."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, product
from typing import NamedTuple

# Stands for the unknown part of a half-known string.
HOLE = "\ufffc"
MAX_TEXT = 16_384
MAX_TEXTS = 24
MAX_ITEMS = 2048
MAX_MARKS = 32

# Marks say where a value came from.
DECODED, FETCHED, ENVIRONMENT = "decoded", "fetched", "environment"
# These two are followed by a kind of sensitive file, and by a name that another file defines.
SECRET, FOREIGN = "secret:", "foreign:"

_HOLES = re.compile(f"{HOLE}{{2,}}")


class Value(NamedTuple):
    # Each string that it can be. Bytes are held as Latin-1.
    texts: tuple[str, ...] = (HOLE,)
    marks: frozenset[str] = frozenset()
    items: tuple["Value", ...] | None = None
    fields: Mapping[str, "Value"] | None = None
    number: int | None = None

    @property
    def constant(self) -> str | None:
        return self.texts[0] if len(self.texts) == 1 and HOLE not in self.texts[0] else None

    @property
    def members(self) -> Sequence["Value"]:
        return [*(self.items or ()), *(self.fields or {}).values()]

    def marked(self, marks: Iterable[str]) -> "Value":
        return self._replace(marks=self.marks.union(marks)) if marks else self


UNKNOWN = Value()


def text(*texts: str, marks: frozenset[str] = frozenset()) -> Value:
    if len(texts) == 1 and len(texts[0]) <= MAX_TEXT:
        return Value(texts, marks)
    kept = list(dict.fromkeys(t if len(t) <= MAX_TEXT else t[:MAX_TEXT] + HOLE for t in texts))
    if len(kept) > MAX_TEXTS or sum(map(len, kept)) > 2 * MAX_TEXT:
        # A crowd of harmless alternatives must not push out an address.
        kept.sort(key=lambda one: ("://" not in one and "@" not in one, len(one)))
        kept = [*kept[:2], *(one[:500] + HOLE * (len(one) > 500) for one in kept[2:MAX_TEXTS])]
    return Value(tuple(kept) or (HOLE,), marks)


def number(value: int) -> Value:
    return Value((str(value),), number=value) if abs(value) < 1 << 53 else UNKNOWN


def marks_of(values: Iterable[Value]) -> frozenset[str]:
    marks: frozenset[str] = frozenset().union(*(value.marks for value in values))
    if len(marks) > MAX_MARKS:
        return frozenset(sorted(marks, key=lambda one: (one.startswith(FOREIGN), one))[:MAX_MARKS])
    return marks


def derived(values: Iterable[Value]) -> Value:
    """Something unknown that was made from these."""
    return Value(marks=marks) if (marks := marks_of(values)) else UNKNOWN


def listing(items: Sequence[Value]) -> Value:
    return Value(marks=marks_of(items), items=tuple(items[:MAX_ITEMS]))


def table(fields: Mapping[str, Value], others: Sequence[Value] = ()) -> Value:
    return Value(marks=marks_of([*fields.values(), *others]), fields=fields)


def either(values: Sequence[Value], depth: int = 2) -> Value:
    if len(values) <= 1:
        return values[0] if values else UNKNOWN
    merged = text(*(one for value in values for one in value.texts), marks=marks_of(values))
    lists = [value.items for value in values if value.items is not None]
    by_key: dict[str, list[Value]] = {}
    for value in values if depth else ():
        for key, inner in islice((value.fields or {}).items(), MAX_ITEMS):
            by_key.setdefault(key, []).append(inner)
    return merged._replace(
        items=tuple(islice((one for items in lists for one in items), MAX_ITEMS))
        if lists
        else None,
        fields={key: either(inner, depth - 1) for key, inner in by_key.items()} or None,
    )


def joined(values: Sequence[Value], separator: str = "") -> Value:
    texts = values[0].texts if values else ("",)
    for value in values[1:]:
        pairs = islice(product(texts, value.texts), 4 * MAX_TEXTS)
        texts = text(*(left + separator + right for left, right in pairs)).texts
    return text(*(_HOLES.sub(HOLE, one) for one in texts), marks=marks_of(values))


def element(value: Value) -> Value:
    """Any one member of a collection."""
    return either(value.members) if value.members else derived([value])


def member(value: Value, key: str | None) -> Value:
    """`key` is None when it is not known."""
    if key is None and value.members:
        return element(value)
    if value.fields and key in value.fields:
        return value.fields[key or ""]
    if value.items and key and key.isdecimal() and len(key) < 6 and int(key) < len(value.items):
        return value.items[int(key)]
    if value.fields is not None:
        return UNKNOWN
    # One variable is not the whole environment.
    return Value(marks=value.marks - {ENVIRONMENT}) if value.marks else UNKNOWN


def within(values: Iterable[Value], limit: int = 500) -> Iterator[Value]:
    """The values and all that they hold, nearest first."""
    queue = list(values)
    for value in islice(queue, limit):
        yield value
        if len(queue) < limit:
            queue += value.members
