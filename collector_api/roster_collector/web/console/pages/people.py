"""People, the laptops that have no agent, and the imports that both come from."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

import sqlalchemy as sa
from starlette.responses import Response

from roster_cli.errors import CommandError
from roster_collector.admin.queries.console import DEVICES, Row, open_alerts_of, servers_of
from roster_collector.admin.queries.directory import (
    count_managed,
    known_as,
    people_documents,
    without_agent_documents,
)
from roster_collector.admin.review.leavers import set_left
from roster_collector.fleet.inventory.devices import has_left
from roster_collector.integrations.directory.device_export import import_devices
from roster_collector.integrations.directory.people_export import import_people
from roster_collector.integrations.directory.sheets import MAX_BYTES as MAX_IMPORT_BYTES
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import devices
from roster_collector.store.tables.directory import addresses, people
from roster_collector.values import checked_email
from roster_collector.web.console.serving.request import MAX_FORM_BYTES, Form, Page, Visit

_MAX_UPLOAD = MAX_IMPORT_BYTES + MAX_FORM_BYTES


class Imported(Protocol):
    @property
    def summary(self) -> str: ...


def index(visit: Visit) -> Response:
    with visit.reading() as tx:
        fetch = partial(people_documents, tx, visit.query("q"), visit.query("status"))
        return visit.render("people.html", people=visit.fetched(fetch))


def show(visit: Visit) -> Response:
    email = checked_email(visit.query("email"))
    with visit.reading() as tx:
        emails = known_as(tx, email)
        theirs = visit.listing(tx, servers_of(emails))
        return visit.render(
            "person.html",
            email=email,
            emails=emails,
            listed=_listed(tx, email),
            left=has_left(tx, email),
            devices=visit.listing(tx, DEVICES.where(devices.c.person.in_(emails)), "devices", 10),
            servers=theirs,
            flags=open_alerts_of(tx, theirs.rows),
        )


def mark(visit: Visit) -> Response:
    email, left = checked_email(visit.field("email")), visit.field("left") == "yes"
    with visit.deciding() as tx:
        if _listed(tx, email):
            raise CommandError(f"your directory lists {email}; change their status there.")
        set_left(tx, visit.actor, email, left=left)
    return visit.done(f"{email} {'has left' if left else 'is back'}.")


def without_agent(visit: Visit) -> Response:
    with visit.reading() as tx:
        return visit.render(
            "without_agent.html",
            devices=visit.fetched(partial(without_agent_documents, tx, visit.query("q"))),
            managed=count_managed(tx),
        )


def _listed(tx: Transaction, email: str) -> Row | None:
    query = sa.select(people).join(addresses, addresses.c.person_id == people.c.id)
    return tx.execute(query.where(addresses.c.email == email)).first()


def _import(importer: Callable[..., Imported], visit: Visit) -> Response:
    data = visit.upload("file")
    with visit.deciding() as tx:
        result = importer(tx, visit.actor, data, complete=bool(visit.field("complete")))
    return visit.done(result.summary)


PAGES = [
    Page("/people", index),
    Form("/people/import", partial(_import, import_people), max_bytes=_MAX_UPLOAD),
    Page("/person", show),
    Form("/person/left", mark),
    Page("/devices/missing", without_agent),
    Form("/devices/import", partial(_import, import_devices), max_bytes=_MAX_UPLOAD),
]
