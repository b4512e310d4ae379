"""Searching text in any letter case and with any accents, alike on both databases.

Neither folds more than ASCII without an extension, so other text is held to a pattern that lists
each letter's forms.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from roster_cli.output import printable

Condition = sa.ColumnElement[bool]

_MAX_WORDS = 10
_ACCENTS = "[\u0300-\u036f]*"
# Unicode does not take these apart.
_STROKES = str.maketrans("øłđħı", "oldhi")
# The end of the Latin, Greek and Cyrillic letters.
_LAST_LETTER = 0x2000


def matching(
    text: str, *columns: sa.ColumnElement[Any], also: Callable[[str], Condition] | None = None
) -> Condition:
    """Every word is somewhere in the columns, or meets `also`."""
    found = (
        containing(word, *columns) | (also(word) if also else sa.false())
        for word in text.split()[:_MAX_WORDS]
    )
    return sa.and_(sa.true(), *found)


def containing(search: str, *columns: sa.ColumnElement[Any]) -> Condition:
    """The whole text is in one of the columns."""
    text = folded(printable(search.strip()[:200]))
    pattern = "".join(_either(part) for part in re.findall("ss|.", text))
    return sa.or_(
        *(
            _ForLike(column).contains(text, autoescape=True)
            # SQLite runs a pattern in Python, so plain text is spared it.
            | ((_Bytes(column) > sa.func.length(column)) & column.regexp_match(pattern))
            for column in columns
        )
    )


def shown_as(word: str, labels: Mapping[str, Condition]) -> Condition:
    """For words that a page shows and no column holds: the conditions whose label has this one."""
    start = folded(word)
    said = (
        condition
        for label, condition in labels.items()
        if any(part.startswith(start) for part in folded(label).split())
    )
    return sa.or_(sa.false(), *said)


def folded(text: str) -> str:
    bare = re.sub(_ACCENTS, "", unicodedata.normalize("NFD", text))
    return unicodedata.normalize("NFC", bare).casefold().translate(_STROKES)


def _either(part: str) -> str:
    if part == "ss":
        return f"(?:{_either('s') * 2}|[ßẞ])"
    return f"[{_forms().get(part, part)}]{_ACCENTS}" if part.isalpha() else re.escape(part)


@cache
def _forms() -> dict[str, str]:
    forms = defaultdict[str, str](str)
    for letter in filter(str.isalpha, map(chr, range(_LAST_LETTER))):
        forms[folded(letter)] += letter
    return dict(forms)


class _Bytes(FunctionElement[int]):
    type = sa.Integer()
    inherit_cache = True


@compiles(_Bytes)
def _count_bytes(element: _Bytes, compiler: SQLCompiler, **options: Any) -> str:
    text = compiler.process(element.clauses, **options)
    is_sqlite = compiler.dialect.name == "sqlite"
    return f"length(CAST({text} AS BLOB))" if is_sqlite else f"octet_length({text})"


class _ForLike(FunctionElement[str]):
    type = sa.Text()
    inherit_cache = True


@compiles(_ForLike)
def _in_lower_case(element: _ForLike, compiler: SQLCompiler, **options: Any) -> str:
    """SQLite's LIKE ignores case by itself, and its `lower` would copy every value."""
    text = compiler.process(element.clauses, **options)
    return f"({text})" if compiler.dialect.name == "sqlite" else f"lower({text})"
