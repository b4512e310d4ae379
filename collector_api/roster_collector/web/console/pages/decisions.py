"""The decision log."""

from starlette.responses import Response

from roster_collector.admin.access.accounts import ADMIN
from roster_collector.admin.queries.decisions import DecisionFilter, select_decisions
from roster_collector.web.console.serving.request import Page, PageRequest


def index(request: PageRequest) -> Response:
    wanted = DecisionFilter(search=request.query("q"), with_access=request.may(ADMIN))
    with request.reading() as tx:
        page = request.listing(select_decisions(tx, wanted))
    return request.render("decisions.html", decisions=page)


PAGES = [Page("/decisions", index)]
