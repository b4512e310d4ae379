"""People, and the laptops that have no agent."""

from functools import partial

from starlette.responses import Response

from roster_cli.errors import CommandError
from roster_collector.admin.queries.alerts import open_alerts_of
from roster_collector.admin.queries.devices import DeviceFilter, select_devices
from roster_collector.admin.queries.managed_devices import count_managed, select_without_agent
from roster_collector.admin.queries.people import (
    count_people_by_status,
    directory_entry,
    known_as,
    people_documents,
)
from roster_collector.admin.queries.servers import ServerFilter, select_servers
from roster_collector.admin.review.leavers import set_left
from roster_collector.fleet.inventory.devices import has_left
from roster_collector.integrations.directory.device_export import remove_managed
from roster_collector.values import checked_email
from roster_collector.web.console.pages.devices import tab_counts
from roster_collector.web.console.serving.request import Form, Page, PageRequest


def index(request: PageRequest) -> Response:
    with request.reading() as tx:
        text, status = request.query("q"), request.query("status")
        counts = count_people_by_status(tx, text)
        total = counts.get(status, 0) if status else sum(counts.values())
        page = request.fetched(partial(people_documents, tx, text, status), lambda: total)
        return request.render("people.html", people=page, counts=counts)


def show(request: PageRequest) -> Response:
    email = checked_email(request.query("email"))
    with request.reading() as tx:
        emails = known_as(tx, email)
        theirs = request.listing(select_servers(tx, ServerFilter(person=emails)))
        return request.render(
            "person.html",
            email=email,
            emails=emails,
            listed=directory_entry(tx, email),
            left=has_left(tx, email),
            devices=request.listing(select_devices(tx, DeviceFilter(person=emails)), "devices", 10),
            servers=theirs,
            flags=open_alerts_of(tx, theirs.rows),
        )


def mark(request: PageRequest) -> Response:
    email, left = checked_email(request.field("email")), request.field("left") == "yes"
    with request.deciding() as tx:
        if directory_entry(tx, email):
            raise CommandError(f"your directory lists {email}; change their status there.")
        set_left(tx, request.actor, email, left=left)
    return request.done(f"{email} {'has left' if left else 'is back'}.")


def without_agent(request: PageRequest) -> Response:
    with request.reading() as tx:
        return request.render(
            "without_agent.html",
            devices=request.listing(select_without_agent(tx, request.query("q"))),
            counts=tab_counts(tx, request.query("q")),
            managed=count_managed(tx),
        )


def remove_laptop(request: PageRequest) -> Response:
    with request.deciding() as tx:
        name = remove_managed(tx, request.actor, request.field("laptop"))
    return request.done(f"{name} is forgotten.")


PAGES = [
    Page("/people", index),
    Page("/person", show),
    Form("/person/left", mark),
    Page("/devices/missing", without_agent),
    Form("/devices/missing/remove", remove_laptop),
]
