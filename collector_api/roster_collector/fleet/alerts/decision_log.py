"""The append-only record of who decided what, and when."""

from typing import Any

from roster_collector.fleet.alerts.events import event, publish
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import decisions

# The actor when the collector carries out what someone decided earlier, such as an expiry.
COLLECTOR = "collector"


def log_decision(
    tx: Transaction,
    actor: str,
    action: str,
    reason: str = "",
    *,
    server_id: str | None = None,
    device_id: str | None = None,
    alert_id: int | None = None,
    **detail: Any,
) -> None:
    row = {
        "actor": actor,
        "action": action,
        "reason": reason,
        "alert_id": alert_id,
        "detail": detail,
    }
    tx.execute(
        decisions.insert(), row | {"at": tx.now, "server_id": server_id, "device_id": device_id}
    )
    publish(tx, event("decision", row, server_id=server_id, device_id=device_id))
