"""Devices, what each runs, and assigning, retiring and revoking them."""

import sqlalchemy as sa
from starlette.responses import Response

from roster_cli.output import counted
from roster_collector.admin.queries.console import ALERTS, DEVICES, Row, tally
from roster_collector.admin.queries.filters import devices_matching, has_gaps
from roster_collector.admin.review import devices as review
from roster_collector.admin.review.subjects import find_device
from roster_collector.fleet.inventory.devices import COUNTING
from roster_collector.fleet.inventory.servers import review as stored_review
from roster_collector.rules.alert_kinds import State
from roster_collector.rules.conditions import blocking
from roster_collector.rules.model import Tracked
from roster_collector.store.tables.core import alerts, devices, evidence, installs, servers
from roster_collector.web.console.serving.request import Form, Page, Visit
from roster_inventory.codec import parse

_COUNTING = devices.c.status.in_(COUNTING)
_TABS = {
    "silent": devices.c.status == "silent",
    "gaps": has_gaps(),
    "unassigned": _COUNTING & devices.c.person.is_(None),
    "former": ~_COUNTING,
}


def index(visit: Visit) -> Response:
    text = visit.query("q")
    tab = _TABS.get(visit.query("status"), sa.true() if text else _COUNTING)
    with visit.reading() as tx:
        page = visit.listing(tx, DEVICES.where(tab, devices_matching(text)))
        theirs = installs.c.device_id.in_([row.id for row in page.rows])
        return visit.render(
            "devices.html",
            devices=page,
            installs=tally(tx, installs.c.device_id, theirs, installs.c.present),
        )


def show(visit: Visit) -> Response:
    with visit.reading() as tx:
        device = find_device(tx, visit.path())
        its = installs.c.device_id == device.id
        entries = (
            sa.select(installs.c.server_id, installs.c.tracked, servers.c.label, servers.c.review)
            .join(servers, servers.c.id == installs.c.server_id)
            .where(its, installs.c.present)
        )
        page = visit.listing(tx, entries.order_by(servers.c.label, installs.c.id))
        # Evidence about the device itself has install 0.
        subjects = sa.union_all(sa.select(installs.c.id).where(its), sa.select(sa.literal(0)))
        involved = sa.select(evidence.c.alert_id).where(
            evidence.c.install_id.in_(subjects),
            evidence.c.device_id == device.id,
            evidence.c.state == State.OPEN,
        )
        return visit.render(
            "device.html",
            device=device,
            installs=page,
            entries=[_entry(row, tx.now) for row in page.rows],
            alerts=visit.listing(tx, ALERTS.where(alerts.c.id.in_(involved)), "alerts", 5),
        )


def _entry(row: Row, now: int) -> tuple[Row, Tracked, str]:
    """An approved server may still have blocked or unapproved bytes on this laptop."""
    tracked, decided = parse(Tracked, row.tracked), stored_review(row.review)
    if blocking(tracked, decided.blocks):
        return row, tracked, "blocked"
    if decided.approval and tracked.artifact and not decided.approval.covers(tracked.artifact):
        return row, tracked, "unreviewed"
    return row, tracked, decided.status(now)


def assign(visit: Visit) -> Response:
    with visit.deciding() as tx:
        device = find_device(tx, visit.path())
        review.assign(tx, visit.actor, device, visit.field("email").strip())
        person = find_device(tx, device.id).person
    return visit.done(f"{device.hostname} belongs to {person or 'nobody known'}.")


def retire(visit: Visit) -> Response:
    done, skipped = visit.decide_each(
        "device",
        find_device,
        lambda tx, device: review.retire(tx, visit.actor, device, visit.field("reason")),
    )
    retired = counted(len(done), "device")
    return visit.done(f"Retired {retired}. One that reports counts again.{skipped}")


def revoke(visit: Visit) -> Response:
    with visit.deciding() as tx:
        device = find_device(tx, visit.path())
        review.revoke(tx, visit.actor, device, visit.field("reason"))
    return visit.done(f"Revoked {device.hostname}. Its reports are refused from now on.")


PAGES = [
    Page("/devices", index),
    Form("/devices/retire", retire),
    Page("/devices/{id}", show),
    Form("/devices/{id}/assign", assign),
    Form("/devices/{id}/revoke", revoke),
]
