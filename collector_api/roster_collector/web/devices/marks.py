"""Answer every laptop's poll from memory. No poll queues, or costs the database anything."""

import asyncio
import time
from collections.abc import Callable

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from roster_inventory.records.policy import MARK_ROUTE

FRESH_SECONDS = 1
# A fleet's open connections would use up the process's memory and descriptors.
_HEADERS = {"Cache-Control": f"max-age={FRESH_SECONDS}", "Connection": "close"}


def mark_route(read: Callable[[], str]) -> Route:
    return Route(MARK_ROUTE, _Cached(read).answer, methods=["GET"])


class _Cached:
    def __init__(self, read: Callable[[], str]) -> None:
        self._read, self._due = read, 0.0
        self._mark: str | None = None
        self._is_reading = False

    async def answer(self, _: Request) -> Response:
        # One caller waits for the database. The rest get the last mark meanwhile.
        if time.monotonic() >= self._due and not self._is_reading:
            self._is_reading = True
            try:
                self._mark = await asyncio.to_thread(self._read)
            except Exception:
                # The readiness check tells of a database that is down.
                self._mark = None
            finally:
                self._is_reading, self._due = False, time.monotonic() + FRESH_SECONDS
        return Response(self._mark, 503 if self._mark is None else 200, _HEADERS, "text/plain")
