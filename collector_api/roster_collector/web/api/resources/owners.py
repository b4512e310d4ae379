"""Mail, asking owners, and requests."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from roster_collector.admin.owners import asking, requests
from roster_collector.admin.queries import owners
from roster_collector.admin.queries.requests import request_document, select_requests
from roster_collector.admin.review.approvals import DEFAULT_DAYS
from roster_collector.admin.review.subjects import find_server
from roster_collector.integrations.mail import compose, settings
from roster_collector.values import Document, NotFoundError
from roster_collector.web.api.operation import Call, Days, Input, Operation, Reason, Seen, Text
from roster_collector.web.api.paging import Page, Paged, next_rows, page_of

State = Literal["open", "approved", "declined"]


class MailSettings(Input):
    url: Annotated[Text, Field(examples=["smtp://mail.example.com:587"])]
    sender: Text
    username: Text = ""
    password: Text = ""
    ca: Annotated[str, Field(max_length=2**19)] = ""
    domains: Annotated[tuple[Text, ...], Field(max_length=settings.MAX_DOMAINS)] = ()
    console_url: Text = ""


class MailServer(BaseModel):
    url: str
    sender: str
    username: str | None
    has_ca: bool
    domains: list[str]
    console_url: str
    ask_every_days: int | None
    state: Literal["new", "ok", "failing"]
    last_sent_at: str | None
    error: str | None


class Recipient(Input):
    email: Text = ""


class MailPreview(BaseModel):
    to: str
    subject: str
    body: str


class Schedule(Input):
    days: Annotated[int, Field(ge=1, le=asking.MAX_SCHEDULE_DAYS)] | None


class Ownerless(BaseModel):
    id: str
    label: str
    device_count: int
    state: Literal["not-asked", "asked", "handed-over"]
    asked: int
    answered: int
    suggested: str | None


class AskQuery(Paged):
    server: Text | None = None


class Ask(BaseModel):
    server_id: str
    label: str
    email: str
    named_by: str | None
    asked_at: str
    mails: int
    state: str
    note: str | None
    answered_at: str | None
    mail_error: str | None


class RequestQuery(Paged):
    state: State | None = None


class ServerRequest(BaseModel):
    id: int
    server_id: str
    label: str
    identity: str
    version: str | None
    reason: str
    person: str | None
    hostname: str | None
    user: str | None
    state: State
    note: str | None
    line: str | None
    decided_by: str | None
    created_at: str
    decided_at: str | None


class Declining(Input):
    reason: Reason


class Granting(Declining):
    version: Text = ""
    days: Days = DEFAULT_DAYS
    seen: Seen = None


def get_mail(call: Call) -> Document:
    """The mail server, and how mail fares. Its password never comes back out."""
    if not (found := settings.mail_document(call.tx)):
        raise NotFoundError("mail is off.")
    return found


def set_mail(call: Call, args: MailSettings) -> Document:
    """Name the mail server."""
    settings.set_server(call.tx, call.actor, **args.model_dump())
    return get_mail(call)


def end_mail(call: Call) -> None:
    """Send no more, and end every personal link."""
    settings.turn_off(call.tx, call.actor)


def test_mail(call: Call, args: Recipient) -> None:
    """Send a test now."""
    settings.send_test(call.database, args.email)


def preview_mail(call: Call, args: Recipient) -> Document:
    """What asking would send one person."""
    return compose.preview(call.tx, args.email)._asdict()


def list_ownerless(call: Call, args: Paged) -> Document:
    """List the servers in use that have no owner."""
    rows = next_rows(args, owners.select_ownerless(call.tx))
    return page_of(args, (owners.ownerless_document(call.tx, row) for row in rows))


def list_asks(call: Call, args: AskQuery) -> Document:
    """List who was asked, with the latest answers first."""
    found = owners.select_asks(call.tx, server=args.server and find_server(call.tx, args.server).id)
    rows = found.rows(args.limit + 1, args.number)
    return page_of(args, map(owners.ask_document, rows), args.number + args.limit)


def ask_owners(call: Call) -> asking.Asked:
    """Ask the users of every ownerless server. The mail leaves in the background."""
    return asking.ask_users(call.tx, call.actor)


def schedule_asking(call: Call, args: Schedule) -> None:
    """Ask every so many days, or with null no more."""
    asking.schedule(call.tx, call.actor, args.days)


def accept_owners(call: Call) -> dict[str, str]:
    """Accept every suggested owner. Returns them by server id."""
    return asking.accept_suggestions(call.database, call.actor)


def list_requests(call: Call, args: RequestQuery) -> Document:
    """List people's requests for servers."""
    rows = next_rows(args, select_requests(call.tx, state=args.state))
    return page_of(args, map(request_document, rows))


def approve_request(call: Call, args: Granting) -> Document:
    """Approve one version, and send whoever asked its pinned line."""
    row = requests.find_request(call.tx, call.path["id"])
    requests.grant(call.tx, call.actor, row, **args.model_dump())
    return request_document(select_requests(call.tx, number=row.id).rows()[0])


def decline_request(call: Call, args: Declining) -> Document:
    """Say no. This blocks nothing."""
    row = requests.find_request(call.tx, call.path["id"])
    requests.decline(call.tx, call.actor, row, args.reason)
    return request_document(select_requests(call.tx, number=row.id).rows()[0])


OPERATIONS = [
    Operation("GET", "/mail", get_mail, MailServer),
    Operation("PUT", "/mail", set_mail, MailServer),
    Operation("DELETE", "/mail", end_mail),
    Operation("POST", "/mail/test", test_mail),
    Operation("GET", "/mail/preview", preview_mail, MailPreview),
    Operation("GET", "/owners/missing", list_ownerless, Page[Ownerless]),
    Operation("GET", "/owners/asks", list_asks, Page[Ask]),
    Operation("POST", "/owners/ask", ask_owners, asking.Asked),
    Operation("PUT", "/owners/schedule", schedule_asking),
    Operation("POST", "/owners/accept", accept_owners, dict[str, str]),
    Operation("GET", "/requests", list_requests, Page[ServerRequest]),
    Operation("POST", "/requests/{id}/approve", approve_request, ServerRequest),
    Operation("POST", "/requests/{id}/decline", decline_request, ServerRequest),
]
