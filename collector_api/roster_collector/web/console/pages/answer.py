"""The page behind a mail's link. The link is its credential, and opening it changes nothing."""

from collections.abc import Callable

from starlette.responses import Response

from roster_cli.errors import CommandError
from roster_collector.admin.owners import answers
from roster_collector.admin.owners.addressing import holder_of
from roster_collector.admin.owners.requests import request_on_the_web
from roster_collector.admin.queries.owners import select_asks
from roster_collector.admin.queries.people import known_as
from roster_collector.admin.queries.requests import select_requests
from roster_collector.store.database import Transaction
from roster_collector.values import NotFoundError
from roster_collector.web.console.serving.refill import Refused
from roster_collector.web.console.serving.request import PAGE_SIZE, Form, Page, PageRequest

Step = Callable[[PageRequest, Transaction, str], str]


def show(request: PageRequest) -> Response:
    try:
        with request.reading() as tx:
            return _page(request, tx, holder_of(tx, request.path("token")))
    except NotFoundError as error:
        return request.render("answer.html", 404, email=None, fault=str(error))


def _page(request: PageRequest, tx: Transaction, email: str, fault: str = "") -> Response:
    rows = select_asks(tx, email=email).rows()
    waiting = [row for row in rows if row.is_open and not row.answer]
    answered = [row for row in rows if row.answered_at][:PAGE_SIZE]
    unused = [row.server_id for row in answered if row.answer == "unused"]
    return request.render(
        "answer.html",
        400 if fault else 200,
        email=email,
        fault=fault,
        link=f"/answer/{request.path('token')}",
        waiting=waiting[:PAGE_SIZE],
        more=len(waiting[PAGE_SIZE:]),
        answered=answered,
        commands={each: answers.removal_command(tx, email, each) for each in unused},
        requests=select_requests(tx, person=known_as(tx, email)).rows(PAGE_SIZE),
    )


def _form(name: str, step: Step) -> Form:
    def answer(request: PageRequest) -> Response:
        try:
            with request.deciding() as tx:
                notice = step(request, tx, holder_of(tx, request.path("token")))
        except NotFoundError:
            raise
        except CommandError as error:
            request.refused = Refused(request.form, str(error))
            with request.reading() as tx:
                return _page(request, tx, holder_of(tx, request.path("token")), str(error))
        return request.done(notice, f"/answer/{request.path('token')}")

    return Form(f"/answer/{{token}}/{name}", answer, None)


def _take(request: PageRequest, tx: Transaction, email: str) -> str:
    label = answers.take(tx, email, request.field("server"), request.field("purpose"))
    return f"Thank you. You now own {label}."


def _colleague(request: PageRequest, tx: Transaction, email: str) -> str:
    label = answers.name_colleague(tx, email, request.field("server"), request.field("colleague"))
    return f"Thank you. We will ask them about {label}."


def _unused(request: PageRequest, tx: Transaction, email: str) -> str:
    label = answers.disown(tx, email, request.field("server"))
    return f"Thank you. We won't ask about {label} again."


def send_request(request: PageRequest, tx: Transaction, email: str) -> str:
    request_on_the_web(tx, email, request.field("name"), request.field("reason"))
    return "The security team has your request. The answer will be on this page."


PAGES = [
    Page("/answer/{token}", show, None),
    _form("take", _take),
    _form("colleague", _colleague),
    _form("unused", _unused),
    _form("request", send_request),
]
