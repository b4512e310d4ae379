"""Signing in with a password, a one-time link or OpenID Connect, and signing out."""

from urllib.parse import quote, unquote

from anyio import from_thread
from starlette.responses import RedirectResponse, Response

from roster_cli.errors import CommandError
from roster_collector.admin.access import sessions, single_sign_on
from roster_collector.admin.access.accounts import OWNER
from roster_collector.admin.access.passwords import TooManyGuessesError, check_password
from roster_collector.integrations.oidc import Provider
from roster_collector.values import NotFoundError, as_email
from roster_collector.web.console.serving.request import Form, Page, PageRequest
from roster_collector.web.console.serving.site import local_path

_OIDC_SECONDS = 600


def show(request: PageRequest) -> Response:
    if request.user:
        return RedirectResponse(local_path(request.query("next")), 303)
    return request.render(
        "sign_in.html", next=local_path(request.query("next")), email="", error=""
    )


def with_password(request: PageRequest) -> Response:
    email, target = as_email(request.field("email")) or "", local_path(request.field("next"))
    try:
        check_password(request.site.database, email, request.field("password"), address_of(request))
        with request.deciding() as tx:
            cookie = sessions.start_session(tx, email, "password")
    except CommandError as error:
        status = 429 if isinstance(error, TooManyGuessesError) else 401
        return request.render("sign_in.html", status, next=target, email=email, error=str(error))
    return enter(request, cookie, RedirectResponse(target, 303))


def open_link(request: PageRequest) -> Response:
    token = request.query("token")
    # A chat or mail scanner that previews a link would use it up, but none can reach loopback.
    if request.site.is_local and request.http.method == "GET":
        return _use_link(request, token)
    with request.reading() as tx:
        return request.render(
            "sign_in_link.html", email=sessions.link_holder(tx, token), token=token
        )


def with_link(request: PageRequest) -> Response:
    return _use_link(request, request.field("token"))


def _use_link(request: PageRequest, token: str) -> Response:
    with request.reading() as tx:
        # Whoever runs the collector can always make another link, and needs no password.
        target = "/" if sessions.link_holder(tx, token).endswith("@localhost") else "/account"
    cookie = sessions.use_link(request.site.database, token)
    return enter(request, cookie, RedirectResponse(target, 303))


def leave_for_provider(request: PageRequest) -> Response:
    secret = sessions.new_secret()
    response = RedirectResponse(from_thread.run(_provider(request).authorization_url, secret), 303)
    target = quote(local_path(request.query("next")), safe="")
    request.site.set_cookie(response, "oidc", f"{secret}.{target}", _OIDC_SECONDS)
    return response


def return_from_provider(request: PageRequest) -> Response:
    provider, given = _provider(request), request.http.query_params
    if "code" not in given:
        raise CommandError("your identity provider did not let you in; ask its admin.")
    secret, _, target = request.site.cookie(request.http, "oidc").partition(".")
    if not secret or not sessions.same(request.query("state"), sessions.derive(secret, "state")):
        raise CommandError("that sign-in began in another browser, or too long ago; start again.")
    person = from_thread.run(provider.identify, secret, given["code"])
    with request.deciding() as tx:
        role, notice = single_sign_on.admit(tx, person)
        request.cookie = sessions.start_session(tx, person.email, "oidc", role)
    response = request.done(notice, "/mine" if notice else unquote(target) or "/")
    request.site.set_cookie(response, "oidc", "", 0)
    return enter(request, request.cookie, response)


def sign_out(request: PageRequest) -> Response:
    with request.deciding() as tx:
        sessions.end_session(tx, request.cookie)
    response = RedirectResponse("/sign-in", 303)
    request.site.set_cookie(response, "session", "", 0)
    return response


def enter(request: PageRequest, cookie: str, response: Response) -> Response:
    request.site.set_cookie(response, "session", cookie, sessions.SESSION_SECONDS)
    return response


def address_of(request: PageRequest) -> str:
    return request.http.client.host if request.http.client else ""


def _provider(request: PageRequest) -> Provider:
    if request.site.provider is None:
        raise NotFoundError("single sign-on is not set up here; sign in with a password.")
    return request.site.provider


PAGES = [
    Page("/sign-in", show, None),
    Form("/sign-in", with_password, None),
    Page("/sign-in/link", open_link, None),
    Form("/sign-in/link", with_link, None),
    Page("/sign-in/oidc", leave_for_provider, None),
    Page("/sign-in/oidc/callback", return_from_provider, None),
    Form("/sign-out", sign_out, OWNER),
]
