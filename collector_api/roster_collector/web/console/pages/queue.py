"""The queue, and going from one of its rows to the next."""

from starlette.responses import RedirectResponse, Response

from roster_collector.admin.queries.alerts import AlertFilter, select_alerts
from roster_collector.admin.queries.people import leavers_among
from roster_collector.admin.queries.queue import (
    ACTIONS,
    next_in_queue,
    queue_documents,
    select_queue,
)
from roster_collector.admin.queries.servers import ServerFilter, select_servers
from roster_collector.admin.review.approvals import newest_evidence
from roster_collector.values import Document
from roster_collector.web.console.serving.request import Page, PageRequest


def index(request: PageRequest) -> Response:
    cloned = ServerFilter(flag="unopened", in_fleet=True)
    with request.reading() as tx:
        seen = newest_evidence(tx)
        page = request.listing(select_queue(tx, request.query("q")))
        return request.render(
            "queue.html",
            seen=seen,
            page=page,
            rows=[(row, _address(row)) for row in queue_documents(tx, page.rows)],
            leavers=leavers_among(tx, (row.owner for row in page.rows)),
            ACTIONS=ACTIONS,
            of_devices=select_alerts(tx, AlertFilter(state="open", server=""), "worst").rows(),
            cloned=select_servers(tx, cloned).count(),
        )


def go_on(request: PageRequest) -> Response:
    with request.reading() as tx:
        row = next_in_queue(tx, request.query("after"))
    return RedirectResponse(_address(row) if row else "/queue", 303)


def _address(row: Document) -> str:
    """The page on which the row's next action is taken."""
    alert = row["waiting"][0]["alert"]
    on_alert = alert and row["action"] in ("read", "own")
    page = f"/alerts/{alert}" if on_alert else f"/servers/{row['id']}"
    return f"{page}?queue={row['place']}{'#requests' if row['action'] == 'answer' else ''}"


PAGES = [Page("/queue", index), Page("/queue/next", go_on)]
