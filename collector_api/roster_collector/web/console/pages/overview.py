"""The front page: what needs attention, the trend, and how much of the fleet is seen."""

from typing import Any

import sqlalchemy as sa
from starlette.responses import RedirectResponse, Response

from roster_collector.admin.access.accounts import OWNER, READER
from roster_collector.admin.queries.console import ALERTS, count, open_alerts_of, tally
from roster_collector.admin.queries.directory import count_without_agent
from roster_collector.admin.queries.filters import has_gaps, servers_flagged
from roster_collector.admin.queries.trend import BANDS, trend
from roster_collector.fleet.inventory.devices import COUNTING
from roster_collector.integrations.sinks.sinks import sink_documents
from roster_collector.rules.alert_kinds import URGENT
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import alerts, devices, servers
from roster_collector.web.console.serving.request import Page, Visit

_SHOWN = 5
_IN_FLEET = servers.c.devices > 0


def show(visit: Visit) -> Response:
    if not visit.may(READER):
        return RedirectResponse("/mine", 303)
    is_open = alerts.c.state == "open"
    newest = sa.select(servers).where(_IN_FLEET)
    newest = newest.order_by(servers.c.first_seen.desc(), servers.c.devices.desc(), servers.c.id)
    with visit.reading() as tx:
        recent = tx.execute(newest.limit(_SHOWN)).all()
        return visit.render(
            "overview.html",
            worst=tx.execute(ALERTS.where(is_open).limit(_SHOWN)).all(),
            urgent=count(tx, alerts, is_open, alerts.c.severity.in_(URGENT)),
            kinds=tally(tx, alerts.c.kind, is_open),
            statuses=tally(tx, servers.c.status, _IN_FLEET),
            unowned=count(tx, servers, _IN_FLEET, servers_flagged("no-owner", tx.now)),
            expiring=count(tx, servers, _IN_FLEET, servers_flagged("expiring", tx.now)),
            recent=recent,
            flags=open_alerts_of(tx, recent),
            coverage=_coverage(tx),
            trend=trend(tx),
            bands=BANDS,
            failing=[s for s in sink_documents(tx) if s["state"] in ("failing", "disabled")],
        )


def _coverage(tx: Transaction) -> dict[str, Any]:
    statuses = tally(tx, devices.c.status)
    counting = devices.c.status.in_(COUNTING)
    return {
        "active": statuses.get("active", 0),
        "silent": statuses.get("silent", 0),
        "gaps": count(tx, devices, has_gaps()),
        "unassigned": count(tx, devices, counting, devices.c.person.is_(None)),
        "missing": count_without_agent(tx),
    }


PAGES = [Page("/", show, OWNER)]
