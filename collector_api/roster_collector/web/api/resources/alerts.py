"""Alerts, their evidence and their actions, and the counts that sum up the fleet."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from roster_collector.admin.queries.alerts import (
    AlertFilter,
    alert_documents,
    alert_summary,
    select_alerts,
)
from roster_collector.admin.queries.devices import DeviceFilter, select_devices
from roster_collector.admin.queries.evidence import (
    EvidenceFilter,
    evidence_after,
    evidence_document,
)
from roster_collector.admin.queries.managed_devices import select_without_agent
from roster_collector.admin.queries.servers import ServerFilter, select_servers
from roster_collector.admin.queries.trend import trend
from roster_collector.admin.review import alerts as review
from roster_collector.admin.review.approvals import newest_evidence
from roster_collector.admin.review.subjects import find_alert, find_server
from roster_collector.fleet.alerts.reconciler import Row
from roster_collector.rules.alert_kinds import FIXES
from roster_collector.rules.model import Change
from roster_collector.values import Document
from roster_collector.web.api.operation import Call, Days, Input, Operation, Reason, Seen, Text
from roster_collector.web.api.paging import Page, Paged, next_rows, page_of
from roster_inventory.records.fields import Severity

State = Literal["open", "snoozed", "acknowledged", "resolved"]


class AlertParams(Paged):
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
    digest: Annotated[str | None, Field(description="Names it in an approval's `digests`.")]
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
    gains: list[str]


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
    tx = call.tx
    return {
        "open_alerts": select_alerts(tx, AlertFilter(state="open")).count_by("severity"),
        "servers": select_servers(tx, ServerFilter(in_fleet=True)).count_by("status"),
        "devices": select_devices(tx, DeviceFilter()).count_by("status"),
        "devices_without_agent": select_without_agent(tx).count(),
        "trend": [
            {"date": f"{datetime.fromtimestamp(bar.at, UTC):%Y-%m-%d}", "unresolved": bar.counts}
            for bar in trend(tx).bars
        ],
    }


def list_alerts(call: Call, args: AlertParams) -> Document:
    """List alerts, oldest first."""
    wanted = AlertFilter(
        search=args.search,
        state=args.state,
        kind=args.kind,
        min_severity=args.min_severity,
        server=args.server and find_server(call.tx, args.server).id,
    )
    return page_of(args, map(alert_summary, next_rows(args, select_alerts(call.tx, wanted))))


def get_alert(call: Call) -> Document:
    """Show an alert, and its worst evidence with the before and after."""
    seen = newest_evidence(call.tx)
    (found,) = alert_documents(call.tx, [_alert(call)], device_ids=False)
    return found | {"seen": seen}


def list_evidence(call: Call, args: Paged) -> Document:
    """List all of an alert's evidence."""
    wanted = EvidenceFilter(alert=_alert(call).id)
    rows = evidence_after(call.tx, wanted, args.number, args.limit + 1)
    return page_of(args, map(evidence_document, rows))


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


OPERATIONS = [
    Operation("GET", "/overview", get_overview, Overview),
    Operation("GET", "/alerts", list_alerts, Page[AlertSummary]),
    Operation("GET", "/alerts/{alert}", get_alert, Alert),
    Operation("GET", "/alerts/{alert}/evidence", list_evidence, Page[Evidence]),
    Operation("POST", "/alerts/{alert}/acknowledge", acknowledge_alert),
    Operation("POST", "/alerts/{alert}/snooze", snooze_alert),
    Operation("POST", "/alerts/{alert}/reopen", reopen_alert),
]
