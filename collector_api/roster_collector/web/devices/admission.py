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
from functools import partial

import sqlalchemy as sa
from starlette.requests import Request

from roster_collector.ingest.refusals import RefusedError
from roster_collector.rules.rate_limit import RateLimits
from roster_collector.store.database import Database
from roster_collector.web.devices.fair_queue import FairQueue

MAX_WAITING = 256
MAX_BUFFERED_BYTES = 48 * 2**20
MINOR_BUFFERED_BYTES = 4 * 2**20
BODY_SECONDS = 120
# A group takes no more work after this long, as it holds the write lock and everyone's answers.
GROUP_SECONDS = 0.25
GROUP_SIZE = 32
# While requests come together, a group that is not full waits this long for more. Its connection
# and its wait for the disk cost as much as several heartbeats.
GATHER_SECONDS = 0.03
# Threads that all want the CPU only take it from each other. So another begins only for a full
# group, or when none has taken a request for this long, as when they wait for a lock.
STALL_SECONDS = 0.2
_REMEMBERED_ADDRESSES = 10_000
# Down, full, damaged, read-only, or migrated by a newer replica.
_DATABASE_FAULTS = (sa.exc.DBAPIError, sa.exc.TimeoutError, sqlite3.Error)
# The database works, and will not take these values.
_REPORT_FAULTS = (sa.exc.DataError, sa.exc.IntegrityError)

log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Waiter:
    address: str
    work: Callable[[bytes], object]
    answer: asyncio.Future[object]
    # Set while the body is on its way.
    upload: asyncio.Timeout | None = None
    body: bytearray = field(default_factory=bytearray)
    size: int = 0


