"""Devices, what each runs, and assigning, retiring and revoking them."""

from dataclasses import replace

from starlette.responses import Response

from roster_cli.output import counted
from roster_collector.admin.queries.alerts import AlertFilter, select_alerts
from roster_collector.admin.queries.devices import DeviceFilter, select_devices
from roster_collector.admin.queries.installs import (
    InstallFilter,
    missing_fingerprints,
    select_installs,
)
from roster_collector.admin.queries.managed_devices import select_without_agent
from roster_collector.admin.queries.selection import Row
from roster_collector.admin.review import devices as review
from roster_collector.admin.review.subjects import find_device
from roster_collector.fleet.inventory.servers import review as stored_review
from roster_collector.rules.coverage import blocking, parts
from roster_collector.rules.model import Tracked
from roster_collector.store.database import Transaction
from roster_collector.web.console.serving.request import Form, Page, PageRequest
from roster_inventory.codec import parse

_TABS = {
    "silent": DeviceFilter(status="silent"),
    "gaps": DeviceFilter(has_gaps=True),
    "unassigned": DeviceFilter(counting=True, has_person=False),
    "former": DeviceFilter(counting=False),
}


def index(request: PageRequest) -> Response:
    text = request.query("q")
    tab = _TABS.get(request.query("status"), _everything(text))
    with request.reading() as tx:
        page = request.listing(select_devices(tx, replace(tab, search=text)))
        ids = [row.id for row in page.rows]
        theirs = select_installs(tx, InstallFilter(device=ids))
        shows_all = tab == DeviceFilter() and page.total == len(ids)
        return request.render(
            "devices.html",
            devices=page,
            installs=theirs.count_by("device_id"),
            counts=tab_counts(tx, text, ids if shows_all else None),
        )


def tab_counts(tx: Transaction, text: str, matches: list[str] | None = None) -> dict[str, int]:
    """`matches` are all the devices that the search finds, and spare it reading the rest again."""
    tabs = {"": _everything(text), **_TABS}
    unread = InstallFilter(unfingerprinted=True, search=text)
    return {
        **{
            name: select_devices(tx, replace(tab, id=matches, search=text)).count()
            for name, tab in tabs.items()
        },
        "unfingerprinted": select_installs(tx, unread, with_server=bool(text)).count(),
        "missing": select_without_agent(tx, text).count(),
    }


def _everything(text: str) -> DeviceFilter:
    """A search also finds those that no longer count."""
    return DeviceFilter(counting=None if text else True)


def unfingerprinted(request: PageRequest) -> Response:
    wanted = InstallFilter(unfingerprinted=True, search=request.query("q"))
    with request.reading() as tx:
        page = request.listing(select_installs(tx, wanted, with_device=True, with_server=True))
        reasons = missing_fingerprints(tx, page.rows)
        return request.render(
            "unfingerprinted.html",
            installs=page,
            reasons=reasons,
            counts=tab_counts(tx, wanted.search),
        )


def show(request: PageRequest) -> Response:
    with request.reading() as tx:
        device = find_device(tx, request.path())
        page = request.listing(
            select_installs(tx, InstallFilter(device=device.id), with_server=True)
        )
        alerts = select_alerts(tx, AlertFilter(device=device.id), "worst-latest", detailed=True)
        return request.render(
            "device.html",
            device=device,
            installs=page,
            entries=[_entry(row, tx.now) for row in page.rows],
            alerts=request.listing(alerts, "alerts", 5),
        )


def _entry(row: Row, now: int) -> tuple[Row, Tracked, str]:
    """An approved server may still have blocked or unapproved bytes on this laptop."""
    tracked, decided = parse(Tracked, row.tracked), stored_review(row.review)
    if blocking(tracked, decided.blocks):
        return row, tracked, "blocked"
    if decided.approval and any(parts(tracked, decided.approval)):
        return row, tracked, "unreviewed"
    return row, tracked, decided.status(now)


def assign(request: PageRequest) -> Response:
    with request.deciding() as tx:
        device = find_device(tx, request.path())
        review.assign(tx, request.actor, device, request.field("email").strip())
        person = find_device(tx, device.id).person
    return request.done(f"{device.hostname} belongs to {person or 'nobody known'}.")


def retire(request: PageRequest) -> Response:
    done, skipped = request.decide_each(
        "device",
        find_device,
        lambda tx, device: review.retire(tx, request.actor, device, request.field("reason")),
    )
    retired = counted(len(done), "device")
    return request.done(f"Retired {retired}. One that reports counts again.{skipped}")


def revoke(request: PageRequest) -> Response:
    with request.deciding() as tx:
        device = find_device(tx, request.path())
        review.revoke(tx, request.actor, device, request.field("reason"))
    return request.done(f"Revoked {device.hostname}. Its reports are refused from now on.")


PAGES = [
    Page("/devices", index),
    Page("/devices/unfingerprinted", unfingerprinted),
    Form("/devices/retire", retire),
    Page("/devices/{id}", show),
    Form("/devices/{id}/assign", assign),
    Form("/devices/{id}/revoke", revoke),
]
