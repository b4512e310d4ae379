"""Where a blocked server is stopped, who ran it, and which credentials to rotate."""

from starlette.responses import RedirectResponse, Response

from roster_collector.admin.queries.incident import incident
from roster_collector.admin.review.subjects import find_server
from roster_collector.web.console.serving.request import Page, PageRequest

SHOWN = 200


def show(request: PageRequest) -> Response:
    with request.reading() as tx:
        server = find_server(tx, request.http.path_params["id"])
        if not server.blocks:
            return RedirectResponse(f"/servers/{server.id}", 303)
        return request.render("incident.html", incident=incident(tx, server), SHOWN=SHOWN)


PAGES = [Page("/servers/{id}/incident", show)]
