"""Alerts, their evidence, and acknowledging, snoozing and reopening them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from starlette.responses import Response

from roster_cli.output import counted
from roster_collector.admin.queries.alerts import AlertFilter, select_alerts
from roster_collector.admin.queries.decisions import decisions_on
from roster_collector.admin.queries.evidence import EvidenceFilter, select_evidence
from roster_collector.admin.queries.selection import Row
from roster_collector.admin.review import alerts as review
from roster_collector.admin.review.approvals import newest_evidence
from roster_collector.admin.review.subjects import find_alert, find_server
from roster_collector.rules.alert_kinds import State
from roster_collector.rules.model import Detail
from roster_collector.store.database import Transaction
from roster_collector.web.console.figures.changes import lines
from roster_collector.web.console.pages.server import decision_forms
from roster_collector.web.console.serving.request import Form, Page, PageRequest
from roster_collector.web.console.serving.templates import day
from roster_inventory.codec import parse
from roster_inventory.records.fields import SEVERITIES

_EVIDENCE_PAGE = 20


def index(request: PageRequest) -> Response:
    state = request.query("state") or "open"
    wanted = AlertFilter(
        search=request.query("q"),
        state=state,
        kind=request.query("kind") or None,
        min_severity=next((name for name in SEVERITIES if name == request.query("severity")), None),
    )
    order = "last-resolved" if state == "resolved" else "worst-latest"
    with request.reading() as tx:
        seen = newest_evidence(tx)
        states = select_alerts(tx, replace(wanted, state=None)).count_by("state")
        found = select_alerts(tx, wanted, order, detailed=True)
        return request.render(
            "alerts.html",
            seen=seen,
            alerts=request.listing(found, total=states.get(state, 0)),
            states=states,
            state=state,
        )


def show(request: PageRequest) -> Response:
    with request.reading() as tx:
        seen, alert = newest_evidence(tx), find_alert(tx, request.path())
        rows = request.listing(
            select_evidence(tx, EvidenceFilter(alert=alert.id)), size=_EVIDENCE_PAGE
        )
        server = find_server(tx, alert.server_id) if alert.server_id else None
        return request.render(
            "alert.html",
            seen=seen,
            alert=alert,
            rows=rows,
            groups=_grouped(rows.rows),
            states=[state.name.lower() for state in State],
            decided=decisions_on(tx, alert).rows(10),
            server=server,
            forms=server and decision_forms(tx, server),
        )


def acknowledge(request: PageRequest) -> Response:
    def decide(tx: Transaction, alert: Row) -> Row:
        review.acknowledge(tx, request.actor, alert, request.field("reason"), seen=request.seen())
        return find_alert(tx, alert.id)

    done, skipped = request.decide_each("alert", find_alert, decide)
    return request.decided(
        f"Acknowledged {counted(len(done), 'alert')}.{_still_open(done)}{skipped}"
    )


def snooze(request: PageRequest) -> Response:
    terms = (request.days(), request.field("reason"))

    def decide(tx: Transaction, alert: Row) -> tuple[int, Row]:
        until = review.snooze(tx, request.actor, alert, *terms, seen=request.seen())
        return until, find_alert(tx, alert.id)

    done, skipped = request.decide_each("alert", find_alert, decide)
    notice = f"Snoozed {counted(len(done), 'alert')} until {day(done[0][0])}."
    return request.decided(notice + _still_open(alert for _, alert in done) + skipped)


def reopen(request: PageRequest) -> Response:
    done, skipped = request.decide_each(
        "alert", find_alert, lambda tx, alert: review.reopen(tx, request.actor, alert)
    )
    return request.done(f"Reopened {counted(len(done), 'alert')}.{skipped}")


def _still_open(decided: Iterable[Row]) -> str:
    late = sum(alert.state == "open" for alert in decided)
    return f" New evidence came while you looked, so {late} stayed open." if late else ""


def _grouped(rows: Iterable[Row]) -> list[dict[str, Any]]:
    """Laptops on which the same thing happened share one before and after."""
    groups = defaultdict(list)
    for row in rows:
        groups[row.severity, row.summary, parse(Detail, row.detail or "{}").changes].append(row)
    return [
        {
            "severity": severity,
            "summary": summary,
            "changes": [(change, lines(change)) for change in changes],
            "rows": alike,
        }
        for (severity, summary, changes), alike in groups.items()
    ]


PAGES = [
    Page("/alerts", index),
    Form("/alerts/acknowledge", acknowledge),
    Form("/alerts/snooze", snooze),
    Form("/alerts/reopen", reopen),
    Page("/alerts/{id}", show),
]
