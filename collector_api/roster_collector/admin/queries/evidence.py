"""The rows of evidence that an alert holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from roster_collector.admin.queries.selection import Condition, Row, Selection, equal
from roster_collector.rules.alert_kinds import State, rank
from roster_collector.rules.model import Detail
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import devices, evidence, installs
from roster_collector.values import Document, iso
from roster_inventory.codec import parse

_PLACE = ("user", "client", "name", "config_path")
_WITH_PLACE = (
    sa.select(evidence, devices.c.hostname, devices.c.person, *installs.c[_PLACE])
    .outerjoin(devices, devices.c.id == evidence.c.device_id)
    .outerjoin(installs, installs.c.id == evidence.c.install_id)
)


@dataclass(frozen=True, kw_only=True)
class EvidenceFilter:
    alert: int
    state: State | None = None


def select_evidence(tx: Transaction, wanted: EvidenceFilter) -> Selection:
    """Worst first, each row with its place."""
    query, bare = (each.where(*_where(wanted)) for each in (_WITH_PLACE, sa.select(evidence)))
    return Selection(tx, query.order_by(evidence.c.state, evidence.c.rank, evidence.c.id), bare)


def evidence_after(
    tx: Transaction, wanted: EvidenceFilter, last_id: int, limit: int
) -> Sequence[Row]:
    """The next rows by id. No index has that order, so only the ids are sorted."""
    ids = Selection(tx, sa.select(evidence.c.id).where(*_where(wanted))).after(last_id, limit)
    query = _WITH_PLACE.where(evidence.c.id.in_([row.id for row in ids]))
    return Selection(tx, query.order_by(evidence.c.id)).rows()


def evidence_document(row: Row) -> Document:
    detail = parse(Detail, row.detail or "{}")
    told = ("severity", "reason", "summary", "hostname", "person", *_PLACE)
    return {name: getattr(row, name) for name in told} | {
        "id": row.id,
        "state": State(row.state).name.lower(),
        "device": row.device_id or None,
        "digest": row.digest or None,
        "seen_at": iso(row.seen_at),
        "snoozed_until": iso(row.snoozed_until),
        "changes": [vars(item) for item in detail.changes],
        "gains": list(detail.gains),
    }


def devices_with_cause(alert: Mapping[str, Any]) -> sa.Select[Any]:
    """The devices that the alert's summary speaks of. Its other rows may be far milder."""
    rows = (
        evidence.c.alert_id == alert["id"],
        evidence.c.state == State[alert["state"].upper()],
        evidence.c.rank == rank(alert["severity"], alert["reason"]),
    )
    worst = sa.select(evidence.c.cause).where(*rows, evidence.c.summary == alert["summary"])
    alike = evidence.c.cause == worst.limit(1).correlate(None).scalar_subquery()
    return (
        sa.select(evidence.c.device_id).where(*rows, alike, evidence.c.device_id != "").distinct()
    )


def _where(wanted: EvidenceFilter) -> list[Condition]:
    return equal(evidence, alert_id=wanted.alert, state=wanted.state)
