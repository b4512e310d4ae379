"""Routine releases, the rule that accepts them, and the registries that confirm them."""

from functools import partial

from starlette.responses import Response

from roster_cli.errors import CommandError
from roster_cli.output import counted
from roster_collector.admin.queries.routine import (
    published_documents,
    routine_documents,
    routine_server_ids,
)
from roster_collector.admin.review import routine
from roster_collector.admin.review.approvals import newest_evidence
from roster_collector.admin.review.subjects import find_server
from roster_collector.integrations.registries import settings
from roster_collector.web.console.serving.request import Form, Page, PageRequest

_PUBLISHED = 100


def index(request: PageRequest) -> Response:
    with request.reading() as tx:
        return request.render(
            "releases.html",
            seen=newest_evidence(tx),
            waiting=request.fetched(
                partial(routine_documents, tx), lambda: len(routine_server_ids(tx))
            ),
            published=published_documents(tx, _PUBLISHED),
            rule=routine.rule_document(tx),
            is_watched=bool(settings.registry_documents(tx)),
        )


def accept(request: PageRequest) -> Response:
    reason, seen = request.field("reason"), request.seen()
    done, skipped = request.decide_each(
        "server",
        find_server,
        lambda tx, one: routine.accept(tx, request.actor, one, reason, seen=seen),
    )
    return request.done(f"Accepted {counted(sum(map(len, done)), 'routine release')}.{skipped}")


def set_rule(request: PageRequest) -> Response:
    try:
        hours = None if request.field("off") else float(request.field("hours"))
    except ValueError:
        raise CommandError("give the hours as a number, like 72.") from None
    with request.deciding() as tx:
        routine.set_rule(tx, request.actor, hours)
    return request.done("The rule is off." if hours is None else "The rule is on.")


def add_registry(request: PageRequest) -> Response:
    with request.deciding() as tx:
        settings.add_registry(
            tx,
            request.actor,
            request.field("ecosystem"),
            request.field("url"),
            token=request.field("token"),
            proxy=request.field("proxy"),
            ca=request.field("ca"),
            mirror=bool(request.field("mirror")),
        )
    return request.done("The registry is added. Its first round starts within seconds.")


def check_registries(request: PageRequest) -> Response:
    with request.deciding() as tx:
        if not settings.load_registries(tx):
            raise CommandError("no registry is named; add one first.")
        settings.check_soon(tx)
    return request.done("A round starts within seconds.")


def remove_registry(request: PageRequest) -> Response:
    with request.deciding() as tx:
        settings.remove_registry(tx, request.actor, request.field("registry"))
    return request.done("That registry is no longer contacted.")


PAGES = [
    Page("/releases", index),
    Form("/releases/accept", accept),
    Form("/releases/rule", set_rule),
    Form("/settings/registries/add", add_registry),
    Form("/settings/registries/check", check_registries),
    Form("/settings/registries/remove", remove_registry),
]
