"""The lead's side of mail, asking owners and requests."""

from starlette.responses import Response

from roster_cli.output import counted
from roster_collector.admin.owners import asking, requests
from roster_collector.admin.queries import owners
from roster_collector.admin.queries.requests import select_requests
from roster_collector.admin.queries.selection import Selection
from roster_collector.admin.review.approvals import newest_evidence
from roster_collector.integrations.mail import compose, settings
from roster_collector.rules.model import Server
from roster_collector.store.database import Transaction
from roster_collector.web.console.serving.request import Form, Page, PageRequest, whole_number

_ROWS = 15


def index(request: PageRequest) -> Response:
    with request.reading() as tx:
        text = request.query("q")
        page = request.listing(owners.select_ownerless(tx, text))
        return request.render(
            "owners.html",
            mail=settings.mail_document(tx),
            total=owners.select_ownerless(tx).count(),
            page=page,
            servers=[owners.ownerless_document(tx, row) for row in page.rows],
            asks=_asks(request, owners.select_asks(tx, search=text)),
            requests=request.listing(select_requests(tx, search=text), "requests", _ROWS),
        )


def people_section(request: PageRequest, tx: Transaction, server: Server) -> dict[str, object]:
    """For a server's page: who asks for it, and who was asked about it."""
    rows = select_requests(tx, state="open", server=server.id).rows(_ROWS)
    return {
        "requests": [(row, requests.proposed_version(tx, row, server)) for row in rows],
        "asks": _asks(request, owners.select_asks(tx, server=server.id)),
        "seen": newest_evidence(tx),
    }


def _asks(request: PageRequest, found: Selection) -> object:
    page = request.listing(found, "asks", _ROWS)
    return {"page": page, "rows": list(map(owners.ask_document, page.rows))}


def ask(request: PageRequest) -> Response:
    with request.deciding() as tx:
        asked = asking.ask_users(tx, request.actor)
    notice = "There is nobody new to ask."
    if asked.people:
        notice = (
            f"Asking about {counted(asked.servers, 'server')}: {counted(asked.people, 'mail')}."
        )
    if asked.unreachable:
        notice += f" Left out, as not in the directory or at your domains: {asked.unreachable:,}."
    return request.done(notice)


def schedule(request: PageRequest) -> Response:
    days = whole_number(request.field("days")) or None
    with request.deciding() as tx:
        asking.schedule(tx, request.actor, days)
    return request.done(f"Asking every {counted(days, 'day')}." if days else "The schedule is off.")


def accept(request: PageRequest) -> Response:
    accepted = asking.accept_suggestions(request.site.database, request.actor)
    return request.done(f"Gave {counted(len(accepted), 'server')} the suggested owner.")


def preview(request: PageRequest) -> Response:
    with request.reading() as tx:
        return request.render("mail_preview.html", mail=compose.preview(tx, request.query("email")))


def approve(request: PageRequest) -> Response:
    with request.deciding() as tx:
        row = requests.find_request(tx, request.path())
        requests.grant(
            tx,
            request.actor,
            row,
            request.field("reason"),
            version=request.field("version"),
            days=request.days(),
            seen=request.seen(),
        )
    return request.decided(f"Approved. {row.person or row.user} gets the line to paste.")


def decline(request: PageRequest) -> Response:
    with request.deciding() as tx:
        row = requests.find_request(tx, request.path())
        requests.decline(tx, request.actor, row, request.field("reason"))
    return request.decided(f"Declined. {row.person or row.user} gets your reason.")


def set_mail(request: PageRequest) -> Response:
    names = ("url", "sender", "username", "password", "ca", "console_url")
    typed = {name: request.field(name) for name in names}
    with request.deciding() as tx:
        settings.set_server(tx, request.actor, domains=request.fields("domains"), **typed)
    return request.done("Mail is set up. Send a test to be sure.")


def try_mail(request: PageRequest) -> Response:
    settings.send_test(request.site.database, request.field("email"))
    return request.done("The mail server took the test.")


def end_mail(request: PageRequest) -> Response:
    with request.deciding() as tx:
        settings.turn_off(tx, request.actor)
    return request.done("Mail is off, and no personal link works any more.")


PAGES = [
    Page("/owners", index),
    Page("/owners/preview", preview),
    Form("/owners/ask", ask),
    Form("/owners/schedule", schedule),
    Form("/owners/accept", accept),
    Form("/owners/requests/{id}/approve", approve),
    Form("/owners/requests/{id}/decline", decline),
    Form("/settings/mail/set", set_mail),
    Form("/settings/mail/test", try_mail),
    Form("/settings/mail/off", end_mail),
]
