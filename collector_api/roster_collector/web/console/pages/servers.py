"""The list of servers, and the decisions that take one server or many."""

import time
from collections import defaultdict
from collections.abc import Iterable

import sqlalchemy as sa
from starlette.background import BackgroundTask
from starlette.responses import Response

from roster_cli.output import counted
from roster_collector.admin.queries.console import SERVERS, Row, open_alerts_of, tally
from roster_collector.admin.queries.filters import servers_flagged, servers_matching
from roster_collector.admin.review import approvals
from roster_collector.admin.review import servers as review
from roster_collector.admin.review.bulk import approve_routine
from roster_collector.admin.review.subjects import find_server
from roster_collector.rules.model import Server
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import builds, servers
from roster_collector.values import checked_reason
from roster_collector.web.console.serving.request import Form, Page, Visit
from roster_collector.web.console.serving.templates import day

# How long a page waits for a baseline.
PATIENCE_SECONDS = 10
_BUILDS_IN_A_ROW = 3
_IN_FLEET = servers.c.devices > 0
# A baseline is no review.
_TABS = {
    "review": _IN_FLEET & servers.c.status.in_(("unreviewed", "baseline", "expired")),
    "approved": _IN_FLEET & (servers.c.status == "approved"),
    "blocked": servers.c.status == "blocked",
    "gone": ~_IN_FLEET,
}
_ORDERS = {"newest": servers.c.first_seen.desc(), "name": servers.c.label.asc()}


def index(visit: Visit) -> Response:
    text, flag = visit.query("q"), visit.query("flag")
    # A search also finds those that have left the fleet.
    query = SERVERS.where(_TABS.get(visit.query("status"), sa.true() if text else _IN_FLEET))
    query = query.where(servers_matching(text))
    if (order := _ORDERS.get(visit.query("sort"))) is not None:
        query = query.order_by(None).order_by(order, servers.c.id)
    with visit.reading() as tx:
        seen = approvals.newest_evidence(tx)
        page = visit.listing(tx, query.where(servers_flagged(flag, tx.now)))
        return visit.render(
            "servers.html",
            seen=seen,
            servers=page,
            statuses=tally(tx, servers.c.status, _IN_FLEET),
            flags=open_alerts_of(tx, page.rows),
            builds=_commonest_builds(tx, page.rows),
            builds_in_a_row=_BUILDS_IN_A_ROW,
        )


def approve(visit: Visit) -> Response:
    terms, shown, seen = (visit.field("reason"), visit.days()), visit.fields("shown"), visit.seen()
    results, skipped = visit.decide_each(
        "server",
        find_server,
        lambda tx, s: approve_routine(tx, visit.actor, s, *terms, shown=shown, seen=seen),
    )
    return visit.done(approval_notice(results) + skipped)


def approval_notice(results: list[approvals.Approved]) -> str:
    approval = results[0].server.review.approval
    assert approval is not None  # noqa: S101 - it was just given
    notice = (
        f"Approved {_named([item.server for item in results])} until {day(approval.expires_at)}."
    )
    if left_out := sum(len(result.left_out) for result in results):
        notice += (
            f" Left out {counted(left_out, 'fingerprint')}: blocked, doubtful or not on the page."
        )
    return notice


def own(visit: Visit) -> Response:
    owned, skipped = visit.decide_each(
        "server", find_server, lambda tx, s: review.own(tx, visit.actor, s, visit.field("email"))
    )
    return visit.done(f"{owned[0].review.owner} now owns {_named(owned)}.{skipped}")


def block(visit: Visit) -> Response:
    part = {name: visit.field(name).strip() or None for name in ("version", "digest")}
    blocked, skipped = visit.decide_each(
        "server",
        find_server,
        lambda tx, server: review.block(tx, visit.actor, server, visit.field("reason"), **part),
    )
    subject = blocked[0].review.blocks[-1].subject
    return visit.done(f"Blocked {subject} of {_named(blocked)}.{skipped}")


def baseline(visit: Visit) -> Response:
    reason = checked_reason(visit.field("reason"))
    steps = approvals.accept_baseline(visit.site.database, visit.actor, reason)
    done, deadline = 0, time.monotonic() + PATIENCE_SECONDS
    for done, total in steps:
        if done < total and time.monotonic() >= deadline:
            response = visit.done(
                f"Accepted {done:,} of {total:,} servers so far. The rest follow in the "
                "background; the overview counts those in the baseline."
            )
            response.background = BackgroundTask(list, steps)
            return response
    return visit.done(f"Accepted {counted(done, 'server')} as a baseline, still unreviewed.")


def _named(chosen: list[Server]) -> str:
    return chosen[0].label if len(chosen) == 1 else counted(len(chosen), "server")


def _commonest_builds(tx: Transaction, rows: Iterable[Row]) -> dict[str, list[Row]]:
    """One more for each server than a row shows, which tells that there are more."""
    order = (builds.c.devices.desc(), builds.c.id)
    place = sa.func.row_number().over(partition_by=builds.c.server_id, order_by=order)
    ranked = (
        sa.select(builds, place.label("place"))
        .where(builds.c.server_id.in_([row.id for row in rows]), builds.c.devices > 0)
        .subquery()
    )
    query = sa.select(ranked).where(ranked.c.place <= _BUILDS_IN_A_ROW + 1)
    found = defaultdict(list)
    for build in tx.execute(query.order_by(ranked.c.place)):
        found[build.server_id].append(build)
    return found


PAGES = [
    Page("/servers", index),
    Form("/servers/approve", approve),
    Form("/servers/own", own),
    Form("/servers/block", block),
    Form("/servers/baseline", baseline),
]
