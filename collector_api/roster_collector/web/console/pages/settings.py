"""Enrolment tokens, sinks, accounts and API tokens."""

from collections.abc import Callable

from starlette.responses import Response

from roster_cli.errors import CommandError
from roster_collector.admin.access import accounts, tokens
from roster_collector.admin.access.sessions import LINK_MINUTES, sign_in_link
from roster_collector.admin.queries.tokens import token_documents
from roster_collector.integrations.registries.settings import registry_documents
from roster_collector.integrations.sinks import sinks
from roster_collector.store.database import Transaction
from roster_collector.values import checked_email, checked_reason, seconds_in
from roster_collector.web.console.serving.request import Form, Page, PageRequest

# The least role that sees each, and its rows, which templates/settings/<name>.html draws.
SECTIONS: dict[str, tuple[str, Callable[[Transaction], object]]] = {
    "enrolment": (accounts.ADMIN, token_documents),
    "sinks": (accounts.READER, sinks.sink_documents),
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
    with request.deciding() as tx:
        _, token = tokens.create_token(tx, request.actor, seconds_in(request.days()), label)
    about = (
        "Put it in your MDM's profile for the agent, or enrol one laptop by hand. "
        "If laptops report to an address of their own, use that one."
    )
    command = f"mcp-roster enroll --collector {request.site.url} --token {token}"
    return _show_once(request, "Enrolment token", token, about, command)


def remove_token(request: PageRequest) -> Response:
    with request.deciding() as tx:
        tokens.revoke_token(tx, request.actor, request.field("token"))
    return request.done("That token enrols no more devices. Those that it enrolled stay.")


def add_sink(request: PageRequest) -> Response:
    with request.deciding() as tx:
        sink = sinks.add_sink(
            tx,
            request.actor,
            request.field("kind"),
            request.field("url"),
            min_severity=request.field("min_severity"),
            label=request.field("label"),
            token=request.field("token"),
        )
    if sink["secret"]:
        about = "The receiver checks each message's Standard Webhooks signature with it."
        return _show_once(request, "Signing secret", sink["secret"], about)
    return request.done("The sink is added. Send it a test to be sure.")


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
    link = sign_in_link(
        request.site.database, request.site.url, request.actor, email, request.actor
    )
    about = f"It signs {email} in once, within {LINK_MINUTES} minutes, to choose a password."
    return _show_once(request, "Sign-in link", link, about)


def add_api_token(request: PageRequest) -> Response:
    role = next((role for role in tokens.ROLES if role == request.field("role")), None)
    if role is None:
        raise CommandError(f"choose a role from {', '.join(tokens.ROLES)}.")
    with request.deciding() as tx:
        made = tokens.create_api_token(
            tx, request.actor, request.field("name"), role, request.days(), holder=request.actor
        )
    return _show_once(request, "API token", made["token"], "Send it as a bearer token.")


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


def _show_once(
    request: PageRequest, title: str, secret: str, about: str, command: str = ""
) -> Response:
    return request.render("secret.html", name=title, secret=secret, about=about, command=command)


PAGES = [
    Page("/settings", index),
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
