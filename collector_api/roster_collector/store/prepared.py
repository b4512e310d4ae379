"""Statements that every report runs: SQLAlchemy compiles each once, and the driver runs it.

Going through `Connection.execute` each time was a quarter of a report's CPU. Python-side column
defaults do not apply here, so an insert names every column.
"""

import re
from collections import namedtuple
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.sql import visitors

# The key in `Connection.info` of a `pipeline.Pipeline`, while statements go through one.
PIPELINE = "pipeline"

Values = Mapping[str, Any]
# Each parameter's name, and its length if it is the list of an IN.
_Shape = tuple[tuple[str, int | None], ...]


class Prepared:
    def __init__(self, statement: sa.ClauseElement) -> None:
        self.statement = statement

    def ask(self, connection: sa.Connection, values: Values) -> None:
        """Only a pipeline has a use for it."""
        if pipeline := connection.info.get(PIPELINE):
            plan = _plan(self, connection.dialect, _shape(values))
            (sql, names), flat = plan.numbered, plan.parameters(values)
            pipeline.ask(self._key(values), sql, [flat[name] for name in names], self._tables)

    def run(
        self, connection: sa.Connection, rows: Sequence[Values], *, fetch: bool = True
    ) -> list[Any]:
        """Run once per row of values, all of one shape. A single run returns named tuples."""
        plan = _plan(self, connection.dialect, _shape(rows[0]))
        base, fetch = connection.dialect.loaded_dbapi.Error, fetch and bool(plan.columns)
        try:
            if pipeline := connection.info.get(PIPELINE):
                is_query = fetch and self._writes == frozenset()
                if is_query and (found := pipeline.answer(self._key(rows[0]))) is not None:
                    return plan.records(found)
                sql, names = plan.numbered
                for values in map(plan.parameters, rows):
                    pipeline.queue(sql, [values[name] for name in names], self._writes)
                return plan.records(pipeline.flush()) if fetch else []
            cursor = connection.connection.cursor()
            if len(rows) > 1:
                cursor.executemany(plan.sql, [plan.parameters(row) for row in rows])
                return []
            cursor.execute(plan.sql, plan.parameters(rows[0]))
            return plan.records(cursor.fetchall()) if fetch else []
        except base as error:
            raise sa.exc.DBAPIError.instance(plan.sql, None, error, base) from None

    def _key(self, values: Values) -> Hashable:
        """The order of an IN list changes no rows."""
        pairs = ((k, frozenset(v) if type(v) is tuple else v) for k, v in values.items())
        return self, frozenset(pairs)

    @cached_property
    def _tables(self) -> frozenset[str]:
        parts = (getattr(part, "table", part) for part in visitors.iterate(self.statement))
        return frozenset(part.name for part in parts if isinstance(part, sa.Table))

    @cached_property
    def _writes(self) -> frozenset[str] | None:
        """None if it takes a lock, after which anything may have changed."""
        if isinstance(self.statement, sa.UpdateBase):
            return self._tables
        is_lock = not self._tables or getattr(self.statement, "_for_update_arg", None) is not None
        return None if is_lock else frozenset()


class _Plan:
    def __init__(self, statement: Any, dialect: sa.Dialect, shape: _Shape) -> None:
        sample = {name: None if size is None else [None] * size for name, size in shape}
        compiled = statement.compile(dialect=dialect, column_keys=list(sample))
        expanded = compiled.construct_expanded_state(sample)
        self.sql: str = expanded.statement
        self._constants, self._order = expanded.parameters, expanded.positiontup
        self._lists = expanded.parameter_expansion
        self._writers = _present(
            (name, compiled.binds[name].type.dialect_impl(dialect).bind_processor(dialect))
            for name, size in shape
            if size is None and name in compiled.binds
        )
        self.columns = list(statement.exported_columns)
        self._readers = _present(
            (index, column.type.dialect_impl(dialect).result_processor(dialect, None))
            for index, column in enumerate(self.columns)
        )
        names = [column.key for column in self.columns]
        self._record: Any = namedtuple("Row", names)  # type: ignore[misc]

    @cached_property
    def numbered(self) -> tuple[str, list[str]]:
        """The SQL as PostgreSQL itself takes it, and its parameters' names in order."""
        names = list(dict.fromkeys(re.findall(r"%\((\w+)\)s", self.sql)))
        return self.sql % {name: f"${n}" for n, name in enumerate(names, 1)}, names

    def parameters(self, values: Values) -> Any:
        flat = {**self._constants, **values}
        for name, write in self._writers:
            flat[name] = write(flat[name])
        for name, names in self._lists.items():
            flat.update(zip(names, values[name], strict=True))
        return [flat[name] for name in self._order] if self._order else flat

    def records(self, rows: Sequence[Any]) -> list[Any]:
        rows = list(map(list, rows)) if self._readers else rows
        for index, read in self._readers:
            for row in rows:
                row[index] = read(row[index])
        return list(map(self._record._make, rows))


def _shape(values: Values) -> _Shape:
    return tuple((k, len(v) if type(v) is tuple else None) for k, v in values.items())


def _present(pairs: Any) -> list[tuple[Any, Callable[[Any], Any]]]:
    return [(key, convert) for key, convert in pairs if convert]


@lru_cache(maxsize=512)
def _plan(prepared: Prepared, dialect: sa.Dialect, shape: _Shape) -> _Plan:
    return _Plan(prepared.statement, dialect, shape)
