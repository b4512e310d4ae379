"""What everyone who signs in has: their own servers, and their own account."""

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
from roster_collector.admin.queries.console import servers_of
from roster_collector.admin.queries.directory import known_as
from roster_collector.admin.review.servers import own
from roster_collector.admin.review.subjects import find_server
from roster_collector.fleet.inventory.servers import review
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import servers
from roster_collector.values import NotFoundError
from roster_collector.web.console.pages.sign_in import address_of, enter
from roster_collector.web.console.serving.request import Form, Page, Visit


def index(visit: Visit) -> Response:
    with visit.reading() as tx:
        page = visit.listing(tx, servers_of(known_as(tx, visit.actor)))
    reviews = {row.id: review(row.review) for row in page.rows}
    return visit.render("mine.html", servers=page, reviews=reviews)


def claim(visit: Visit) -> Response:
    with visit.deciding() as tx:
        # The same answer whether or not it exists, since an owner may learn of no other server.
        query = servers_of(known_as(tx, visit.actor)).where(servers.c.id == visit.field("server"))
        if not (row := tx.execute(query).first()):
            raise NotFoundError("that is not one of your servers; claim one that you installed.")
        server = find_server(tx, row.id)
        if server.review.owner and not server.review.owner_left:
            raise CommandError(f"{server.review.owner} owns it; ask an admin to hand it over.")
        own(tx, visit.actor, server, visit.actor)
    return visit.done(f"You now own {server.label}.")


def account(visit: Visit) -> Response:
    with visit.reading() as tx:
        return visit.render(
            "account.html",
            account=load_account(tx, visit.actor),
            needs_current=_needs_current(visit, tx),
            min_length=MIN_LENGTH,
        )


def change_password(visit: Visit) -> Response:
    with visit.reading() as tx:
        needs_current = _needs_current(visit, tx)
    if needs_current:
        check_password(visit.site.database, visit.actor, visit.field("current"), address_of(visit))
    if visit.field("password") != visit.field("again"):
        raise CommandError("the two new passwords differ; type them again.")
    hashed = hash_password(visit.field("password"))
    with visit.deciding() as tx:
        set_password(tx, visit.actor, visit.actor, hashed)
        visit.cookie = start_session(tx, visit.actor, "password")
    done = visit.done("Your password is set, and your other sessions have ended.", "/")
    return enter(visit, visit.cookie, done)


def _needs_current(visit: Visit, tx: Transaction) -> bool:
    """A fresh sign-in link stands in for it, which is how a first or lost password is set."""
    user = visit.user
    return not (user and user.method == "link" and tx.now - user.started_at < LINK_MINUTES * 60)


PAGES = [
    Page("/mine", index, OWNER),
    Form("/mine/claim", claim, OWNER),
    Page("/account", account, OWNER),
    Form("/account/password", change_password, READER),
]
