"""Enrolment tokens, sinks, accounts and API tokens."""

from collections.abc import Callable

from starlette.responses import Response

from roster_cli.errors import CommandError
from roster_collector.admin.access import accounts, tokens
from roster_collector.admin.access.sessions import LINK_MINUTES, create_link
from roster_collector.admin.queries.tokens import token_documents
from roster_collector.integrations.mail.settings import mail_document
from roster_collector.integrations.registries.settings import registry_documents
from roster_collector.integrations.sinks import sinks
from roster_collector.store.database import Transaction
from roster_collector.values import checked_email, checked_reason, seconds_in
from roster_collector.web.console.serving.once import PATH, Secret, make_once, show_secret
from roster_collector.web.console.serving.request import Form, Page, PageRequest

# The least role that sees each, and its rows, which templates/settings/<name>.html draws.
SECTIONS: dict[str, tuple[str, Callable[[Transaction], object]]] = {
    "enrolment": (accounts.ADMIN, token_documents),
    "sinks": (accounts.READER, sinks.sink_documents),
    "mail": (accounts.READER, mail_document),
    "registries": (accounts.READER, registry_documents),
    "accounts": (accounts.ADMIN, accounts.list_accounts),
    "api": (accounts.ADMIN, tokens.api_token_documents),
}


def index(request: PageRequest) -> Response:
    with request.reading() as tx:
        sections = {name: load(tx) for name, (role, load) in SECTIONS.items() if request.may(role)}
    return request.render("settings.html", sections=sections)


def add_token(request: PageRequest) -> Response:
    label = checked_reason(request.field("label"), required=False)
    about = (
        "Put it in your MDM's profile for the agent, or enrol one laptop by hand and start its "
        "agent. If laptops reach the collector through a proxy, use that address."
    )

    def make(tx: Transaction) -> Secret:
        _, token = tokens.create_token(tx, request.actor, seconds_in(request.days()), label)
        enrol = f"mcp-roster enroll --collector {request.site.ingest_url} --token {token}"
        return Secret("Enrolment token", token, about, (enrol, "mcp-roster run"))

    return make_once(request, make)


def remove_token(request: PageRequest) -> Response:
    with request.deciding() as tx:
        tokens.revoke_token(tx, request.actor, request.field("token"))
    return request.done("That token enrols no more devices. Those that it enrolled stay.")


def add_sink(request: PageRequest) -> Response:
    def make(tx: Transaction) -> Secret | None:
        sink = sinks.add_sink(
            tx,
            request.actor,
            request.field("kind"),
            request.field("url"),
            min_severity=request.field("min_severity"),
            label=request.field("label"),
            token=request.field("token"),
        )
        about = "The receiver checks each message's Standard Webhooks signature with it."
        return Secret("Signing secret", sink["secret"], about) if sink["secret"] else None

    return make_once(request, make, "The sink is added. Send it a test to be sure.")


def try_sink(request: PageRequest) -> Response:
    if failure := sinks.try_sink(request.site.database, request.field("sink")):
        raise CommandError(f"the test message did not arrive: {failure}")
    return request.done("The test message arrived.")


def remove_sink(request: PageRequest) -> Response:
    with request.deciding() as tx:
        sinks.remove_sink(tx, request.actor, request.field("sink"))
    return request.done("The sink is removed.")


def save_account(request: PageRequest) -> Response:
    with request.deciding() as tx:
        email = accounts.save_account(
            tx, request.actor, _someone_else(request), request.field("role")
        )
    return request.done(f"{email} has the {request.field('role')} role.")


def remove_account(request: PageRequest) -> Response:
    with request.deciding() as tx:
        accounts.remove_account(tx, request.actor, _someone_else(request))
    return request.done(accounts.REMOVED)


def make_link(request: PageRequest) -> Response:
    email = checked_email(request.field("email"))
    about = f"It signs {email} in once, within {LINK_MINUTES} minutes, to choose a password."

    def make(tx: Transaction) -> Secret:
        link = create_link(tx, request.site.url, request.actor, email, request.actor)
        return Secret("Sign-in link", link, about)

    return make_once(request, make)


def add_api_token(request: PageRequest) -> Response:
    role = next((role for role in tokens.ROLES if role == request.field("role")), None)
    if role is None:
        raise CommandError(f"choose a role from {', '.join(tokens.ROLES)}.")

    def make(tx: Transaction) -> Secret:
        made = tokens.create_api_token(
            tx, request.actor, request.field("name"), role, request.days(), holder=request.actor
        )
        return Secret("API token", made["token"], "Send it as a bearer token.")

    return make_once(request, make)


def remove_api_token(request: PageRequest) -> Response:
    with request.deciding() as tx:
        tokens.revoke_api_token(tx, request.actor, request.field("token"))
    return request.done("That API token is revoked.")


def take_api_token(request: PageRequest) -> Response:
    with request.deciding() as tx:
        tokens.take_over_api_token(tx, request.actor, request.field("token"), request.actor)
    return request.done("That API token now works on your rights.")


def _someone_else(request: PageRequest) -> str:
    email = checked_email(request.field("email"))
    if email == request.actor:
        raise CommandError("that would lock you out; have another admin change your account.")
    return email


PAGES = [
    Page("/settings", index),
    Page(PATH, show_secret, accounts.ADMIN),
    Form("/settings/enrolment/add", add_token),
    Form("/settings/enrolment/revoke", remove_token),
    Form("/settings/sinks/add", add_sink),
    Form("/settings/sinks/test", try_sink),
    Form("/settings/sinks/remove", remove_sink),
    Form("/settings/accounts/save", save_account),
    Form("/settings/accounts/remove", remove_account),
    Form("/settings/accounts/link", make_link),
    Form("/settings/api/add", add_api_token),
    Form("/settings/api/take", take_api_token),
    Form("/settings/api/revoke", remove_api_token),
]
