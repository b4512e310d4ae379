"""Alerts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from roster_collector.admin.queries.devices import devices_named
from roster_collector.admin.queries.evidence import (
    EvidenceFilter,
    devices_with_cause,
    evidence_document,
    select_evidence,
)
from roster_collector.admin.queries.search import containing, matching, shown_as
from roster_collector.admin.queries.selection import Condition, Row, Selection, equal, whether
from roster_collector.rules.alert_kinds import FIXES, URGENT, State
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import alerts, builds, evidence, installs, leavers, servers
from roster_collector.values import Document, iso
from roster_inventory.records.fields import SEVERITIES, Severity

SHOWN_EVIDENCE = 10

_TOLD = (*alerts.c["summary", "kind", "reason", "severity"], *servers.c["label", "owner"])
# Nearly every server raises these, so they follow the rest of their severity. A secret leads it.
_CHORES = ("new", "unpinned", "ownerless", "approval-expired")
TIERS = 3
# Lower is worse.
GRAVITY = alerts.c.rank // 10 * TIERS + sa.case(
    (alerts.c.kind == "inline-secret", 0), (alerts.c.kind.in_(_CHORES), 2), else_=1
)

ALERT_ORDERS: dict[str, tuple[sa.ColumnElement[Any], ...]] = {
    "worst": (alerts.c.rank,),
    "worst-latest": (GRAVITY, alerts.c.rank, alerts.c.updated_at.desc()),
    "last-resolved": (alerts.c.resolved_at.desc(),),
}
# One grave row often heads hundreds of routine ones. The index alone answers this.
_AS_GRAVE = sa.select(sa.func.count()).where(
    evidence.c.alert_id == alerts.c.id,
    evidence.c.state == State.OPEN,
    evidence.c.rank == alerts.c.rank,
)
_IS_URGENT = (alerts.c.state == "open") & alerts.c.severity.in_(URGENT)


@dataclass(frozen=True, kw_only=True)
class AlertFilter:
    # By what its row shows, or by a hostname, address or version in its evidence.
    search: str = ""
    state: str | None = None
    resolved: bool | None = None
    urgent: bool | None = None
    kind: str | None = None
    min_severity: Severity | None = None
    server: str | None = None
    # Only those with open evidence on this device.
    device: str | None = None


def select_alerts(
    tx: Transaction, wanted: AlertFilter, order: str = "worst", *, detailed: bool = False
) -> Selection:
    """`detailed` adds the server's label and owner, and how many rows are as grave as the alert."""
    least = wanted.min_severity
    severities = SEVERITIES[SEVERITIES.index(least) :] if least else None
    query = sa.select(alerts).where(
        *equal(
            alerts,
            state=wanted.state,
            kind=wanted.kind,
            severity=severities,
            server_id=wanted.server,
        ),
        whether(wanted.resolved, alerts.c.resolved_at.is_not(None)),
        whether(wanted.urgent, _IS_URGENT),
    )
    if wanted.device:
        query = query.where(alerts.c.id.in_(_open_on(wanted.device)))
    if detailed or wanted.search:
        query = query.outerjoin(servers, servers.c.id == alerts.c.server_id).where(
            matching(wanted.search, *_TOLD, also=_concerns)
        )
    if detailed:
        query = query.outerjoin(leavers, leavers.c.email == servers.c.owner).add_columns(
            servers.c.label,
            servers.c.owner,
            leavers.c.left_at.label("owner_left"),
            sa.case((_IS_URGENT, _AS_GRAVE.scalar_subquery())).label("as_grave"),
        )
    return Selection(tx, query.order_by(*ALERT_ORDERS[order], alerts.c.id))


def open_alerts_of(tx: Transaction, rows: Iterable[Row]) -> dict[str, list[Row]]:
    """The open alerts of these servers, worst first."""
    query = sa.select(alerts).where(alerts.c.server_id.in_([row.id for row in rows]))
    found, order = defaultdict(list), (GRAVITY, alerts.c.rank, alerts.c.kind)
    for alert in tx.execute(query.where(alerts.c.resolved_at.is_(None)).order_by(*order)):
        if alert.state == "open":
            found[alert.server_id].append(alert)
    return found


def alert_summary(row: Row) -> Document:
    return {name: getattr(row, name) for name in ("id", "kind", "reason", "severity", "state")} | {
        "server": row.server_id or None,
        "summary": row.summary,
        "fix": FIXES[row.kind],
        "opened_at": iso(row.opened_at),
        "resolved_at": iso(row.resolved_at),
    }


def alert_documents(
    tx: Transaction, rows: Iterable[Row], *, device_ids: bool = True
) -> Iterator[Document]:
    """`device_ids` lists every device, which takes time in step with the fleet."""
    for row in rows:
        # An open alert speaks of its open rows, not of those that were put aside.
        state = State[row.state.upper()]
        where = (
            sa.select(evidence.c.device_id)
            .where(evidence.c.alert_id == row.id, evidence.c.state == state)
            .where(evidence.c.device_id != "")
            .distinct()
        )
        ids = sorted(tx.execute(where).scalars()) if device_ids else []
        total = len(ids) if device_ids else _count(tx, where)
        alike = _count(tx, devices_with_cause(row._asdict())) if total > 1 else total
        worst = select_evidence(tx, EvidenceFilter(alert=row.id, state=state)).rows(SHOWN_EVIDENCE)
        yield alert_summary(row) | {
            **({"devices": ids} if device_ids else {}),
            "device_count": total,
            "devices_with_cause": alike,
            "evidence": [evidence_document(item) for item in worst],
        }


def _concerns(word: str) -> Condition:
    versioned = sa.select(builds.c.id).where(containing(word, builds.c.version))
    its = sa.select(installs.c.id).where(installs.c.build_id.in_(versioned))
    held = sa.select(evidence.c.alert_id).where(
        evidence.c.device_id.in_(devices_named(word)) | evidence.c.install_id.in_(its)
    )
    unowned = (alerts.c.server_id != "") & servers.c.owner.is_(None)
    return shown_as(word, {"No owner": unowned}) | alerts.c.id.in_(held)


def _open_on(device_id: str) -> sa.Select[Any]:
    its = sa.select(installs.c.id).where(installs.c.device_id == device_id)
    return sa.select(evidence.c.alert_id).where(
        # Evidence about the device itself has install 0.
        evidence.c.install_id.in_(sa.union_all(its, sa.select(sa.literal(0)))),
        evidence.c.device_id == device_id,
        evidence.c.state == State.OPEN,
    )


def _count(tx: Transaction, query: sa.Select[Any]) -> int:
    return int(tx.execute(sa.select(sa.func.count()).select_from(query.subquery())).scalar_one())
