"""What intake does for the background assessment."""

from collections.abc import Iterable

from roster_collector.fleet.alerts.reconciler import Row
from roster_collector.rules.model import Evidence
from roster_collector.store.database import Transaction
from roster_collector.store.tables.risk import unassessed

# Of the evidence that the assessment gives, and that it alone takes back.
REASONS = ("across-servers", "look-alike", "team-rule")
# Of tools that a report could not afford to judge, and that the assessment will.
UNJUDGED = "unjudged"


def mark_due(tx: Transaction, *device_ids: str) -> None:
    tx.insert_missing(unassessed, [{"device_id": device_id} for device_id in device_ids])


def with_carried(found: Iterable[Evidence], held: Iterable[Row]) -> list[Evidence]:
    """Add the evidence that stands until the install's device is assessed again."""
    wanted = list(found)
    # Tools that were not judged this time have not become harmless.
    is_deferred = any(item.reason == UNJUDGED for item in wanted)
    for row in held:
        if row.reason in REASONS or (is_deferred and row.kind == "tool-risk"):
            fields = ("kind", "reason", "severity", "summary", "cause")
            wanted.append(Evidence(**{name: getattr(row, name) for name in fields}))
    return wanted
