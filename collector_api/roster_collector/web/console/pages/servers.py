"""The list of servers, and the decisions that take one server or many."""

import time
from dataclasses import replace

from starlette.background import BackgroundTask
from starlette.responses import Response

from roster_cli.output import counted
from roster_collector.admin.queries.alerts import open_alerts_of
from roster_collector.admin.queries.builds import most_used_builds
from roster_collector.admin.queries.incident import enforcing
from roster_collector.admin.queries.people import leavers_among
from roster_collector.admin.queries.servers import (
    ServerFilter,
    block_matches,
    only_cloned,
    select_servers,
    standing,
)
from roster_collector.admin.review import approvals, baselines
from roster_collector.admin.review import servers as review
from roster_collector.admin.review.bulk import approve_routine
from roster_collector.admin.review.owner_checks import owner_warning
from roster_collector.admin.review.subjects import find_server
from roster_collector.rules.model import Server
from roster_collector.values import checked_reason, some
from roster_collector.web.console.serving.request import WARNING, Form, Page, PageRequest
from roster_collector.web.console.serving.templates import day

# How long a page waits for a baseline.
PATIENCE_SECONDS = 10
_BUILDS_IN_A_ROW = 3
_BASELINE = ServerFilter(in_fleet=True, status="unreviewed", to_review=True)
_TABS = {
    "review": ServerFilter(in_fleet=True, to_review=True),
    "approved": ServerFilter(in_fleet=True, status="approved"),
    "blocked": ServerFilter(has_block=True),
    "gone": ServerFilter(in_fleet=False),
}


def index(request: PageRequest) -> Response:
    text, sort = request.query("q"), request.query("sort")
    # A search also finds those that have left the fleet.
    tabs = {"": ServerFilter(in_fleet=None if text else True), **_TABS}
    tab = request.query("status") if request.query("status") in tabs else ""
    asked = ServerFilter(search=text, flag=request.query("flag"))
    wanted = replace(tabs[tab], search=asked.search, flag=asked.flag)
    order = sort if sort in ("newest", "name") else "most-used"
    with request.reading() as tx:
        seen = approvals.newest_evidence(tx)
        counts = select_servers(tx, asked).count_each({name: standing(tabs[name]) for name in tabs})
        page = request.listing(select_servers(tx, wanted, order), total=counts[tab])
        return request.render(
            "servers.html",
            seen=seen,
            servers=page,
            enforcing=enforcing(tx),
            unreviewed=select_servers(tx, _BASELINE).count(),
            counts=counts,
            leavers=leavers_among(tx, (row.owner for row in page.rows)),
            cloned=only_cloned(tx, page.rows),
            flags=open_alerts_of(tx, page.rows),
            # One more than a row shows, which tells that there are more.
            builds=most_used_builds(tx, [row.id for row in page.rows], _BUILDS_IN_A_ROW + 1),
            builds_in_a_row=_BUILDS_IN_A_ROW,
        )


def approve(request: PageRequest) -> Response:
    terms, shown, seen = (
        (request.field("reason"), request.days()),
        request.fields("shown"),
        request.seen(),
    )
    results, skipped = request.decide_each(
        "server",
        find_server,
        lambda tx, s: approve_routine(tx, request.actor, s, *terms, shown=shown, seen=seen),
    )
    return request.done(approval_notice(results) + skipped)


def approval_notice(results: list[approvals.Approved]) -> str:
    named, until = _named([item.server for item in results]), results[0].expires_at
    notice = f"Approved {named} until {day(until)}." if until else f"Did not approve {named}."
    if left_out := sum(len(result.left_out) for result in results):
        notice += (
            f" Left out {counted(left_out, 'fingerprint')}: blocked, doubtful or not on the page."
        )
    if doubts := [doubt for result in results for doubt in result.left_open]:
        digests = some(doubt.digest[:12] for doubt in doubts)
        notice += f" Left open, until named by digest on the server's page: {digests}."
    if others := sum(len(result.other_alerts) for result in results):
        notice += f" Left open: {counted(others, 'high alert')} that no approval answers."
    return notice


def own(request: PageRequest) -> Response:
    owned, skipped = request.decide_each(
        "server",
        find_server,
        lambda tx, s: review.own(tx, request.actor, s, request.field("email")),
    )
    with request.reading() as tx:
        warning = owner_warning(tx, request.field("email"))
    notice = f"{owned[0].review.owner} now owns {_named(owned)}.{skipped}"
    if warning:
        return request.done(f"{WARNING}{notice} {warning}")
    # On a server's page, the review is still to come.
    return request.decided(notice) if request.here.startswith("/alerts/") else request.done(notice)


def block(request: PageRequest) -> Response:
    part = {name: request.field(name).strip() or None for name in ("version", "digest")}
    blocked, skipped = request.decide_each(
        "server",
        find_server,
        lambda tx, server: review.block(tx, request.actor, server, request.field("reason"), **part),
    )
    subject = blocked[0].review.blocks[-1].subject
    notice = f"Blocked {subject} of {_named(blocked)}."
    with request.reading() as tx:
        idle = [one for one in blocked if not block_matches(tx, one.id, one.review.blocks[-1])]
    if idle:
        notice += f" For {_named(idle)} it matches no install now, and holds for any that appears."
    to = f"/servers/{blocked[0].id}/incident" if len(blocked) == 1 else None
    return request.decided(notice + skipped, to)


def baseline(request: PageRequest) -> Response:
    reason = checked_reason(request.field("reason"))
    database = request.site.database
    steps = baselines.accept_baseline(database, request.actor, reason, seen=request.seen())
    done, deadline = 0, time.monotonic() + PATIENCE_SECONDS
    for done, left in steps:
        if left and time.monotonic() >= deadline:
            response = request.done(
                f"Accepted {done:,} of {done + left:,} servers so far. The rest follow in the "
                "background; the overview counts those in the baseline."
            )
            response.background = BackgroundTask(list, steps)
            return response
    return request.done(f"Accepted {counted(done, 'server')} as a baseline, still unreviewed.")


def _named(chosen: list[Server]) -> str:
    return chosen[0].label if len(chosen) == 1 else counted(len(chosen), "server")


PAGES = [
    Page("/servers", index),
    Form("/servers/approve", approve),
    Form("/servers/own", own),
    Form("/servers/block", block),
    Form("/servers/baseline", baseline),
]
