"""Acknowledging and snoozing. Both cover only the evidence that the alert held then."""

from typing import Any

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.fleet.alerts.reconciler import Reconciler, Row
from roster_collector.rules.alert_kinds import State
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import evidence
from roster_collector.values import checked_reason, seconds_in


def acknowledge(
    tx: Transaction, actor: str, alert: Row, reason: str = "", *, seen: int | None = None
) -> None:
    """Close the events that it holds. Its conditions leave the open list until they end."""
    reconciler, held = Reconciler(tx), _held(alert, seen)
    rows = reconciler.mark(alert, State.RESOLVED, held, evidence.c.sticky)
    rows += reconciler.mark(alert, State.ACKNOWLEDGED, held)
    _log(tx, actor, "acknowledge", alert, reason, rows=rows)
    reconciler.flush()


def snooze(
    tx: Transaction,
    actor: str,
    alert: Row,
    days: float,
    reason: str = "",
    *,
    seen: int | None = None,
) -> int:
    """Return when it wakes."""
    reconciler, until = Reconciler(tx), tx.now + seconds_in(days)
    rows = reconciler.mark(alert, State.SNOOZED, _held(alert, seen), until=until)
    _log(tx, actor, "snooze", alert, reason, rows=rows, until=until)
    reconciler.flush()
    return until


def reopen(tx: Transaction, actor: str, alert: Row) -> None:
    """Undo a snooze, or the acknowledgement of a condition."""
    reconciler = Reconciler(tx)
    _log(
        tx, actor, "reopen", alert, "", rows=reconciler.mark(alert, State.OPEN, _held(alert, None))
    )
    reconciler.flush()


def _held(alert: Row, seen: int | None) -> sa.ColumnElement[bool]:
    if alert.resolved_at is not None:
        raise CommandError(f"alert {alert.id} is already resolved; `alerts` lists the open ones.")
    return sa.true() if seen is None else evidence.c.id <= seen


def _log(tx: Transaction, actor: str, action: str, alert: Row, reason: str, **detail: Any) -> None:
    log_decision(
        tx,
        actor,
        action,
        checked_reason(reason, required=False),
        server_id=alert.server_id or None,
        alert_id=alert.id,
        kind=alert.kind,
        **detail,
    )
