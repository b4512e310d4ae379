"""Keep one process within its memory when everyone calls at once, and tell the rest to wait.

Whoever takes the most room gives way first, so a caller who floods delays mostly itself.
"""

import asyncio
import logging
import secrets
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import sqlalchemy as sa
from starlette.requests import Request

from roster_collector.ingest.refusals import RefusedError
from roster_collector.rules.rate_limit import Allowance
from roster_collector.store.database import Database
from roster_collector.web.devices.fair_queue import Lines

MAX_WAITING = 256
MAX_BUFFERED_BYTES = 48 * 2**20
BODY_SECONDS = 120
# A group takes no more work after this long, as it holds the write lock and everyone's answers.
GROUP_SECONDS = 0.25
_REMEMBERED_ADDRESSES = 10_000
# Down, full, damaged, read-only, or migrated by a newer replica.
_DATABASE_FAULTS = (sa.exc.DBAPIError, sa.exc.TimeoutError, sqlite3.Error)
# The database works, and will not take these values.
_REPORT_FAULTS = (sa.exc.DataError, sa.exc.IntegrityError)

log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Visit:
    address: str
    work: Callable[[bytes], object]
    answer: asyncio.Future[object]
    # Set while the body is on its way.
    upload: asyncio.Timeout | None = None
    body: bytearray = field(default_factory=bytearray)
    size: int = 0


class Admission:
    """Its counters need no lock, since the event loop alone uses them."""

    def __init__(self, database: Database) -> None:
        self._database = database
        # What queues behind SQLite's one writer shares a commit; on PostgreSQL, a connection.
        self._lanes, self._group_size = (1, 32) if database.is_sqlite else (4, 8)
        self._threads = ThreadPoolExecutor(self._lanes, "ingest")
        self._visits: set[_Visit] = set()
        self._waiting: Lines[_Visit] = Lines()
        self._working = self._buffered = 0
        self._attempts: dict[str, Mapping[str, float]] = {}

    def count_attempt(self, request: Request) -> None:
        address = _address(request)
        allowance = Allowance(self._attempts.get(address, {}), self._database.clock())
        if wait := allowance.wait("attempts"):
            raise RefusedError("rate-limited", "too many attempts from here", retry_after=wait)
        allowance.spend("attempts")
        if len(self._attempts) >= _REMEMBERED_ADDRESSES:
            self._attempts.clear()
        self._attempts[address] = allowance.stored()

    async def run(self, request: Request, work: Callable[[bytes], object]) -> object:
        visit = _Visit(_address(request), work, asyncio.get_running_loop().create_future())
        self._visits.add(visit)
        try:
            await self._receive(request, visit)
            if not visit.answer.done():
                if last := self._waiting.join(visit.address, visit, MAX_WAITING):
                    self._turn_away(last)
                self._start_group()
            if isinstance(result := await visit.answer, Exception):
                raise result
            return result
        finally:
            self._forget(visit)

    async def _receive(self, request: Request, visit: _Visit) -> None:
        """Bytes count as they arrive, so that promising a large body reserves nothing."""
        try:
            async with asyncio.timeout(BODY_SECONDS) as visit.upload:
                async for chunk in request.stream():
                    if visit.answer.done():
                        return
                    visit.body += chunk
                    visit.size += len(chunk)
                    self._buffered += len(chunk)
                    while self._buffered > MAX_BUFFERED_BYTES and not visit.answer.done():
                        self._make_room(visit)
        except TimeoutError:
            if not visit.answer.done():
                raise
        finally:
            visit.upload = None

    def _make_room(self, newest: _Visit) -> None:
        """Turn away the largest request of the address that holds the most."""
        held: Counter[str] = Counter()
        for visit in self._visits:
            held[visit.address] += visit.size
        for visit in sorted(self._visits, key=lambda v: (-held[v.address], -v.size)):
            if visit is newest or visit.upload or self._waiting.leave(visit.address, visit):
                self._turn_away(visit)
                return

    def _turn_away(self, visit: _Visit) -> None:
        self._forget(visit)
        visit.body.clear()
        if visit.upload and not visit.upload.expired():
            visit.upload.reschedule(0)
        # Spread the returns, or they would all come back together.
        wait = 5 + secrets.randbelow(55)
        _answer(visit, RefusedError("unavailable", "the collector is busy", retry_after=wait))

    def _forget(self, visit: _Visit) -> None:
        self._visits.discard(visit)
        self._buffered -= visit.size
        visit.size = 0

    def _start_group(self) -> None:
        if self._working >= self._lanes or not self._waiting:
            return
        self._working += 1
        group: list[_Visit] = []

        def finish(done: asyncio.Future[list[object]]) -> None:
            self._working -= 1
            self._start_group()
            for visit, result in zip(group, done.result(), strict=True):
                _answer(visit, result)

        loop = asyncio.get_running_loop()
        loop.run_in_executor(self._threads, self._commit, group).add_done_callback(finish)

    def _commit(self, group: list[_Visit]) -> list[object]:
        """Fill the group, and return each result or error once all of them are durable."""
        results, deadline = [], time.monotonic() + GROUP_SECONDS
        try:
            with self._database.grouped():
                while visit := self._waiting.take():
                    group.append(visit)
                    results.append(outcome := _outcome(visit))
                    if _is_database_fault(outcome):
                        # The group's connection may be dead, so the rest wait for a new one.
                        results[-1] = _unavailable(outcome)
                        break
                    if len(group) >= self._group_size or time.monotonic() > deadline:
                        break
            return results
        except Exception as error:
            return [_unavailable(error)] * len(group)


def _outcome(visit: _Visit) -> object:
    """A failure undoes this work alone. If SQLite undid more, the group's commit says so."""
    body = bytes(visit.body)
    visit.body.clear()
    try:
        return visit.work(body)
    except Exception as error:
        return error


def _is_database_fault(outcome: object) -> bool:
    return isinstance(outcome, _DATABASE_FAULTS) and not isinstance(outcome, _REPORT_FAULTS)


def _unavailable(error: object) -> RefusedError:
    """Never a 500, after enough of which a laptop gives its report up."""
    log.error("The database failed: %s", str(getattr(error, "orig", error)).partition("\n")[0])
    return RefusedError(
        "unavailable", "the collector's database is busy, full or down", retry_after=10
    )


def _answer(visit: _Visit, result: object) -> None:
    if not visit.answer.done():
        visit.answer.set_result(result)


def _address(request: Request) -> str:
    return request.client.host if request.client else ""
