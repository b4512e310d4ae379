"""The retention settings, and whose turn it is to prune."""

from collections.abc import Mapping
from typing import NamedTuple

from roster_cli.errors import CommandError
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.store import settings
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.settings import retention

DAY = 86_400
MAX_DAYS = 36_500
# A collector that has just started has the fleet's backlog to take first.
_FIRST_WAIT = 3600
# A turn that is further off was set by a clock that ran ahead.
_LONGEST_WAIT = DAY + 3600


class Period(NamedTuple):
    # None is for ever.
    days: int | None
    covers: str


PERIODS = {
    "reports": Period(90, "signed reports, but each device's newest"),
    "events": Period(30, "events that every sink has had"),
    "calls": Period(90, "tool calls that wrappers logged"),
    "evidence": Period(365, "evidence that is resolved"),
    "history": Period(None, "spans of history that have ended, and removed installs"),
}


def kept_days(tx: Transaction) -> dict[str, int | None]:
    chosen = _chosen(tx)
    return {name: chosen.get(name, period.days) for name, period in PERIODS.items()}


def set_days(tx: Transaction, actor: str, days: Mapping[str, int | None]) -> None:
    if not all(count is None or 1 <= count <= MAX_DAYS for count in days.values()):
        raise CommandError(f"give a number of days from 1 to {MAX_DAYS:,}, or `forever`.")
    _make_row(tx)
    settings.change(tx, retention, days=_chosen(tx) | dict(days))
    log_decision(tx, actor, "retention", days=dict(days))


def take_turn(database: Database) -> bool:
    """True once a day, on one replica."""
    with database.read() as tx:
        if (row := settings.load(tx, retention)) and tx.now < row.due_at <= tx.now + _LONGEST_WAIT:
            return False
    with database.write() as tx:
        _make_row(tx)
        due = ~retention.c.due_at.between(tx.now + 1, tx.now + _LONGEST_WAIT)
        return settings.change(tx, retention, due, due_at=tx.now + DAY)


def _chosen(tx: Transaction) -> dict[str, int | None]:
    row = settings.load(tx, retention)
    return row.days if row else {}


def _make_row(tx: Transaction) -> None:
    tx.insert_missing(retention, [{"id": "fleet", "days": {}, "due_at": tx.now + _FIRST_WAIT}])
