"""What people are told: urgent alerts gathered into one notice, and the daily digest."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from roster_cli.output import counted
from roster_collector.admin.queries.evidence import devices_with_cause
from roster_collector.admin.queries.routine import IS_ROUTINE
from roster_collector.rules.alert_kinds import FIXES, State, rank
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import alerts, devices, events, evidence
from roster_collector.values import Document
from roster_inventory.records.fields import SEVERITIES, Severity

SHOWN_URGENT = 8
SHOWN_IN_DIGEST = 5
# Of one alert's devices. The API has them all.
MAX_DEVICES = 1000

Row = sa.Row[Any]


@dataclass(frozen=True)
class Notice:
    # urgent, digest or test
    type: str
    title: str
    # The worst few, each from `alert_document`.
    alerts: Sequence[Document] = ()
    note: str = ""
    # How many there were of each kind, shown or not.
    counts: dict[str, int] | None = None
    url: str | None = None


def at_least(severity: Severity) -> tuple[Severity, ...]:
    return SEVERITIES[SEVERITIES.index(severity) :]


def alert_document(tx: Transaction, event: Row, base_url: str) -> Document:
    """The alert as the event told of it, on the devices that have it now."""
    told = event.data | {"severity": event.severity, "server": event.server_id}
    return _document(tx, told, event.device_id, base_url)


def urgent(tx: Transaction, news: Sequence[Row], base_url: str) -> Notice:
    worst: dict[int, Row] = {}
    for event in sorted(news, key=lambda event: rank(event.severity, event.data["reason"])):
        worst.setdefault(event.data["id"], event)
    found = list(worst.values())
    more = len(found) - SHOWN_URGENT
    return Notice(
        "urgent",
        f"mcp-roster: {counted(len(found), 'urgent alert')}",
        [alert_document(tx, event, base_url) for event in found[:SHOWN_URGENT]],
        f"And {more:,} more." if more > 0 else "",
        Counter(event.data["kind"] for event in found),
        _link(base_url, "/alerts"),
    )


def digest(tx: Transaction, sink: Row, base_url: str) -> Notice | None:
    """The open alerts that are new, changed or back from a snooze since the sink's last digest."""
    moved = sa.select(events.c.data["id"].as_integer()).where(
        events.c.id > sink.digest_position, events.c.type.startswith("alert.")
    )
    wanted = (alerts.c.state == "open", alerts.c.severity.in_(at_least(sink.min_severity)))
    # Mild evidence that joins an open alert makes no event.
    changed = (*wanted, alerts.c.id.in_(moved) | (alerts.c.updated_at > sink.digested_at))
    counts = Counter(sorted(tx.execute(sa.select(alerts.c.kind).where(*changed)).scalars()))
    if not counts:
        return None
    worst = (
        sa.select(alerts).where(*changed, ~IS_ROUTINE).order_by(alerts.c.rank, alerts.c.held.desc())
    )
    shown = [
        row._asdict() | {"server": row.server_id or None}
        for row in tx.execute(worst.order_by(alerts.c.id).limit(SHOWN_IN_DIGEST))
    ]
    total = tx.execute(sa.select(sa.func.count()).where(*wanted)).scalar_one()
    others = Counter(
        sorted(tx.execute(sa.select(alerts.c.kind).where(*changed, ~IS_ROUTINE)).scalars())
    )
    routine = counts.total() - others.total()
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in others.most_common())
    told = [
        f"{counted(routine, 'routine release')}: nothing new found." * bool(routine),
        f"By kind: {kinds}." * bool(kinds),
        f"Open in all: {total:,}.",
    ]
    return Notice(
        "digest",
        f"mcp-roster daily digest: {counted(counts.total(), 'new or changed alert')}",
        [_document(tx, alert, None, base_url) for alert in shown],
        " ".join(filter(None, told)),
        counts,
        _link(base_url, "/alerts"),
    )


def _document(tx: Transaction, alert: Document, device_id: str | None, base_url: str) -> Document:
    rows = sa.select(evidence.c.device_id).where(
        evidence.c.alert_id == alert["id"], evidence.c.state == State[alert["state"].upper()]
    )
    held = tx.execute(rows.order_by(evidence.c.rank).limit(MAX_DEVICES)).scalars().all()
    found = tx.execute(devices_with_cause(alert).limit(MAX_DEVICES)).scalars()
    alike = list(dict.fromkeys(filter(None, [device_id, *found])))[:MAX_DEVICES]
    ids = list(dict.fromkeys(filter(None, [*alike, *held])))[:MAX_DEVICES]
    example = sa.select(devices.c.hostname, devices.c.person).where(devices.c.id.in_(alike[:1]))
    device = tx.execute(example).first()
    fields = ("id", "kind", "reason", "severity", "state", "server", "summary")
    return {name: alert[name] for name in fields} | {
        "devices": sorted(ids),
        "devices_with_cause": len(alike),
        "hostname": device and device.hostname,
        "person": device and device.person,
        "fix": FIXES[alert["kind"]],
        "url": _link(base_url, f"/alerts/{alert['id']}"),
    }


def _link(base_url: str, path: str) -> str | None:
    return base_url + path if base_url else None
