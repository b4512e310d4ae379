"""Alerts, their evidence, and acknowledging, snoozing and reopening them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa
from starlette.responses import Response

from roster_cli.output import counted
from roster_collector.admin.queries.console import ALERTS, Row, tally
from roster_collector.admin.queries.filters import alerts_matching
from roster_collector.admin.review import alerts as review
from roster_collector.admin.review.approvals import newest_evidence
from roster_collector.admin.review.subjects import find_alert, find_server
from roster_collector.rules.alert_kinds import State
from roster_collector.rules.model import Detail
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import alerts, decisions, devices, evidence, installs
from roster_collector.web.console.figures.changes import lines
from roster_collector.web.console.pages.decisions import DECISIONS
from roster_collector.web.console.pages.server import decision_forms
from roster_collector.web.console.serving.request import Form, Page, Visit
from roster_collector.web.console.serving.templates import day
from roster_inventory.codec import parse
from roster_inventory.records.fields import SEVERITIES

_EVIDENCE_PAGE = 20
_PLACE = (installs.c[name] for name in ("user", "client", "name", "config_path"))
_EVIDENCE = (
    sa.select(evidence, devices.c.hostname, devices.c.person, *_PLACE)
    .outerjoin(devices, devices.c.id == evidence.c.device_id)
    .outerjoin(installs, installs.c.id == evidence.c.install_id)
    .order_by(evidence.c.state, evidence.c.rank, evidence.c.id)
)


def index(visit: Visit) -> Response:
    state = visit.query("state") or "open"
    query = ALERTS.where(alerts.c.state == state, alerts_matching(visit.query("q")))
    if kind := visit.query("kind"):
        query = query.where(alerts.c.kind == kind)
    if (least := visit.query("severity")) in SEVERITIES:
        query = query.where(alerts.c.severity.in_(SEVERITIES[SEVERITIES.index(least) :]))
    if state == "resolved":
        query = query.order_by(None).order_by(alerts.c.resolved_at.desc(), alerts.c.id)
    with visit.reading() as tx:
        return visit.render(
            "alerts.html",
            seen=newest_evidence(tx),
            alerts=visit.listing(tx, query),
            states=tally(tx, alerts.c.state),
            state=state,
        )


def show(visit: Visit) -> Response:
    with visit.reading() as tx:
        seen, alert = newest_evidence(tx), find_alert(tx, visit.path())
        rows = visit.listing(
            tx, _EVIDENCE.where(evidence.c.alert_id == alert.id), size=_EVIDENCE_PAGE
        )
        server = find_server(tx, alert.server_id) if alert.server_id else None
        decided = DECISIONS.where(
            decisions.c.server_id == (alert.server_id or None), decisions.c.alert_id == alert.id
        )
        return visit.render(
            "alert.html",
            seen=seen,
            alert=alert,
            rows=rows,
            groups=_grouped(rows.rows),
            states=[state.name.lower() for state in State],
            decided=tx.execute(decided.limit(10)).all(),
            server=server,
            forms=server and decision_forms(tx, server),
        )


def acknowledge(visit: Visit) -> Response:
    def decide(tx: Transaction, alert: Row) -> Row:
        review.acknowledge(tx, visit.actor, alert, visit.field("reason"), seen=visit.seen())
        return find_alert(tx, alert.id)

    done, skipped = visit.decide_each("alert", find_alert, decide)
    return visit.done(f"Acknowledged {counted(len(done), 'alert')}.{_still_open(done)}{skipped}")


def snooze(visit: Visit) -> Response:
    terms = (visit.days(), visit.field("reason"))

    def decide(tx: Transaction, alert: Row) -> tuple[int, Row]:
        until = review.snooze(tx, visit.actor, alert, *terms, seen=visit.seen())
        return until, find_alert(tx, alert.id)

    done, skipped = visit.decide_each("alert", find_alert, decide)
    notice = f"Snoozed {counted(len(done), 'alert')} until {day(done[0][0])}."
    return visit.done(notice + _still_open(alert for _, alert in done) + skipped)


def reopen(visit: Visit) -> Response:
    done, skipped = visit.decide_each(
        "alert", find_alert, lambda tx, alert: review.reopen(tx, visit.actor, alert)
    )
    return visit.done(f"Reopened {counted(len(done), 'alert')}.{skipped}")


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
