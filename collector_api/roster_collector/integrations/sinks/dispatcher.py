"""Keep every sink up to date: each on a thread of its own, and on one replica at a time."""

import logging
import secrets
import threading
import time
from typing import Any

import sqlalchemy as sa

from roster_collector.integrations.sinks.compose import catch_up, first_urgent, is_behind
from roster_collector.integrations.sinks.retries import next_message, retry_now, settle
from roster_collector.integrations.sinks.sending import send
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.sinks import sinks

log = logging.getLogger(__name__)

TICK_SECONDS = 0.2
# Renewed while a message is on its way, so a replica that dies holds nothing for long.
LEASE_SECONDS = 5
# Slack takes one message a second. What happens meanwhile is gathered into the next.
CHAT_PAUSE_SECONDS = 1.0

Row = sa.Row[Any]


class Dispatcher:
    def __init__(self, database: Database, base_url: str, pause: float = CHAT_PAUSE_SECONDS):
        self._database, self._base_url, self._pause = database, base_url, pause
        self._name = secrets.token_hex(8)
        self._threads: dict[str, threading.Thread] = {}
        self._started = False
        # For each sink, the event id below which nothing urgent waits.
        self._calm_below: dict[str, int] = {}

    def tick(self) -> None:
        """Start on what is due, without waiting for it. The first call ends every backoff."""
        if not self._started:
            with self._database.write() as tx:
                retry_now(tx)
            self._started = True
        self._renew_leases()
        self._start_due()

    def deliver_due(self) -> None:
        self._start_due()
        for thread in self._threads.values():
            while thread.is_alive():
                thread.join(1)
                self._renew_leases()

    def _start_due(self) -> None:
        self._threads = {key: item for key, item in self._threads.items() if item.is_alive()}
        with self._database.read() as tx:
            free = sa.select(sinks).where(_ready(tx.now), sinks.c.leased_until <= tx.now)
            idle = [sink for sink in tx.execute(free).all() if sink.id not in self._threads]
            due = [sink.id for sink in idle if _has_work(tx, sink)]
        for sink_id in due:
            self._threads[sink_id] = threading.Thread(target=self._run, args=[sink_id], daemon=True)
            self._threads[sink_id].start()

    def _renew_leases(self) -> None:
        busy = [key for key, thread in self._threads.items() if thread.is_alive()]
        if not busy:
            return
        mine = (sinks.c.id.in_(busy), sinks.c.leased_to == self._name)
        with self._database.read() as tx:
            aging = sa.select(sinks.c.id).where(*mine, sinks.c.leased_until < _lease(tx) - 1)
            if not tx.execute(aging).first():
                return
        with self._database.ingest() as tx:
            tx.execute(sinks.update().where(*mine).values(leased_until=_lease(tx)))

    def _run(self, sink_id: str) -> None:
        this = sinks.update().where(sinks.c.id == sink_id)
        try:
            with self._database.ingest() as tx:
                free = this.where(sinks.c.leased_until <= tx.now)
                tx.execute(free.values(leased_to=self._name, leased_until=_lease(tx)))
            while self._step(sink_id):
                pass
            with self._database.ingest() as tx:
                mine = this.where(sinks.c.leased_to == self._name)
                tx.execute(mine.values(leased_to=None, leased_until=0))
        except Exception:
            # The lease is left to run out, which spaces the tries.
            log.exception("Sending to sink %s failed; it will be tried again.", sink_id)

    def _step(self, sink_id: str) -> bool:
        """Compose or send once. Returns whether there may be more to do."""
        with self._database.read() as tx:
            if (sink := self._held(tx, sink_id)) is None:
                return False
            message = next_message(tx, sink_id, aside=False)
            start = self._calm_below.get(sink_id, 0)
            self._calm_below[sink_id], urgent = first_urgent(tx, sink, start)
            behind = urgent or (message is None and is_behind(tx, sink))
            message = message or next_message(tx, sink_id, aside=True)
        if behind:
            with self._database.write() as tx:
                if sink := self._held(tx, sink_id):
                    catch_up(tx, sink, self._base_url)
            return True
        if message is None:
            return False
        failure = send(sink, str(message.id), message.body)
        with self._database.ingest() as tx:
            settle(tx, sink, message, failure)
        if failure:
            log.warning("Sink %s (%s): %s.", sink.id, sink.kind, failure.reason)
        elif sink.digest_hour is not None:
            time.sleep(self._pause)
        return True

    def _held(self, tx: Transaction, sink_id: str) -> Row | None:
        mine = (sinks.c.id == sink_id, sinks.c.leased_to == self._name)
        return tx.execute(sa.select(sinks).where(*mine, _ready(tx.now))).first()


def deliver_due(database: Database, base_url: str = "") -> None:
    """Send all that is due by the database's clock, and return when that is done."""
    Dispatcher(database, base_url, pause=0).deliver_due()


def _ready(now: int) -> sa.ColumnElement[bool]:
    return ~sinks.c.disabled & (sinks.c.retry_at <= now)


def _lease(tx: Transaction) -> int:
    return tx.now + LEASE_SECONDS


def _has_work(tx: Transaction, sink: Row) -> bool:
    return is_behind(tx, sink) or any(next_message(tx, sink.id, aside=a) for a in (False, True))
