"""The outbox: what happened, written in the transaction in which it happened.

| type | data |
|---|---|
| `alert.opened`, `alert.escalated`, `alert.updated`, `alert.resolved` | the alert |
| `inventory.changed` | `hostname`, `person` and `changes`, a row per install |
| `device.enrolled`, `device.rotated` | `hostname` |
| `calls.logged` | `hostname` and `calls`, a row per call; only while there is a SIEM sink |
| `decision` | the decision, as logged |

Only `alert.opened` and `alert.escalated` are news to a person, and at once if high or critical.
On PostgreSQL, ids may commit out of order: a reader's newest safe id is one that it saw while
holding `Database.write`.
"""

from typing import Any

import sqlalchemy as sa

from roster_collector.store.database import Transaction
from roster_collector.store.prepared import Prepared
from roster_collector.store.tables.core import events
from roster_collector.store.tables.sinks import sinks
from roster_inventory.records.fields import Severity

_INSERT = Prepared(events.insert())


def event(
    kind: str,
    data: dict[str, Any],
    *,
    severity: Severity = "info",
    server_id: str | None = None,
    device_id: str | None = None,
) -> dict[str, Any]:
    return {
        "type": kind,
        "data": data,
        "severity": severity,
        "server_id": server_id or None,
        "device_id": device_id or None,
    }


def publish(tx: Transaction, *rows: dict[str, Any]) -> None:
    tx.execute_many(_INSERT, [row | {"at": tx.now} for row in rows])


def oldest_needed_event(tx: Transaction) -> int | None:
    """No sink needs an event with a lower id. None if no sink needs any."""
    done = sa.case((sinks.c.digest_hour.is_(None), sinks.c.position), else_=sinks.c.digest_position)
    return tx.execute(sa.select(sa.func.min(done) + 1).where(~sinks.c.disabled)).scalar()
