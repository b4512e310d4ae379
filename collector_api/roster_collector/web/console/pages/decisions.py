"""The decision log."""

import sqlalchemy as sa
from starlette.responses import Response

from roster_collector.admin.queries.filters import matching
from roster_collector.store.tables.core import decisions, devices, servers
from roster_collector.web.console.serving.request import Page, Visit

DECISIONS = (
    sa.select(decisions, servers.c.label, devices.c.hostname)
    .outerjoin(servers, servers.c.id == decisions.c.server_id)
    .outerjoin(devices, devices.c.id == decisions.c.device_id)
    .order_by(decisions.c.id.desc())
)


def index(visit: Visit) -> Response:
    told = (decisions.c.actor, decisions.c.action, decisions.c.reason)
    about = (servers.c.label, devices.c.hostname, sa.cast(decisions.c.detail, sa.Text))
    with visit.reading() as tx:
        page = visit.listing(tx, DECISIONS.where(matching(visit.query("q"), *told, *about)))
    return visit.render("decisions.html", decisions=page)


PAGES = [Page("/decisions", index)]
