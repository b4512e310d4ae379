"""Signing in with a password, a one-time link or OpenID Connect, and signing out."""

from urllib.parse import quote, unquote

from anyio import from_thread
from starlette.responses import RedirectResponse, Response

from roster_cli.errors import CommandError
from roster_collector.admin.access import sessions
from roster_collector.admin.access.accounts import OWNER, load_account
from roster_collector.admin.access.passwords import TooManyGuessesError, check_password
from roster_collector.integrations.oidc import Provider
from roster_collector.values import NotFoundError, as_email
from roster_collector.web.console.serving.request import Form, Page, Visit
from roster_collector.web.console.serving.site import local_path

_OIDC_SECONDS = 600


def show(visit: Visit) -> Response:
    if visit.user:
        return RedirectResponse(local_path(visit.query("next")), 303)
    return visit.render("sign_in.html", next=local_path(visit.query("next")), email="", error="")


def with_password(visit: Visit) -> Response:
    email, target = as_email(visit.field("email")) or "", local_path(visit.field("next"))
    try:
        check_password(visit.site.database, email, visit.field("password"), address_of(visit))
        with visit.deciding() as tx:
            cookie = sessions.start_session(tx, email, "password")
    except CommandError as error:
        status = 429 if isinstance(error, TooManyGuessesError) else 401
        return visit.render("sign_in.html", status, next=target, email=email, error=str(error))
    return enter(visit, cookie, RedirectResponse(target, 303))


def open_link(visit: Visit) -> Response:
    token = visit.query("token")
    # A chat or mail scanner that previews a link would use it up, but none can reach loopback.
    if visit.site.is_local and visit.request.method == "GET":
        cookie = sessions.use_link(visit.site.database, token)
        return enter(visit, cookie, RedirectResponse("/", 303))
    with visit.reading() as tx:
        return visit.render("sign_in_link.html", email=sessions.link_holder(tx, token), token=token)


def with_link(visit: Visit) -> Response:
    cookie = sessions.use_link(visit.site.database, visit.field("token"))
    with visit.reading() as tx:
        user = sessions.signed_in(tx, cookie)
        account = user and load_account(tx, user.email)
    has_a_way_back = visit.site.provider or (account and account.password_hash)
    return enter(visit, cookie, RedirectResponse("/" if has_a_way_back else "/account", 303))


def leave_for_provider(visit: Visit) -> Response:
    secret = sessions.new_secret()
    response = RedirectResponse(from_thread.run(_provider(visit).authorization_url, secret), 303)
    target = quote(local_path(visit.query("next")), safe="")
    visit.site.set_cookie(response, "oidc", f"{secret}.{target}", _OIDC_SECONDS)
    return response


def return_from_provider(visit: Visit) -> Response:
    provider, given = _provider(visit), visit.request.query_params
    if "code" not in given:
        raise CommandError("your identity provider did not let you in; ask its admin.")
    secret, _, target = visit.site.cookie(visit.request, "oidc").partition(".")
    if not secret or not sessions.same(visit.query("state"), sessions.derive(secret, "state")):
        raise CommandError("that sign-in began in another browser, or too long ago; start again.")
    email, role = from_thread.run(provider.identify, secret, given["code"])
    with visit.deciding() as tx:
        cookie = sessions.start_session(tx, email, "oidc", role)
    response = RedirectResponse(local_path(unquote(target)), 303)
    visit.site.set_cookie(response, "oidc", "", 0)
    return enter(visit, cookie, response)


def sign_out(visit: Visit) -> Response:
    with visit.deciding() as tx:
        sessions.end_session(tx, visit.cookie)
    response = RedirectResponse("/sign-in", 303)
    visit.site.set_cookie(response, "session", "", 0)
    return response


def enter(visit: Visit, cookie: str, response: Response) -> Response:
    visit.site.set_cookie(response, "session", cookie, sessions.SESSION_SECONDS)
    return response


def address_of(visit: Visit) -> str:
    return visit.request.client.host if visit.request.client else ""


def _provider(visit: Visit) -> Provider:
    if visit.site.provider is None:
        raise NotFoundError("single sign-on is not set up here; sign in with a password.")
    return visit.site.provider


PAGES = [
    Page("/sign-in", show, None),
    Form("/sign-in", with_password, None),
    Page("/sign-in/link", open_link, None),
    Form("/sign-in/link", with_link, None),
    Page("/sign-in/oidc", leave_for_provider, None),
    Page("/sign-in/oidc/callback", return_from_provider, None),
    Form("/sign-out", sign_out, OWNER),
]
