"""Put right what a clock that ran ahead has left behind."""

import sqlalchemy as sa

from roster_collector.fleet.inventory.devices import SILENT_AFTER, settle_device, update_device
from roster_collector.fleet.inventory.reassess import reassess_server
from roster_collector.fleet.inventory.servers import load_servers, save_review
from roster_collector.store.database import Transaction
from roster_collector.store.tables.access import (
    api_tokens,
    password_guesses,
    sessions,
    sign_in_links,
)
from roster_collector.store.tables.calls import calls
from roster_collector.store.tables.core import (
    alerts,
    devices,
    events,
    evidence,
    reports,
    servers,
    sightings,
    tokens,
)
from roster_collector.store.tables.owners import (
    asks,
    mail_server,
    notices,
    personal_links,
    recipients,
)
from roster_collector.store.tables.registries import registry_rounds
from roster_collector.store.tables.servers import probes, surveys
from roster_collector.store.tables.settings import advisory_feed, retention
from roster_collector.store.tables.sinks import messages, sinks

_HOUR, _DAY = 3600, 86_400
# Each time that work waits for, and how far off it can honestly be.
_WAITS: tuple[tuple[sa.Column[int], int | sa.Column[int]], ...] = (
    (retention.c.due_at, _DAY),
    (advisory_feed.c.due_at, _DAY),
    (probes.c.due_at, probes.c.every_seconds),
    (registry_rounds.c.due_at, _DAY),
    (registry_rounds.c.busy_until, _HOUR),
    (registry_rounds.c.caught_up_at, 0),
    (sinks.c.retry_at, _DAY),
    (sinks.c.leased_until, _HOUR),
    (sinks.c.digested_at, 0),
    (messages.c.retry_at, _HOUR),
    (surveys.c.at, 0),
    (mail_server.c.asked_at, 0),
    (mail_server.c.leased_until, _HOUR),
    (mail_server.c.retry_at, _DAY),
    (recipients.c.retry_at, _DAY),
    (recipients.c.routine_at, _DAY),
    (asks.c.due_at, 2 * _DAY),
)
_LINKS = ((sign_in_links.c.expires_at, _DAY), (personal_links.c.expires_at, 15 * _DAY))
# Times of what has happened, from which an age is reckoned.
_STAMPS = (
    *devices.c["last_seen", "observed_at", "conflict_at"],
    *sightings.c["started_at", "ended_at"],
    *calls.c["at", "received_at"],
    reports.c.received_at,
    events.c.at,
    *notices.c["created_at", "sent_at"],
    evidence.c.seen_at,
    alerts.c.resolved_at,
    messages.c.aside_at,
    password_guesses.c.at,
    sessions.c.started_at,
    *asks.c["asked_at", "answered_at", "handed_over_at"],
)


def reschedule(tx: Transaction) -> None:
    """Work that is due further off than it can have been put is due now."""
    for column, longest in _WAITS:
        _bring_back(tx, column, column - longest > tx.now + _HOUR)


def undo_jump(tx: Transaction) -> None:
    reschedule(tx)
    for column in _STAMPS:
        _bring_back(tx, column, column > tx.now)
    # What lets someone in must not outlive its term by the length of the jump.
    for column, longest in _LINKS:
        _bring_back(tx, column, column > tx.now + longest)
    for table in (api_tokens, tokens):
        ends = table.c.expires_at - table.c.created_at + tx.now
        ahead = table.update().where(table.c.created_at > tx.now)
        tx.execute(ahead.values(created_at=tx.now, expires_at=ends))
    heard = (devices.c.status == "silent") & (devices.c.last_seen > tx.now - SILENT_AFTER)
    for device_id in tx.execute(sa.select(devices.c.id).where(heard)).scalars().all():
        update_device(tx, device_id, status="active")
        settle_device(tx, device_id, "device-silent", ())
    warned = sa.select(alerts.c.server_id).where(alerts.c.kind == "approval-expired")
    early = sa.select(servers.c.id).where(
        servers.c.expires_at > tx.now, (servers.c.status == "expired") | servers.c.id.in_(warned)
    )
    for server in load_servers(tx, tx.execute(early).scalars().all()).values():
        save_review(tx, server)
        reassess_server(tx, server)


def _bring_back(tx: Transaction, column: sa.Column[int], where: sa.ColumnElement[bool]) -> None:
    tx.execute(column.table.update().where(where).values({column.name: tx.now}))
