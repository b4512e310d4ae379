"""The front page: what needs attention, the trend, and how much of the fleet is seen."""

from typing import Any

from starlette.responses import RedirectResponse, Response

from roster_collector.admin.access.accounts import OWNER, READER
from roster_collector.admin.queries.alerts import AlertFilter, open_alerts_of, select_alerts
from roster_collector.admin.queries.devices import DeviceFilter, select_devices
from roster_collector.admin.queries.installs import InstallFilter, select_installs
from roster_collector.admin.queries.managed_devices import select_without_agent
from roster_collector.admin.queries.queue import select_queue
from roster_collector.admin.queries.servers import ServerFilter, select_servers
from roster_collector.admin.queries.trend import BANDS, trend
from roster_collector.admin.review.approvals import newest_evidence
from roster_collector.integrations.sinks.sinks import sink_documents
from roster_collector.store.database import Transaction
from roster_collector.web.console.serving.request import Page, PageRequest

_SHOWN = 5


def show(request: PageRequest) -> Response:
    if not request.may(READER):
        return RedirectResponse("/mine", 303)
    still_open = AlertFilter(state="open")
    with request.reading() as tx:
        seen = newest_evidence(tx)
        in_fleet = select_servers(tx, ServerFilter(in_fleet=True), "newest-most-used")
        recent = in_fleet.rows(_SHOWN)
        return request.render(
            "overview.html",
            seen=seen,
            worst=select_alerts(tx, still_open, "worst-latest", detailed=True).rows(_SHOWN),
            waiting=select_queue(tx).count(),
            urgent=select_alerts(tx, AlertFilter(urgent=True)).count(),
            kinds=select_alerts(tx, still_open).count_by("kind"),
            statuses=in_fleet.count_by("status"),
            to_review=select_servers(tx, ServerFilter(in_fleet=True, to_review=True)).count(),
            unreviewed=select_servers(
                tx, ServerFilter(in_fleet=True, status="unreviewed", to_review=True)
            ).count(),
            unowned=select_servers(tx, ServerFilter(in_fleet=True, flag="no-owner")).count(),
            expiring=select_servers(tx, ServerFilter(in_fleet=True, flag="expiring")).count(),
            recent=recent,
            flags=open_alerts_of(tx, recent),
            coverage=_coverage(tx),
            trend=trend(tx),
            bands=BANDS,
            failing=[s for s in sink_documents(tx) if s["state"] in ("failing", "disabled")],
        )


def _coverage(tx: Transaction) -> dict[str, Any]:
    statuses = select_devices(tx, DeviceFilter()).count_by("status")
    return {
        "active": statuses.get("active", 0),
        "silent": statuses.get("silent", 0),
        "gaps": select_devices(tx, DeviceFilter(has_gaps=True)).count(),
        "unfingerprinted": select_installs(tx, InstallFilter(unfingerprinted=True)).count(),
        "unassigned": select_devices(tx, DeviceFilter(counting=True, has_person=False)).count(),
        "missing": select_without_agent(tx).count(),
    }


PAGES = [Page("/", show, OWNER)]
