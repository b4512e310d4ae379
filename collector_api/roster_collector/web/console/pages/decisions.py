"""The decision log."""

from starlette.responses import Response

from roster_collector.admin.queries.decisions import DecisionFilter, select_decisions
from roster_collector.web.console.serving.request import Page, PageRequest


def index(request: PageRequest) -> Response:
    with request.reading() as tx:
        page = request.listing(select_decisions(tx, DecisionFilter(search=request.query("q"))))
    return request.render("decisions.html", decisions=page)


PAGES = [Page("/decisions", index)]
