"""The background work: turn events and the passing of time into mail, and send it."""

import sqlalchemy as sa

from roster_collector.admin.owners.addressing import DAY
from roster_collector.admin.owners.answers import tell_how_to_remove
from roster_collector.admin.owners.asking import ask_users, hand_over
from roster_collector.admin.owners.notices import NEWS, tell_of_due_reviews, tell_owner
from roster_collector.admin.owners.requests import answered_elsewhere, settle_requests
from roster_collector.fleet.alerts.decision_log import COLLECTOR
from roster_collector.integrations.mail.outbox import deliver_due
from roster_collector.store import settings
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.core import events
from roster_collector.store.tables.owners import (
    console_address,
    mail_server,
    notices,
    personal_links,
)

TICK_SECONDS = 3
_CALENDAR_SECONDS = 600
_BATCH = 500
# Longer than anything stays true that a notice tells of.
_KEPT = 60 * DAY


class MailJob:
    def __init__(self, database: Database, console_url: str) -> None:
        self._database, self._url = database, console_url
        self._next_calendar = 0
        self._has_started = False

    def tick(self) -> None:
        with self._database.read() as tx:
            now, server = tx.now, settings.load(tx, mail_server)
            served = settings.load(tx, console_address)
            has_answers = bool(answered_elsewhere(tx))
            has_news = bool(server and tx.execute(_after(server.position).limit(1)).first())
        if not self._has_started and (not served or served.url != self._url):
            with self._database.write() as tx:
                settings.save(tx, console_address, url=self._url)
        self._has_started = True
        if has_answers:
            with self._database.write() as tx:
                settle_requests(tx)
        if not server:
            return
        while has_news:
            with self._database.write() as tx:
                has_news = _read_events(tx)
        every = server.ask_every_days
        if now >= self._next_calendar or (every and server.asked_at + every * DAY <= now):
            with self._database.write() as tx:
                _follow_the_calendar(tx)
            self._next_calendar = now + _CALENDAR_SECONDS
        deliver_due(self._database)


def _after(position: int) -> sa.Select[int]:
    return sa.select(events.c.id).where(NEWS, events.c.id > position).order_by(events.c.id)


def _read_events(tx: Transaction) -> bool:
    """Whether there may be more. Under the write lock, no earlier event is still to commit."""
    if not (server := settings.load(tx, mail_server)):
        return False
    rows = tx.execute(_after(server.position).with_only_columns(events).limit(_BATCH)).all()
    for event in rows:
        if event.data.get("action") == "left":
            ask_users(tx, COLLECTOR, former_owner=event.data["detail"]["person"])
        elif event.server_id:
            tell_owner(tx, event)
    if rows:
        settings.change(tx, mail_server, position=rows[-1].id)
    return len(rows) == _BATCH


def _follow_the_calendar(tx: Transaction) -> None:
    if not (server := settings.load(tx, mail_server)):
        return
    if server.ask_every_days and server.asked_at + server.ask_every_days * DAY <= tx.now:
        ask_users(tx, COLLECTOR)
    hand_over(tx)
    tell_how_to_remove(tx)
    tell_of_due_reviews(tx)
    # So that each tick looks at few events, however long it is since one was news.
    if not tx.execute(_after(server.position).limit(1)).first():
        newest = tx.execute(sa.select(sa.func.max(events.c.id))).scalar()
        settings.change(tx, mail_server, position=newest or server.position)
    tx.execute(notices.delete().where(notices.c.created_at < tx.now - _KEPT))
    tx.execute(personal_links.delete().where(personal_links.c.expires_at <= tx.now))
