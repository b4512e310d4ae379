"""What every list shares. Each subject has a filter record, and a `select_` that takes it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from roster_cli.output import printable
from roster_collector.store.database import Transaction

Row = sa.Row[Any]
Condition = sa.ColumnElement[bool]

_MAX_WORDS = 10


@dataclass(frozen=True)
class Selection:
    """The rows that a filter keeps, in order. Nothing is read until they are asked for."""

    tx: Transaction
    query: sa.Select[Any]

    def rows(self, limit: int | None = None, offset: int = 0) -> Sequence[Row]:
        return self.tx.execute(self.query.limit(limit).offset(offset or None)).all()

    def first(self) -> Row | None:
        return next(iter(self.rows(1)), None)

    def after(self, last_id: int | str, limit: int) -> Sequence[Row]:
        """The next rows by id. Rows that change meanwhile do not shift those after them."""
        column = self.query.selected_columns.id
        query = self.query.where(column > last_id).order_by(None).order_by(column)
        return self.tx.execute(query.limit(limit)).all()

    def count(self) -> int:
        return int(self.tx.execute(self._only(sa.func.count())).scalar_one())

    def count_by(self, name: str) -> dict[Any, int]:
        column = self.query.selected_columns[name]
        query = self._only(column, sa.func.count()).group_by(column)
        return dict(map(tuple, self.tx.execute(query)))

    @property
    def has_text_ids(self) -> bool:
        return isinstance(self.query.selected_columns.id.type, sa.Text)

    def _only(self, *columns: sa.ColumnElement[Any]) -> sa.Select[Any]:
        return self.query.with_only_columns(*columns, maintain_column_froms=True).order_by(None)


def equal(table: sa.Table, **wanted: str | int | Collection[str] | None) -> list[Condition]:
    """Each named column has that value, or one of those values. None asks nothing."""
    return [
        table.c[name] == value if isinstance(value, str | int) else table.c[name].in_(value)
        for name, value in wanted.items()
        if value is not None
    ]


def whether(wanted: bool | None, condition: Condition) -> Condition:
    """The condition or its opposite. None asks nothing."""
    return sa.true() if wanted is None else condition if wanted else ~condition


def matching(text: str, *columns: sa.ColumnElement[Any]) -> Condition:
    """Every word is somewhere in the columns, in any letter case."""
    found = (
        sa.or_(*(c.icontains(word, autoescape=True) for c in columns))
        for word in text.split()[:_MAX_WORDS]
    )
    return sa.and_(sa.true(), *found)


def containing(search: str, *columns: sa.ColumnElement[Any]) -> Condition:
    """The whole text is in one of the columns, in any letter case."""
    text = printable(search.strip()[:200])
    return sa.or_(*(column.icontains(text, autoescape=True) for column in columns))
