"""The guard of every page. A page's own code runs only once all of these checks pass."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from urllib.parse import unquote, urlencode

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route, compile_path

from roster_cli.errors import CommandError
from roster_collector.admin.access.accounts import READER
from roster_collector.admin.access.sessions import User, new_secret, same, signed_in
from roster_collector.store.database import UNAVAILABLE
from roster_collector.values import NotFoundError
from roster_collector.web.console.serving.refill import Refused
from roster_collector.web.console.serving.request import Page, PageRequest
from roster_collector.web.console.serving.site import Site

log = logging.getLogger(__name__)

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With `no-referrer`, browsers send `Origin: null` with our own forms.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_UNROUTED = {
    404: "the console has no page at this address.",
    405: "this address does not take that kind of request; use the console's own links and forms.",
}


class Guarded(Route):
    """A page's route. `pages` are all of the console's."""

    def __init__(self, site: Site, page: Page, pages: Sequence[Page]) -> None:
        self._site, self._page, self._pages = site, page, pages
        super().__init__(page.path, self._serve, methods=[page.method])

    async def refuse(self, http: Request, error: HTTPException) -> Response:
        """The console's error page, for a request that no route takes."""
        message = _UNROUTED.get(error.status_code, error.detail)
        page = Page("", lambda request: _refusal(request, error.status_code, message), None)
        response = await self._respond(page, http)
        response.headers.update(error.headers or {})
        return response

    async def _serve(self, http: Request) -> Response:
        return await self._respond(self._page, http)

    async def _respond(self, page: Page, http: Request) -> Response:
        site = self._site
        response = await _answer(site, page, http, self._pages)
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        if site.secure and not site.is_local:
            response.headers["Strict-Transport-Security"] = "max-age=31536000"
        return response


async def _answer(site: Site, page: Page, http: Request, pages: Sequence[Page]) -> Response:
    # 1. Our own name, or a page elsewhere could point its name at this address.
    host = http.headers.get("host", "").lower()
    if host not in site.hosts:
        return PlainTextResponse(
            "The console does not answer to this host name. Start `serve` with --url set to "
            "the address that people type, and have any proxy pass the Host header on.\n",
            421,
        )
    cookie = site.cookie(http, "session")
    request = PageRequest(
        site, http, cookie if len(cookie) == 64 and cookie.isalnum() else new_secret()
    )
    try:
        # 2. A session with the page's role, before any body is read.
        request.user = await run_in_threadpool(_user, site, cookie) if cookie else None
        if page.role and request.user is None:
            back = urlencode({"next": request.here})
            return RedirectResponse("/sign-in" if request.here == "/" else f"/sign-in?{back}", 303)
        if page.role and not request.may(page.role):
            raise HTTPException(403, f"this needs the {page.role} role; ask an admin for it.")
        if page.changes_fleet and request.user and request.user.role == READER:
            raise HTTPException(403, "a read-only account changes nothing; ask an admin to.")
        # 3. A form from one of our own pages, of a bounded size.
        if page.method == "POST":
            await _read_form(request, page, f"{site.scheme}://{host}")
        return await run_in_threadpool(_perform, page, request, pages)
    except HTTPException as error:
        return _refusal(request, error.status_code, error.detail)
    except CommandError as error:
        return _refusal(request, 404 if isinstance(error, NotFoundError) else 400, str(error))
    except UNAVAILABLE as error:
        log.error("The database failed: %s", getattr(error, "orig", error))
        return _refusal(request, 503, "the database is busy, full or down; try again.")
    except ClientDisconnect:
        return Response(status_code=400)
    finally:
        await request.form.close()


def _perform(page: Page, request: PageRequest, pages: Sequence[Page]) -> Response:
    try:
        return page.answer(request)
    except CommandError as error:
        if page.method == "POST" and (again := _drawn_again(request, str(error), pages)):
            again.status_code = 404 if isinstance(error, NotFoundError) else 400
            return again
        raise


def _drawn_again(request: PageRequest, message: str, pages: Sequence[Page]) -> Response | None:
    """The page that held the refused form, if the visitor may see it and it still does."""
    path, _, query = request.here.partition("?")
    found = (
        (page, match)
        for page in pages
        if page.method == "GET" and (match := compile_path(page.path)[0].match(unquote(path)))
    )
    page, match = next(found, (None, None))
    if not (page and match and page.role and request.may(page.role) and request.field("form")):
        return None
    asked = {"method": "GET", "path": match[0], "query_string": query.encode()}
    http = Request({**request.http.scope, **asked, "path_params": match.groupdict()})
    refused = Refused(request.form, message)
    with suppress(CommandError, HTTPException):
        response = page.answer(replace(request, http=http, refused=refused))
        return response if refused.is_drawn else None
    return None


async def _read_form(request: PageRequest, page: Page, origin: str) -> None:
    headers = request.http.headers
    if headers.get("origin", origin).lower() != origin:
        raise HTTPException(403, "that form came from another site; use the console's own.")
    length = headers.get("content-length", "")
    if not (length.isascii() and length.isdigit()) or "transfer-encoding" in headers:
        raise HTTPException(411, "a form needs a Content-Length; send it from a browser.")
    if len(length) > 12 or int(length) > page.max_bytes:
        raise HTTPException(413, f"this form takes {page.max_bytes // 1024:,} KiB; send less.")
    request.form = await request.http.form(max_files=1, max_fields=5000)
    if not same(request.field("csrf"), request.csrf):
        raise HTTPException(403, "that form is out of date; load its page again.")


def _user(site: Site, cookie: str) -> User | None:
    with site.database.read() as tx:
        return signed_in(tx, cookie)


def _refusal(request: PageRequest, status: int, message: str) -> Response:
    return request.render("refusal.html", status, code=status, message=message)
