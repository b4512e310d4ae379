"""Send PostgreSQL many statements in one round trip.

A statement whose rows nobody needs waits here, and goes with the next one whose rows are needed.
psycopg's own pipeline mode costs more CPU than it saves, so this drives its libpq wrapper.
"""

import selectors
from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import DiagnosticField, ExecStatus, TransactionStatus
from psycopg.pq.abc import PGresult

# Each length of an IN list is a statement of its own, which the server keeps.
MAX_PREPARED = 512
# The default, epoll, would hold a file open for each connection.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class Pipeline:
    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection, self._libpq = connection, connection.pgconn
        self._adapter = Transformer(connection)
        self._names: dict[str, bytes] = {}
        self._queue: list[tuple[str, Sequence[Any]]] = []
        self._selector = _Selector()
        self._selector.register(self._libpq.socket, selectors.EVENT_READ)

    def queue(self, sql: str, parameters: Sequence[Any] = ()) -> None:
        """`sql` numbers its parameters: `$1`, `$2`."""
        formats = [PyFormat.TEXT] * len(parameters)
        self._queue.append((sql, formats and self._adapter.dump_sequence(parameters, formats)))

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
        names = [self._names.get(sql) or self._prepare(sql) for sql, _ in queue]
        self._libpq.enter_pipeline_mode()
        for name, (_, parameters) in zip(names, queue, strict=True):
            self._libpq.send_query_prepared(name, parameters)
        self._libpq.pipeline_sync()
        results = self._results()
        self._libpq.exit_pipeline_mode()
        for result in results:
            _check(result)
        self._adapter.set_pgresult(results[-1])
        return self._adapter.load_rows(0, results[-1].ntuples, tuple)

    @property
    def was_cut_short(self) -> bool:
        return bool(self._libpq.pipeline_status)

    def discard(self) -> None:
        self._queue = []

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
