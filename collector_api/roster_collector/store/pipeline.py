"""Send PostgreSQL many statements in one round trip.

A statement whose rows nobody needs waits here, and goes with the next one whose rows are needed.
So does a query that is asked ahead. Its rows are kept until a table that it read is written, a lock
is taken or the transaction ends, so asking ahead never shows rows that are out of date.
psycopg's own pipeline mode costs more CPU than it saves, so this drives its libpq wrapper.
"""

import selectors
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import psycopg
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import DiagnosticField, ExecStatus, TransactionStatus
from psycopg.pq.abc import PGresult

# Each length of an IN list is a statement of its own, which the server keeps.
MAX_PREPARED = 512
# The default, epoll, would hold a file open for each connection.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


@dataclass(slots=True)
class _Statement:
    sql: str
    parameters: Sequence[Any]
    formats: Sequence[int] | None
    result: PGresult | None = None


class Pipeline:
    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection, self._libpq = connection, connection.pgconn
        self._adapter = Transformer(connection)
        self._names: dict[str, bytes] = {}
        self._queue: list[_Statement] = []
        # With the tables that each reads.
        self._asked: dict[Hashable, tuple[_Statement, frozenset[str]]] = {}
        self._selector = _Selector()
        self._selector.register(self._libpq.socket, selectors.EVENT_READ)

    def queue(
        self, sql: str, parameters: Sequence[Any] = (), writes: frozenset[str] | None = None
    ) -> None:
        """`sql` numbers its parameters: `$1`, `$2`. Without `writes`, it may change anything."""
        if writes is None:
            self.forget()
        elif writes and self._asked:
            self._asked = {key: its for key, its in self._asked.items() if not its[1] & writes}
        if not parameters:
            self._queue.append(_Statement(sql, (), None))
            return
        # As text, a stored report would travel in hex.
        wanted = [PyFormat.BINARY if type(p) is bytes else PyFormat.TEXT for p in parameters]
        dumped = self._adapter.dump_sequence(parameters, wanted)
        self._queue.append(_Statement(sql, dumped, self._adapter.formats))

    def ask(
        self, key: Hashable, sql: str, parameters: Sequence[Any], reads: frozenset[str]
    ) -> None:
        if key not in self._asked:
            self.queue(sql, parameters, frozenset())
            self._asked[key] = self._queue[-1], reads

    def answer(self, key: Hashable) -> list[Any] | None:
        """The rows of what was asked, if they still hold."""
        if key not in self._asked:
            return None
        statement, _ = self._asked[key]
        if statement.result is None:
            self.flush()
        return None if statement.result is None else self._rows(statement.result)

    def forget(self) -> None:
        self._asked = {}

    def flush(self) -> list[Any]:
        """Run what waits, and return the last statement's rows. Raises the first one's error."""
        queue, self._queue = self._queue, []
        if not queue:
            return []
        # A failed transaction would refuse this, and the server would keep the names.
        is_idle = self._libpq.transaction_status == TransactionStatus.IDLE
        if len(self._names) > MAX_PREPARED and is_idle:
            self._connection.execute("DEALLOCATE ALL")
            self._names.clear()
        names = [self._names.get(each.sql) or self._prepare(each.sql) for each in queue]
        self._libpq.enter_pipeline_mode()
        for name, each in zip(names, queue, strict=True):
            self._libpq.send_query_prepared(name, each.parameters, each.formats)
        self._libpq.pipeline_sync()
        results = self._results()
        self._libpq.exit_pipeline_mode()
        for result in results:
            _check(result)
        for each, result in zip(queue, results, strict=True):
            each.result = result
        return self._rows(results[-1])

    @property
    def was_cut_short(self) -> bool:
        return bool(self._libpq.pipeline_status)

    def discard(self) -> None:
        self._queue, self._asked = [], {}

    def _rows(self, result: PGresult) -> list[Any]:
        self._adapter.set_pgresult(result)
        return self._adapter.load_rows(0, result.ntuples, tuple)

    def _prepare(self, sql: str) -> bytes:
        name = b"roster_%d" % len(self._names)
        _check(self._libpq.prepare(name, sql.encode()))
        self._names[sql] = name
        return name

    def _results(self) -> list[PGresult]:
        """Waits here and not in libpq, which would keep other threads from running."""
        libpq, selector, ended = self._libpq, self._selector, False
        results: list[PGresult] = []
        if libpq.flush():
            selector.modify(libpq.socket, selectors.EVENT_READ | selectors.EVENT_WRITE)
            while libpq.flush():
                selector.select()
                libpq.consume_input()
            selector.modify(libpq.socket, selectors.EVENT_READ)
        while True:
            while libpq.is_busy():
                selector.select()
                libpq.consume_input()
            result = libpq.get_result()
            if result is None and ended:
                raise psycopg.OperationalError("the server closed the connection")
            if result is not None and result.status == ExecStatus.PIPELINE_SYNC:
                return results
            # One None ends each statement's results.
            ended = result is None
            results += [] if result is None else [result]


def _check(result: PGresult) -> None:
    if result.status == ExecStatus.FATAL_ERROR:
        state = (result.error_field(DiagnosticField.SQLSTATE) or b"").decode()
        try:
            kind = psycopg.errors.lookup(state)
        except KeyError:
            kind = psycopg.OperationalError
        raise kind(result.get_error_message())
