"""What every list shares. Each subject has a filter record, and a `select_` that takes it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from roster_collector.store.database import Transaction

Row = sa.Row[Any]
Condition = sa.ColumnElement[bool]


@dataclass(frozen=True)
class Selection:
    """The rows that a filter keeps, in order. Nothing is read until they are asked for."""

    tx: Transaction
    query: sa.Select[Any]
    # The same rows without joins that only add columns, so that an index alone can count them.
    bare: sa.Select[Any] | None = None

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
        return int(self.tx.execute(self._counted._only(sa.func.count())).scalar_one())

    def count_up_to(self, most: int) -> int:
        some = self._counted._only(sa.literal_column("1")).limit(most).subquery()
        return Selection(self.tx, sa.select(some)).count()

    def count_each(self, conditions: Mapping[str, Condition]) -> dict[str, int]:
        """In one pass, however dear the filter is."""
        counts = (sa.func.count(sa.case((each, 1))) for each in conditions.values())
        return dict(zip(conditions, self.tx.execute(self._only(*counts)).one(), strict=True))

    def count_by(self, name: str) -> dict[Any, int]:
        column = self.query.selected_columns[name]
        query = self._only(column, sa.func.count()).group_by(column)
        return dict(map(tuple, self.tx.execute(query)))

    @property
    def has_text_ids(self) -> bool:
        return isinstance(self.query.selected_columns.id.type, sa.Text)

    @property
    def _counted(self) -> "Selection":
        return self if self.bare is None else Selection(self.tx, self.bare)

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
