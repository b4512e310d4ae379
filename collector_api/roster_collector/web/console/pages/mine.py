"""What everyone who signs in has: their own servers, and their own account."""

from starlette.exceptions import HTTPException
from starlette.responses import Response

from roster_cli.errors import CommandError
from roster_collector.admin.access.accounts import OWNER, READER, load_account
from roster_collector.admin.access.passwords import (
    MIN_LENGTH,
    check_password,
    hash_password,
    set_password,
)
from roster_collector.admin.access.sessions import LINK_MINUTES, start_session
from roster_collector.admin.queries.alerts import AlertFilter, select_alerts
from roster_collector.admin.queries.devices import DeviceFilter, select_devices
from roster_collector.admin.queries.installs import InstallFilter, select_installs
from roster_collector.admin.queries.people import known_as
from roster_collector.admin.queries.requests import select_requests
from roster_collector.admin.queries.servers import ServerFilter, select_servers
from roster_collector.admin.review.servers import own
from roster_collector.admin.review.subjects import find_server
from roster_collector.fleet.inventory.servers import review
from roster_collector.store.database import Transaction
from roster_collector.values import NotFoundError
from roster_collector.web.console.pages.answer import send_request
from roster_collector.web.console.pages.sign_in import address_of, enter
from roster_collector.web.console.serving.request import PAGE_SIZE, Form, Page, PageRequest


def index(request: PageRequest) -> Response:
    with request.reading() as tx:
        page = request.listing(select_servers(tx, ServerFilter(person=known_as(tx, request.actor))))
        warnings = {row.id: _warnings(tx, row.id) for row in page.rows}
        asked = select_requests(tx, person=known_as(tx, request.actor)).rows(PAGE_SIZE)
    reviews = {row.id: review(row.review) for row in page.rows}
    return request.render(
        "mine.html", servers=page, reviews=reviews, warnings=warnings, requests=asked
    )


def own_server(request: PageRequest) -> Response:
    """A server's page for someone who may see no other server, person, laptop or alert."""
    with request.reading() as tx:
        emails = known_as(tx, request.actor)
        if not (row := select_servers(tx, ServerFilter(id=request.path(), person=emails)).first()):
            # The same answer whether or not it exists.
            raise HTTPException(403, "that is not one of your servers; others need another role.")
        laptops = [each.id for each in select_devices(tx, DeviceFilter(person=emails)).rows()]
        theirs = select_installs(tx, InstallFilter(server=row.id, device=laptops), with_device=True)
        return request.render(
            "own_server.html",
            server=row,
            review=review(row.review),
            is_owner=row.owner in emails,
            warnings=_warnings(tx, row.id),
            installs=request.listing(theirs),
        )


def _warnings(tx: Transaction, server_id: str) -> list[str]:
    """An owner may not read alerts, so the pages tell of grave ones in words of their own."""
    grave = select_alerts(tx, AlertFilter(server=server_id, resolved=False, min_severity="high"))
    return sorted({alert.kind for alert in grave.rows() if alert.state != "acknowledged"})


def claim(request: PageRequest) -> Response:
    with request.deciding() as tx:
        # The same answer whether or not it exists, since an owner may learn of no other server.
        wanted = ServerFilter(id=request.field("server"), person=known_as(tx, request.actor))
        if not (row := select_servers(tx, wanted).first()):
            raise NotFoundError("that is not one of your servers; claim one that you installed.")
        server = find_server(tx, row.id)
        if server.review.owner and not server.review.owner_left:
            raise CommandError(f"{server.review.owner} owns it; ask an admin to hand it over.")
        own(tx, request.actor, server, request.actor)
    return request.done(f"You now own {server.label}.")


def ask_for(request: PageRequest) -> Response:
    with request.deciding() as tx:
        return request.done(send_request(request, tx, request.actor))


def account(request: PageRequest) -> Response:
    with request.reading() as tx:
        return request.render(
            "account.html",
            account=load_account(tx, request.actor),
            needs_current=_needs_current(request, tx),
            min_length=MIN_LENGTH,
        )


def change_password(request: PageRequest) -> Response:
    with request.reading() as tx:
        needs_current = _needs_current(request, tx)
    if needs_current:
        check_password(
            request.site.database, request.actor, request.field("current"), address_of(request)
        )
    if request.field("password") != request.field("again"):
        raise CommandError("the two new passwords differ; type them again.")
    hashed = hash_password(request.field("password"))
    with request.deciding() as tx:
        set_password(tx, request.actor, request.actor, hashed)
        request.cookie = start_session(tx, request.actor, "password")
    done = request.done("Your password is set, and your other sessions have ended.", "/")
    return enter(request, request.cookie, done)


def _needs_current(request: PageRequest, tx: Transaction) -> bool:
    """A fresh sign-in link stands in for it, which is how a first or lost password is set."""
    user = request.user
    return not (user and user.method == "link" and tx.now - user.started_at < LINK_MINUTES * 60)


PAGES = [
    Page("/mine", index, OWNER),
    Form("/mine/claim", claim, OWNER),
    Form("/mine/request", ask_for, OWNER),
    Page("/account", account, OWNER),
    Form("/account/password", change_password, READER),
]
