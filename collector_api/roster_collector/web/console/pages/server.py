"""One server. To add a section, write its function and its template, and name it in SECTIONS."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from starlette.responses import Response

from roster_collector.admin.access.accounts import OWNER, READER
from roster_collector.admin.queries.alerts import AlertFilter, select_alerts
from roster_collector.admin.queries.builds import BuildFilter, select_builds
from roster_collector.admin.queries.events import select_timeline
from roster_collector.admin.queries.incident import enforcing
from roster_collector.admin.queries.installs import (
    InstallFilter,
    missing_fingerprints,
    select_installs,
)
from roster_collector.admin.queries.servers import ServerFilter, select_servers, suggested_owner
from roster_collector.admin.review import approvals
from roster_collector.admin.review import servers as review
from roster_collector.admin.review.approvals import newest_evidence
from roster_collector.admin.review.doubts import doubts_of
from roster_collector.admin.review.subjects import find_server
from roster_collector.rules.model import Server
from roster_collector.rules.outliers import Build, outliers
from roster_collector.store.database import Transaction
from roster_collector.web.console.pages.audit import audit_section
from roster_collector.web.console.pages.mine import own_server
from roster_collector.web.console.pages.owners import people_section
from roster_collector.web.console.pages.review import review_sections
from roster_collector.web.console.pages.servers import approval_notice
from roster_collector.web.console.pages.terms import probe_section, terms_section
from roster_collector.web.console.serving.request import Form, Page, PageRequest

_ROWS = 15


def show(request: PageRequest) -> Response:
    if not request.may(READER):
        return own_server(request)
    with request.reading() as tx:
        seen, server = newest_evidence(tx), find_server(tx, request.path())
        return request.render(
            "server.html",
            seen=seen,
            server=server,
            row=select_servers(tx, ServerFilter(id=server.id)).first(),
            forms=decision_forms(tx, server),
            people=people_section(request, tx, server),
            reviewed=review_sections(request, tx, server),
            sections={name: load(request, tx, server) for name, load in SECTIONS.items()},
        )


def decision_forms(tx: Transaction, server: Server) -> dict[str, Any]:
    """What the forms in parts/decide.html offer."""
    unowned = server.review.owner is None or server.review.owner_left
    return {
        "builds": select_builds(tx, BuildFilter(server=server.id), "newest").rows(50),
        "enforcing": enforcing(tx, server.id),
        "suggested": suggested_owner(tx, server.id) if unowned else None,
    }


def _alerts(request: PageRequest, tx: Transaction, server: Server) -> object:
    wanted = AlertFilter(server=server.id, resolved=False)
    return select_alerts(tx, wanted, "worst-latest", detailed=True).rows()


def _builds(request: PageRequest, tx: Transaction, server: Server) -> object:
    its = BuildFilter(server=server.id)
    page = request.listing(select_builds(tx, its, "most-used-newest"), "builds", _ROWS)
    peers = replace(its, published=True, versions={row.version for row in page.rows})
    odd = outliers((Build(**row._asdict()) for row in select_builds(tx, peers).rows()), server)
    status = {row.id: _status(server, Build(**row._asdict()), odd, tx.now) for row in page.rows}
    approval = server.review.approval
    covered = {item.build_id(server.id) for item in approval.fingerprints} if approval else set()
    doubts = sorted(doubts_of(tx, server).values(), key=lambda doubt: doubt.alert is None)
    doubted = {doubt.digest: doubt for doubt in doubts if not doubt.blocked}
    return {"page": page, "status": status, "covered": covered, "doubts": doubted}


def _status(server: Server, build: Build, odd: dict[str, Build], now: int) -> str:
    approval = server.review.approval
    if server.review.is_blocked(build.version, build.sha256):
        return "blocked"
    if approval and build.fingerprint in approval.fingerprints:
        return server.review.status(now)
    return "modified" if build.modified else "outlier" if build.id in odd else "unreviewed"


def _installs(request: PageRequest, tx: Transaction, server: Server) -> object:
    wanted = InstallFilter(server=server.id, search=request.query("q"))
    page = request.listing(select_installs(tx, wanted, with_device=True), "installs", _ROWS)
    return {"page": page, "unread": missing_fingerprints(tx, page.rows)}


def _timeline(request: PageRequest, tx: Transaction, server: Server) -> object:
    return request.listing(select_timeline(tx, server.id), "timeline", _ROWS)


# In the page's order. Each is drawn by templates/server/<name>.html, which gets it as `section`.
SECTIONS: dict[str, Callable[[PageRequest, Transaction, Server], object]] = {
    "alerts": _alerts,
    "installs": _installs,
    "builds": _builds,
    "audit": audit_section,
    "probe": probe_section,
    "terms": terms_section,
    "timeline": _timeline,
}


def approve(request: PageRequest) -> Response:
    """Approve only the builds that the form lists."""
    terms, named = (request.field("reason"), request.days()), request.fields("named")
    with request.deciding() as tx:
        server, shown = find_server(tx, request.path()), request.fields("shown")
        result = approvals.approve(
            tx, request.actor, server, *terms, shown=shown, named=named, seen=request.seen()
        )
    is_settled = result.expires_at and not (result.left_open or result.other_alerts)
    return (request.decided if is_settled else request.done)(approval_notice([result]))


def unblock(request: PageRequest) -> Response:
    part = {name: request.field(name) or None for name in ("version", "digest")}
    with request.deciding() as tx:
        review.unblock(tx, request.actor, find_server(tx, request.path()), **part)
    return request.done("The block is lifted.")


def develop(request: PageRequest) -> Response:
    with request.deciding() as tx:
        server = find_server(tx, request.path())
        developer = review.develop(
            tx, request.actor, server, request.field("email")
        ).review.developer
    return request.done(f"Edits by {developer} are quiet." if developer else "Every edit alerts.")


PAGES = [
    Page("/servers/{id}", show, OWNER),
    Form("/servers/{id}/approve", approve),
    Form("/servers/{id}/unblock", unblock),
    Form("/servers/{id}/develop", develop),
]
