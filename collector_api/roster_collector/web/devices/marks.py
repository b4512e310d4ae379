"""Answer every laptop's poll from memory. No poll queues, or costs the database anything."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from roster_collector.store.database import UNAVAILABLE
from roster_collector.web.devices.room import connection_room, is_crowded
from roster_inventory.records.policy import MARK_ROUTE

FRESH_SECONDS = 1
# How long a laptop stays away if its connection cannot be kept. A TLS handshake costs over ten
# polls, and a fleet's worth of them every minute would starve the reports.
CROWDED_SECONDS = 900
_HEADERS = {"Cache-Control": f"max-age={FRESH_SECONDS}"}

log = logging.getLogger(__name__)


def mark_route(read: Callable[[], str]) -> Route:
    return Route(MARK_ROUTE, _Cached(read).answer, methods=["GET"])


class _Cached:
    def __init__(self, read: Callable[[], str]) -> None:
        self._read, self._due = read, 0.0
        self._mark = read()
        self._is_reading = False
        self._room, self._warn_from = connection_room(), 0.0

    async def answer(self, request: Request) -> Response:
        # One caller waits for the database. The rest get the last mark meanwhile.
        if time.monotonic() >= self._due and not self._is_reading:
            self._is_reading = True
            try:
                # The readiness check tells of a database that is down. An error here would only
                # make the fleet ask more often.
                with suppress(*UNAVAILABLE):
                    self._mark = await asyncio.to_thread(self._read)
            finally:
                self._is_reading, self._due = False, time.monotonic() + FRESH_SECONDS
        headers = _HEADERS | self._parting(request) if is_crowded(self._room) else _HEADERS
        return Response(self._mark, 200, headers, "text/plain")

    def _parting(self, request: Request) -> dict[str, str]:
        if request.scope["scheme"] != "https" or not self._room:
            return {"Connection": "close"}
        if time.monotonic() >= self._warn_from:
            self._warn_from = time.monotonic() + CROWDED_SECONDS
            log.warning(
                "There is room for %d laptops' connections, and the rest hear of a block late. "
                "Add memory, open files or replicas, or end TLS at a proxy.",
                self._room,
            )
        return {"Connection": "close", "Retry-After": str(CROWDED_SECONDS)}
