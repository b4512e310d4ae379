"""What happens because time passed. Safe to run at any moment, from any replica."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from roster_collector.fleet.alerts.decision_log import COLLECTOR, log_decision
from roster_collector.fleet.alerts.reconciler import Reconciler
from roster_collector.fleet.inventory.devices import (
    COUNTING,
    SILENT_AFTER,
    settle_device,
    stop_counting,
    update_device,
)
from roster_collector.fleet.inventory.reassess import reassess_server
from roster_collector.fleet.inventory.servers import load_servers, save_review
from roster_collector.fleet.jobs.clock import Clock, read_clock, watch_clock
from roster_collector.fleet.jobs.grants import update_checklist
from roster_collector.rules.alert_kinds import State
from roster_collector.rules.devices import silent
from roster_collector.rules.model import Evidence
from roster_collector.rules.sequence import CLONE_WINDOW_SECONDS
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.access import api_tokens
from roster_collector.store.tables.core import alerts, devices, evidence, servers, tokens

DAY = 86_400
LAPSED_AFTER = 30 * DAY
TOKEN_WARNING = 14 * DAY

Row = sa.Row[Any]
Due = sa.Select[Any]


def run_timers(database: Database) -> None:
    clock = watch_clock(database)
    with database.write() as tx:
        settle_device(tx, "", "clock-jump", [_leap(clock)] if clock.has_leapt else [])
    if clock.has_leapt:
        return
    for due, act in _TIMERS:
        # Looking needs no lock. Each item then gets a short transaction, so ingest keeps flowing.
        with database.read() as tx:
            ids = tx.execute(due(clock)).scalars().all()
        for item in ids:
            with database.write() as tx:
                query = due(read_clock(tx))
                if row := tx.execute(query.where(query.selected_columns.id == item)).first():
                    act(tx, row)
    with database.write() as tx:
        warn_of_tokens(tx)
    update_checklist(database)


def _leap(clock: Clock) -> Evidence:
    return Evidence(
        kind="clock-jump",
        reason="leap",
        severity="high",
        summary=f"The collector's clock jumped {clock.doubted // DAY:,} days ahead. For now no "
        "approval expires, no silent laptop is noticed and nothing is pruned.",
        cause=str(clock.jumps[-1][0]),
    )


def warn_of_tokens(tx: Transaction) -> None:
    """Warn of each token in use that nears its end, unless a later one has its label.

    The warning for the last of all tokens stays past its end, until there is another. Also
    warn of each API token that waits for a new holder.
    """
    live = sa.select(tokens).where(tokens.c.revoked_at.is_(None))
    rows = tx.execute(live.order_by(tokens.c.expires_at, tokens.c.id)).all()
    wanted = [
        _expiring(token)
        for token in {token.label: token for token in rows}.values()
        if _nears_its_end(token, tx.now)
        and (token is rows[-1] or (token.uses and token.expires_at > tx.now))
    ]
    settle_device(tx, "", "token-expiring", wanted)
    waiting = sa.select(api_tokens).where(
        api_tokens.c.stopped_at.is_not(None),
        api_tokens.c.revoked_at.is_(None),
        api_tokens.c.expires_at > tx.now,
    )
    settle_device(tx, "", "token-stopped", list(map(_stopped, tx.execute(waiting).all())))


def _stopped(token: Row) -> Evidence:
    summary = f"An API token with the {token.role} role stopped when {token.holder} lost access."
    if token.role == "scim":
        summary += " Your directory cannot report leavers with it."
    return Evidence(
        kind="token-stopped",
        reason="holder-gone",
        severity="high" if token.role == "scim" else "low",
        summary=summary,
        cause=token.sha256[:16],
    )


def _nears_its_end(token: Row, now: int) -> bool:
    life: int = token.expires_at - token.created_at
    # A token made for one afternoon is meant to expire.
    return life > DAY and token.expires_at - min(TOKEN_WARNING, life // 4) <= now


def _expiring(token: Row) -> Evidence:
    day = datetime.fromtimestamp(token.expires_at, UTC).date()
    name = f"{token.id} ({token.label})" if token.label else token.id
    return Evidence(
        kind="token-expiring",
        reason="expiry",
        severity="medium",
        summary=f"Enrolment token {name} ends on {day}; no laptop can enrol with it after that.",
        cause=token.id,
    )


def _expired(clock: Clock) -> Due:
    approved = servers.c.status.in_(("approved", "changed", "baseline"))
    return sa.select(servers.c.id).where(approved, servers.c.expires_at <= clock.now)


def _expire(tx: Transaction, row: Row) -> None:
    server = load_servers(tx, [row.id])[row.id]
    save_review(tx, server)
    reassess_server(tx, server)
    log_decision(tx, COLLECTOR, "expire", "The approval ran out.", server_id=row.id)


def _overslept(clock: Clock) -> Due:
    due = sa.select(evidence.c.alert_id).where(evidence.c.snoozed_until <= clock.now)
    return sa.select(alerts).where(alerts.c.id.in_(due))


def _wake(tx: Transaction, alert: Row) -> None:
    reconciler = Reconciler(tx)
    reconciler.mark(alert, State.OPEN, evidence.c.snoozed_until <= tx.now)
    reconciler.flush()


def _long_gone(clock: Clock) -> Due:
    """A lapse cannot be undone, so only time that was seen to pass counts."""
    counting = sa.select(devices).where(devices.c.status.in_(COUNTING))
    return counting.where(devices.c.last_seen <= clock.ago(LAPSED_AFTER))


def _unheard(clock: Clock) -> Due:
    active = sa.select(devices).where(devices.c.status == "active")
    return active.where(devices.c.last_seen <= clock.now - SILENT_AFTER)


def _mark_silent(tx: Transaction, device: Row) -> None:
    update_device(tx, device.id, status="silent")
    settle_device(tx, device.id, "device-silent", [silent(device.hostname, device.last_seen)])


def _peaceful(clock: Clock) -> Due:
    return sa.select(devices.c.id).where(devices.c.conflict_at <= clock.ago(CLONE_WINDOW_SECONDS))


def _clear_conflicts(tx: Transaction, device: Row) -> None:
    update_device(tx, device.id, conflict_at=None)
    settle_device(tx, device.id, "device-cloned", ())


_TIMERS: tuple[tuple[Callable[[Clock], Due], Callable[[Transaction, Row], None]], ...] = (
    (_expired, _expire),
    (_overslept, _wake),
    (_long_gone, lambda tx, device: stop_counting(tx, device, "lapsed")),
    (_unheard, _mark_silent),
    (_peaceful, _clear_conflicts),
)
