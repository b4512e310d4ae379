"""One server. To add a section, write its function and its template, and name it in SECTIONS."""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from starlette.responses import Response

from roster_collector.admin.queries.console import ALERTS
from roster_collector.admin.queries.directory import suggested_owner
from roster_collector.admin.queries.filters import matching
from roster_collector.admin.review import approvals
from roster_collector.admin.review import servers as review
from roster_collector.admin.review.approvals import newest_evidence
from roster_collector.admin.review.subjects import find_server
from roster_collector.fleet.alerts.reconciler import unresolved_alerts
from roster_collector.fleet.inventory.installs import load_tracked
from roster_collector.rules.alert_kinds import State
from roster_collector.rules.model import Change, Server
from roster_collector.rules.outliers import Build, outliers
from roster_collector.rules.tools import members
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import (
    alerts,
    builds,
    decisions,
    devices,
    evidence,
    installs,
    servers,
)
from roster_collector.web.console.figures.changes import Line, lines
from roster_collector.web.console.pages.audit import audit_section
from roster_collector.web.console.pages.servers import approval_notice
from roster_collector.web.console.pages.terms import probe_section, terms_section
from roster_collector.web.console.serving.request import Form, Page, Visit

_ROWS = 15


def show(visit: Visit) -> Response:
    with visit.reading() as tx:
        seen, server = newest_evidence(tx), find_server(tx, visit.path())
        return visit.render(
            "server.html",
            seen=seen,
            server=server,
            row=tx.execute(sa.select(servers).where(servers.c.id == server.id)).one(),
            forms=decision_forms(tx, server),
            sections={name: load(visit, tx, server) for name, load in SECTIONS.items()},
        )


def decision_forms(tx: Transaction, server: Server) -> dict[str, Any]:
    """What the forms in parts/decide.html offer."""
    known = sa.select(builds).where(builds.c.server_id == server.id)
    unowned = server.review.owner is None or server.review.owner_left
    return {
        "builds": tx.execute(known.order_by(builds.c.first_seen.desc()).limit(50)).all(),
        "suggested": suggested_owner(tx, server.id) if unowned else None,
    }


def _alerts(visit: Visit, tx: Transaction, server: Server) -> object:
    unresolved = (alerts.c.server_id == server.id, alerts.c.resolved_at.is_(None))
    return tx.execute(ALERTS.where(*unresolved)).all()


def _builds(visit: Visit, tx: Transaction, server: Server) -> object:
    query = sa.select(builds).where(builds.c.server_id == server.id)
    order = (builds.c.devices.desc(), builds.c.first_seen.desc(), builds.c.id)
    page = visit.listing(tx, query.order_by(*order), "builds", _ROWS)
    peers = query.where(builds.c.published, builds.c.version.in_({b.version for b in page.rows}))
    odd = outliers(Build(**row._asdict()) for row in tx.execute(peers))
    standing = {row.id: _standing(server, Build(**row._asdict()), odd, tx.now) for row in page.rows}
    approval = server.review.approval
    covered = {item.build_id(server.id) for item in approval.fingerprints} if approval else set()
    return {"page": page, "standing": standing, "covered": covered}


def _standing(server: Server, build: Build, odd: dict[str, Build], now: int) -> str:
    approval, blocks = server.review.approval, server.review.blocks
    if any(b.version in (None, build.version) and b.digest in (None, build.sha256) for b in blocks):
        return "blocked"
    if approval and build.fingerprint in approval.fingerprints:
        return server.review.status(now)
    return "modified" if build.modified else "outlier" if build.id in odd else "unreviewed"


def _installs(visit: Visit, tx: Transaction, server: Server) -> object:
    who = (devices.c.hostname, devices.c.person, devices.c.person_left)
    place = ("device_id", "user", "client", "name", "config_path", "pin", "enabled", "running")
    query = (
        sa.select(*(installs.c[name] for name in place), *who, builds.c.version, builds.c.sha256)
        .join(devices, devices.c.id == installs.c.device_id)
        .outerjoin(builds, builds.c.id == installs.c.build_id)
        .where(installs.c.server_id == server.id, installs.c.present == sa.true())
        .where(matching(visit.query("q"), *who[:2], builds.c.version, builds.c.sha256))
    )
    return visit.listing(tx, query.order_by(installs.c.id), "installs", _ROWS)


