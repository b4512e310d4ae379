"""Alerts, their evidence and their actions, and the counts that sum up the fleet."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field

from roster_collector.admin.queries.directory import count_without_agent
from roster_collector.admin.queries.filters import alerts_matching
from roster_collector.admin.queries.fleet import alert_documents, evidence_documents
from roster_collector.admin.queries.trend import trend
from roster_collector.admin.review import alerts as review
from roster_collector.admin.review.approvals import newest_evidence
from roster_collector.admin.review.subjects import find_alert, find_server
from roster_collector.fleet.alerts.reconciler import Row
from roster_collector.rules.alert_kinds import FIXES
from roster_collector.rules.model import Change
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import alerts, devices, evidence, servers
from roster_collector.values import Document, iso
from roster_collector.web.api.operation import Call, Days, Input, Operation, Reason, Seen, Text
from roster_collector.web.api.paging import Page, Paged, filtered, page_by_id, page_of
from roster_inventory.records.fields import SEVERITIES, Severity

State = Literal["open", "snoozed", "acknowledged", "resolved"]


class AlertFilter(Paged):
    search: Annotated[Text, Field(description="Part of its summary, server or owner.")] = ""
    state: State = "open"
    kind: Annotated[Text | None, Field(examples=list(FIXES))] = None
    min_severity: Severity = "info"
    server: Text | None = None


class Acknowledge(Input):
    reason: Reason = ""
    seen: Seen = None


class Snooze(Acknowledge):
    days: Days


class AlertSummary(BaseModel):
    id: int
    kind: str
    reason: str
    severity: Severity
    state: State
    server: str | None
    summary: str
    fix: str
    opened_at: str
    resolved_at: str | None


class Evidence(BaseModel):
    id: int
    state: State
    severity: Severity
    reason: str
    summary: str
    device: str | None
    hostname: str | None
    person: str | None
    user: str | None
    client: str | None
    name: str | None
    config_path: str | None
    seen_at: str
    snoozed_until: str | None
    changes: list[Change]


class Alert(AlertSummary):
    device_count: int
    devices_with_cause: Annotated[int, Field(description="How many the summary is true of.")]
    evidence: Annotated[list[Evidence], Field(description="The worst few rows.")]
    seen: int


class Day(BaseModel):
    date: str
    unresolved: Annotated[dict[str, int], Field(description="Alerts: high, medium and low.")]


class Overview(BaseModel):
    open_alerts: Annotated[dict[str, int], Field(description="By severity.")]
    servers: Annotated[dict[str, int], Field(description="Those in the fleet, by status.")]
    devices: Annotated[dict[str, int], Field(description="By status.")]
    devices_without_agent: int
    trend: Annotated[list[Day], Field(description="At the end of each of the last 30 days.")]


def get_overview(call: Call) -> Document:
    """Count the open alerts, the servers and the devices."""

    def tally(column: sa.Column[Any], *where: sa.ColumnElement[bool]) -> dict[str, int]:
        query = sa.select(column, sa.func.count()).where(*where).group_by(column)
        return dict(map(tuple, call.tx.execute(query)))

    return {
        "open_alerts": tally(alerts.c.severity, alerts.c.state == "open"),
        "servers": tally(servers.c.status, servers.c.devices > 0),
        "devices": tally(devices.c.status),
        "devices_without_agent": count_without_agent(call.tx),
        "trend": [
            {"date": f"{datetime.fromtimestamp(bar.at, UTC):%Y-%m-%d}", "unresolved": bar.counts}
            for bar in trend(call.tx).bars
        ],
    }


def list_alerts(call: Call, args: AlertFilter) -> Document:
    """List alerts, oldest first."""
    grave = alerts.c.severity.in_(SEVERITIES[SEVERITIES.index(args.min_severity) :])
    server_id = args.server and find_server(call.tx, args.server).id
    query = filtered(sa.select(alerts), state=args.state, kind=args.kind, server_id=server_id)
    query = query.outerjoin(servers, servers.c.id == alerts.c.server_id)
    return page_by_id(call.tx, args, query.where(grave, alerts_matching(args.search)), _summaries)


def get_alert(call: Call) -> Document:
    """Show an alert, and its worst evidence with the before and after."""
    seen = newest_evidence(call.tx)
    query = sa.select(alerts).where(alerts.c.id == _alert(call).id)
    (found,) = alert_documents(call.tx, query, device_ids=False)
    return found | {"seen": seen}


def list_evidence(call: Call, args: Paged) -> Document:
    """List all of an alert's evidence."""
    its = sa.select(evidence.c.id).where(evidence.c.alert_id == _alert(call).id)
    query = its.where(evidence.c.id > args.number).order_by(evidence.c.id).limit(args.limit + 1)
    ids = call.tx.execute(query).scalars().all()
    found = evidence_documents(call.tx, evidence.c.id.in_(ids), limit=len(ids))
    return page_of(args, sorted(found, key=lambda row: row["id"]))


def acknowledge_alert(call: Call, args: Acknowledge) -> None:
    """Acknowledge the evidence that the alert holds. New evidence opens it again."""
    review.acknowledge(call.tx, call.actor, _alert(call), **args.model_dump())


def snooze_alert(call: Call, args: Snooze) -> None:
    """Put the evidence that the alert holds aside for some days."""
    review.snooze(call.tx, call.actor, _alert(call), **args.model_dump())


def reopen_alert(call: Call) -> None:
    """Undo a snooze, or the acknowledgement of a condition that lasts."""
    review.reopen(call.tx, call.actor, _alert(call))


def _alert(call: Call) -> Row:
    return find_alert(call.tx, call.path["alert"])


def _summaries(tx: Transaction, query: sa.Select[Any]) -> Iterator[Document]:
    plain = ("id", "kind", "reason", "severity", "state", "summary")
    for row in tx.execute(query):
        yield {name: getattr(row, name) for name in plain} | {
            "server": row.server_id or None,
            "fix": FIXES[row.kind],
            "opened_at": iso(row.opened_at),
            "resolved_at": iso(row.resolved_at),
        }


OPERATIONS = [
    Operation("GET", "/overview", get_overview, Overview),
    Operation("GET", "/alerts", list_alerts, Page[AlertSummary]),
    Operation("GET", "/alerts/{alert}", get_alert, Alert),
    Operation("GET", "/alerts/{alert}/evidence", list_evidence, Page[Evidence]),
    Operation("POST", "/alerts/{alert}/acknowledge", acknowledge_alert),
    Operation("POST", "/alerts/{alert}/snooze", snooze_alert),
    Operation("POST", "/alerts/{alert}/reopen", reopen_alert),
]
