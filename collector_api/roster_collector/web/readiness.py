"""Whether this process should be sent requests. Asking costs the database nothing."""

import logging
import time

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.store import migrations
from roster_collector.store.database import Database

log = logging.getLogger(__name__)

PROBE_SECONDS = 1
# A probe that hangs is a failure too.
_GOOD_FOR_SECONDS = 15


class Readiness:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._fault: str | None = None
        self._probed_at = time.monotonic()

    def is_ready(self) -> bool:
        return self._fault is None and time.monotonic() - self._probed_at < _GOOD_FOR_SECONDS

    def probe(self) -> None:
        try:
            with self._database.read() as tx:
                current = migrations.is_current(tx.connection)
            fault = None if current else "the database is of an earlier release; restart `serve`."
        except (sa.exc.SQLAlchemyError, CommandError) as error:
            fault = str(getattr(error, "orig", error)).partition("\n")[0]
        if fault and not self._fault:
            log.error("Not ready.", extra={"cause": fault})
        elif self._fault and not fault:
            log.info("Ready again.")
        self._fault, self._probed_at = fault, time.monotonic()