def _tools(visit: Visit, tx: Transaction, server: Server) -> object:
    """From an install whose tools changed, as those are in question; else from the newest."""
    query = sa.select(installs.c.id, installs.c.device_id).where(
        installs.c.server_id == server.id,
        installs.c.present == sa.true(),
        installs.c.tool_list_ids != "",
    )
    rug_pulls = [a.id for a in unresolved_alerts(tx, [server.id]) if a.kind == "rug-pull"]
    changed = query.join(evidence, evidence.c.install_id == installs.c.id).where(
        evidence.c.alert_id.in_(rug_pulls),
        evidence.c.state == State.OPEN,
        evidence.c.reason == "tools",
    )
    choices = (changed.order_by(evidence.c.rank), query.order_by(installs.c.id.desc()))
    row = next(filter(None, (tx.execute(choice.limit(1)).first() for choice in choices)), None)
    if row is None:
        return None
    listed = load_tracked(tx, [row.id])[row.id].install.tool_lists[0]
    tools = list(members(listed).items())

    def fetch(limit: int, offset: int) -> list[tuple[str, list[Line]]]:
        return [
            (name.removeprefix("tool "), lines(Change(name, None, tool.definition)))
            for name, tool in tools[offset : offset + limit]
        ]

    page = visit.fetched(fetch, "tools", _ROWS)
    return {"source": listed.source, "device_id": row.device_id, "page": page}


def _timeline(visit: Visit, tx: Transaction, server: Server) -> object:
    def entries(table: sa.Table, order: int, what: Any, at: Any, *words: Any) -> sa.Select[Any]:
        names = ("subject", "text", "ref")
        told = (sa.cast(word, sa.Text).label(name) for word, name in zip(words, names, strict=True))
        return sa.select(
            at.label("at"),
            sa.literal(order).label("place"),
            sa.cast(what, sa.Text).label("what"),
            *told,
        ).where(table.c.server_id == server.id, at.is_not(None))

    alert = (alerts.c.kind, alerts.c.summary, alerts.c.id)
    build = (builds.c.version, builds.c.sha256, builds.c.id)
    decision = (decisions.c.actor, decisions.c.reason, decisions.c.id)
    merged = sa.union_all(
        entries(builds, 0, "build", builds.c.first_seen, *build),
        entries(alerts, 1, "opened", alerts.c.opened_at, *alert),
        entries(decisions, 2, decisions.c.action, decisions.c.at, *decision),
        entries(alerts, 3, "resolved", alerts.c.resolved_at, *alert),
    ).subquery()
    order = (merged.c.at.desc(), merged.c.place.desc(), merged.c.ref.desc())
    return visit.listing(tx, sa.select(merged).order_by(*order), "timeline", _ROWS)


# In the page's order. Each is drawn by templates/server/<name>.html, which gets it as `section`.
SECTIONS: dict[str, Callable[[Visit, Transaction, Server], object]] = {
    "alerts": _alerts,
    "builds": _builds,
    "audit": audit_section,
    "probe": probe_section,
    "terms": terms_section,
    "tools": _tools,
    "installs": _installs,
    "timeline": _timeline,
}


def approve(visit: Visit) -> Response:
    """Approve only the builds that the form lists."""
    terms, named = (visit.field("reason"), visit.days()), visit.fields("named")
    with visit.deciding() as tx:
        server = find_server(tx, visit.path())
        # A doubtful build has a box of its own, which sends its digest.
        ticked = sa.select(builds.c.id).where(
            builds.c.server_id == server.id, builds.c.sha256.in_(named)
        )
        shown = {*visit.fields("shown"), *tx.execute(ticked).scalars()}
        result = approvals.approve(
            tx, visit.actor, server, *terms, shown=shown, named=named, seen=visit.seen()
        )
    return visit.done(approval_notice([result]))


def unblock(visit: Visit) -> Response:
    part = {name: visit.field(name) or None for name in ("version", "digest")}
    with visit.deciding() as tx:
        review.unblock(tx, visit.actor, find_server(tx, visit.path()), **part)
    return visit.done("The block is lifted.")


def develop(visit: Visit) -> Response:
    with visit.deciding() as tx:
        server = find_server(tx, visit.path())
        developer = review.develop(tx, visit.actor, server, visit.field("email")).review.developer
    return visit.done(f"Edits by {developer} are quiet." if developer else "Every edit alerts.")


PAGES = [
    Page("/servers/{id}", show),
    Form("/servers/{id}/approve", approve),
    Form("/servers/{id}/unblock", unblock),
    Form("/servers/{id}/develop", develop),
]