class Admission:
    """Its counters need no lock, since the event loop alone uses them."""

    def __init__(
        self,
        database: Database,
        *,
        minor: bool = False,
        finish: Callable[[list[object]], list[object]] = list,
    ) -> None:
        """A `minor` one has one thread and less room for bodies.

        `finish` does what a group's requests can do together, and returns their results.
        """
        self._database, self._minor, self._finish = database, minor, finish
        # Requests that queue share one wait for the disk.
        self._lanes = 1 if database.is_sqlite or minor else 4
        self._threads = ThreadPoolExecutor(self._lanes, "ingest")
        self._visits: set[_Waiter] = set()
        self._waiting: FairQueue[_Waiter] = FairQueue()
        self._working = self._buffered = 0
        self._crowded, self._moved_at = False, 0.0
        self._gathering: asyncio.TimerHandle | None = None
        self._attempts: dict[str, Mapping[str, float]] = {}

    def count_attempt(self, request: Request) -> None:
        address = _address(request)
        limits = RateLimits(self._attempts.get(address, {}), self._database.clock())
        if wait := limits.wait("attempts"):
            raise RefusedError("rate-limited", "too many attempts from here", retry_after=wait)
        limits.spend("attempts")
        if len(self._attempts) >= _REMEMBERED_ADDRESSES:
            self._attempts.clear()
        self._attempts[address] = limits.stored()

    async def run(self, request: Request, work: Callable[[bytes], object]) -> object:
        waiter = _Waiter(_address(request), work, asyncio.get_running_loop().create_future())
        self._visits.add(waiter)
        try:
            await self._receive(request, waiter)
            if not waiter.answer.done():
                if last := self._waiting.join(waiter.address, waiter, MAX_WAITING):
                    self._turn_away(last)
                self._start_group()
            if isinstance(result := await waiter.answer, Exception):
                raise result
            return result
        finally:
            self._forget(waiter)

    async def _receive(self, request: Request, waiter: _Waiter) -> None:
        """Bytes count as they arrive, so that promising a large body reserves nothing."""
        room = MINOR_BUFFERED_BYTES if self._minor else MAX_BUFFERED_BYTES
        try:
            async with asyncio.timeout(BODY_SECONDS) as waiter.upload:
                async for chunk in request.stream():
                    if waiter.answer.done():
                        return
                    waiter.body += chunk
                    waiter.size += len(chunk)
                    self._buffered += len(chunk)
                    while self._buffered > room and not waiter.answer.done():
                        self._make_room(waiter)
        except TimeoutError:
            if not waiter.answer.done():
                raise
        finally:
            waiter.upload = None

    def _make_room(self, newest: _Waiter) -> None:
        """Turn away the largest request of the address that holds the most."""
        held: Counter[str] = Counter()
        for waiter in self._visits:
            held[waiter.address] += waiter.size
        for waiter in sorted(self._visits, key=lambda v: (-held[v.address], -v.size)):
            if waiter is newest or waiter.upload or self._waiting.leave(waiter.address, waiter):
                self._turn_away(waiter)
                return

    def _turn_away(self, waiter: _Waiter) -> None:
        self._forget(waiter)
        waiter.body.clear()
        if waiter.upload and not waiter.upload.expired():
            waiter.upload.reschedule(0)
        # Spread the returns, or they would all come back together.
        wait = 5 + secrets.randbelow(55)
        _answer(waiter, RefusedError("unavailable", "the collector is busy", retry_after=wait))

    def _forget(self, waiter: _Waiter) -> None:
        self._visits.discard(waiter)
        self._buffered -= waiter.size
        waiter.size = 0

    def _start_group(self, *, overdue: bool = False) -> None:
        if overdue:
            self._gathering = None
        if self._working >= self._lanes or not self._waiting:
            return
        if len(self._waiting) < GROUP_SIZE and self._should_gather(overdue):
            self._gather()
            return
        if self._gathering:
            self._gathering.cancel()
        self._working, self._gathering, self._moved_at = self._working + 1, None, time.monotonic()
        group: list[_Waiter] = []

        def finish(done: asyncio.Future[list[object]]) -> None:
            self._working, self._crowded = self._working - 1, len(group) > 1
            self._start_group()
            for waiter, result in zip(group, done.result(), strict=True):
                _answer(waiter, result)

        loop = asyncio.get_running_loop()
        loop.run_in_executor(self._threads, self._commit, group).add_done_callback(finish)
        # This group may stall, and the rest must not wait with it.
        self._gather()

    def _gather(self) -> None:
        if self._gathering is None:
            start = partial(self._start_group, overdue=True)
            self._gathering = asyncio.get_running_loop().call_later(GATHER_SECONDS, start)

    def _should_gather(self, overdue: bool) -> bool:
        if self._working:
            return time.monotonic() - self._moved_at < STALL_SECONDS
        return self._crowded and not overdue

    def _commit(self, group: list[_Waiter]) -> list[object]:
        """Fill the group, and return each result or error once all of them are durable."""
        results, deadline = [], time.monotonic() + GROUP_SECONDS
        try:
            with self._database.grouped():
                while waiter := self._waiting.take():
                    group.append(waiter)
                    self._moved_at = time.monotonic()
                    body = bytes(waiter.body)
                    waiter.body.clear()
                    results.append(outcome(partial(waiter.work, body)))
                    if _is_database_fault(results[-1]):
                        # The group's connection may be dead, so the rest wait for a new one.
                        break
                    if len(group) >= GROUP_SIZE or time.monotonic() > deadline:
                        break
                results = self._finish(results)
            return [_unavailable(each) if _is_database_fault(each) else each for each in results]
        except Exception as error:
            return [_unavailable(error)] * len(group)


def outcome(work: Callable[[], object]) -> object:
    """A failure undoes this work alone. If SQLite undid more, the group's commit says so."""
    try:
        return work()
    except Exception as error:
        return error


def _is_database_fault(result: object) -> bool:
    return isinstance(result, _DATABASE_FAULTS) and not isinstance(result, _REPORT_FAULTS)


def _unavailable(error: object) -> RefusedError:
    """Never a 500, after enough of which a laptop postpones its report."""
    log.error("The database failed: %s", str(getattr(error, "orig", error)).partition("\n")[0])
    return RefusedError(
        "unavailable", "the collector's database is busy, full or down", retry_after=10
    )


def _answer(waiter: _Waiter, result: object) -> None:
    if not waiter.answer.done():
        waiter.answer.set_result(result)


def _address(request: Request) -> str:
    return request.client.host if request.client else ""
