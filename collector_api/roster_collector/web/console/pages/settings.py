"""Enrolment tokens, sinks, accounts and API tokens."""

from collections.abc import Callable

from starlette.responses import Response

from roster_cli.errors import CommandError
from roster_collector.admin.access import accounts
from roster_collector.admin.access import tokens as api_tokens
from roster_collector.admin.access.enrolment_tokens import create_token, revoke_token
from roster_collector.admin.access.sessions import LINK_MINUTES, sign_in_link
from roster_collector.admin.queries.fleet import token_documents
from roster_collector.integrations.sinks import sinks
from roster_collector.store.database import Transaction
from roster_collector.values import checked_email, checked_reason, seconds_in
from roster_collector.web.console.serving.request import Form, Page, Visit

# The least role that sees each, and its rows, which templates/settings/<name>.html draws.
SECTIONS: dict[str, tuple[str, Callable[[Transaction], object]]] = {
    "enrolment": (accounts.ADMIN, token_documents),
    "sinks": (accounts.READER, sinks.sink_documents),
    "accounts": (accounts.ADMIN, accounts.list_accounts),
    "api": (accounts.ADMIN, api_tokens.api_token_documents),
}


def index(visit: Visit) -> Response:
    with visit.reading() as tx:
        sections = {name: load(tx) for name, (role, load) in SECTIONS.items() if visit.may(role)}
    return visit.render("settings.html", sections=sections)


def add_token(visit: Visit) -> Response:
    label = checked_reason(visit.field("label"), required=False)
    with visit.deciding() as tx:
        _, token = create_token(tx, visit.actor, seconds_in(visit.days()), label)
    about = (
        "Put it in your MDM's profile for the agent, or enrol one laptop by hand. "
        "If laptops report to an address of their own, use that one."
    )
    command = f"mcp-roster enroll --collector {visit.site.url} --token {token}"
    return _show_once(visit, "Enrolment token", token, about, command)


def remove_token(visit: Visit) -> Response:
    with visit.deciding() as tx:
        revoke_token(tx, visit.actor, visit.field("token"))
    return visit.done("That token enrols no more devices. Those that it enrolled stay.")


def add_sink(visit: Visit) -> Response:
    with visit.deciding() as tx:
        sink = sinks.add_sink(
            tx,
            visit.actor,
            visit.field("kind"),
            visit.field("url"),
            min_severity=visit.field("min_severity"),
            label=visit.field("label"),
            token=visit.field("token"),
        )
    if sink["secret"]:
        about = "The receiver checks each message's Standard Webhooks signature with it."
        return _show_once(visit, "Signing secret", sink["secret"], about)
    return visit.done("The sink is added. Send it a test to be sure.")


def try_sink(visit: Visit) -> Response:
    if failure := sinks.try_sink(visit.site.database, visit.field("sink")):
        raise CommandError(f"the test message did not arrive: {failure}")
    return visit.done("The test message arrived.")


def remove_sink(visit: Visit) -> Response:
    with visit.deciding() as tx:
        sinks.remove_sink(tx, visit.actor, visit.field("sink"))
    return visit.done("The sink is removed.")


def save_account(visit: Visit) -> Response:
    with visit.deciding() as tx:
        email = accounts.save_account(tx, visit.actor, _someone_else(visit), visit.field("role"))
    return visit.done(f"{email} has the {visit.field('role')} role.")


def remove_account(visit: Visit) -> Response:
    with visit.deciding() as tx:
        accounts.remove_account(tx, visit.actor, _someone_else(visit))
    return visit.done("The account is removed, and its sessions have ended.")


def make_link(visit: Visit) -> Response:
    email = checked_email(visit.field("email"))
    link = sign_in_link(visit.site.database, visit.site.url, visit.actor, email)
    about = f"It signs {email} in once, within {LINK_MINUTES} minutes, to choose a password."
    return _show_once(visit, "Sign-in link", link, about)


def add_api_token(visit: Visit) -> Response:
    role = next((role for role in api_tokens.ROLES if role == visit.field("role")), None)
    if role is None:
        raise CommandError(f"choose a role from {', '.join(api_tokens.ROLES)}.")
    with visit.deciding() as tx:
        made = api_tokens.create_api_token(tx, visit.actor, visit.field("name"), role, visit.days())
    return _show_once(visit, "API token", made["token"], "Send it as a bearer token.")


def remove_api_token(visit: Visit) -> Response:
    with visit.deciding() as tx:
        api_tokens.revoke_api_token(tx, visit.actor, visit.field("token"))
    return visit.done("That API token is revoked.")


def _someone_else(visit: Visit) -> str:
    email = checked_email(visit.field("email"))
    if email == visit.actor:
        raise CommandError("that would lock you out; have another admin change your account.")
    return email


def _show_once(visit: Visit, title: str, secret: str, about: str, command: str = "") -> Response:
    return visit.render("secret.html", name=title, secret=secret, about=about, command=command)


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
    Form("/settings/api/revoke", remove_api_token),
]
