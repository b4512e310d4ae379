"""One request, as a page sees it: who asks, what they sent, and the ways to answer."""

import dataclasses
import secrets
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import parse_qs, quote, unquote, urlencode, urlsplit

from starlette.datastructures import FormData, UploadFile
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from roster_cli.errors import CommandError
from roster_cli.output import counted
from roster_collector.admin.access.accounts import ADMIN, READER
from roster_collector.admin.access.sessions import SESSION_SECONDS, User, derive, same
from roster_collector.admin.queries.selection import Selection
from roster_collector.admin.review.bulk import Result, Subject, decide_each
from roster_collector.store.database import Transaction
from roster_collector.web.console.serving.refill import Refused
from roster_collector.web.console.serving.site import Site, local_path
from roster_collector.web.console.serving.templates import TEMPLATES

PAGE_SIZE = 50
MAX_PAGE = 100_000
MAX_COUNTED = 100_000
MAX_QUERY = 300
MAX_FORM_BYTES = 256 * 1024
_MAX_NOTICE = 300
# A notice that starts with this is drawn as one.
WARNING = "Warning: "


@dataclass(frozen=True)
class Listing:
    """One page of rows. `key` is the query parameter that numbers it."""

    rows: Sequence[Any]
    number: int
    more: bool
    key: str
    size: int
    # Counting stops at MAX_COUNTED.
    total: int

    @property
    def first(self) -> int:
        return (self.number - 1) * self.size + 1

    @property
    def is_capped(self) -> bool:
        return self.total == MAX_COUNTED


@dataclass
class PageRequest:
    site: Site
    http: Request
    # A visitor who has not signed in has one too, which no session knows, for the form's token.
    cookie: str
    user: User | None = None
    form: FormData = dataclasses.field(default_factory=FormData)
    # Set when the page is drawn again for a form that was refused.
    refused: Refused | None = None

    @property
    def actor(self) -> str:
        assert self.user is not None  # noqa: S101 - the guard let them in
        return self.user.email

    @property
    def csrf(self) -> str:
        return derive(self.cookie, "csrf")

    @property
    def here(self) -> str:
        """The page that is shown, or the one whose form was sent."""
        if self.http.method == "POST":
            return local_path(self.field("back"))
        query = self.http.scope["query_string"].decode("latin-1")
        return local_path(quote(self.http.scope["path"]) + (f"?{query}" if query else ""))

    @cached_property
    def drawing(self) -> str:
        """Tells a form that is sent twice from the same form on a page that was loaded again."""
        return secrets.token_hex(8)

    def form_id(self, action: str, fixed: dict[str, object]) -> str:
        """Tells a form from the others on its page."""
        its = [f"{name}={value}" for name, value in fixed.items() if name != "seen"]
        return derive(self.cookie, ascii([action, *its]))[:12]

    def may(self, role: str) -> bool:
        return self.user is not None and self.user.may(role)

    def path(self, name: str = "id") -> str:
        return str(self.http.path_params[name])

    def query(self, name: str, default: str = "") -> str:
        text = self.http.query_params.get(name, default)
        return _storable(text[:MAX_QUERY]).strip()

    def link(self, **changes: object) -> str:
        """This page's address with other parameters. An empty one is left out."""
        values = dict(self.http.query_params) | changes
        return "?" + urlencode({name: value for name, value in values.items() if value})

    def field(self, name: str) -> str:
        return next(iter(self.fields(name)), "")

    def fields(self, name: str) -> list[str]:
        return [_storable(value) for value in self.form.getlist(name) if isinstance(value, str)]

    def chosen(self, name: str) -> list[str]:
        """The rows that were ticked. A page of them at most."""
        ticked = list(dict.fromkeys(self.fields(name)))
        if not 0 < len(ticked) <= PAGE_SIZE:
            raise CommandError(f"select from 1 to {PAGE_SIZE} {name}s first.")
        return ticked

    def days(self) -> float:
        try:
            return float(self.field("days"))
        except ValueError:
            raise CommandError("give the days as a number, like 90.") from None

    def seen(self) -> int:
        """The newest evidence when the form was drawn. A decision covers nothing after it."""
        return whole_number(self.field("seen"))

    def upload(self, name: str) -> bytes:
        file = self.form.get(name)
        if not isinstance(file, UploadFile) or not file.filename:
            raise CommandError("no file came with the form; choose one.")
        return file.file.read()

    def reading(self) -> AbstractContextManager[Transaction]:
        return self.site.database.read()

    def deciding(self) -> AbstractContextManager[Transaction]:
        return self.site.database.write()

    def decide_each(
        self,
        name: str,
        find: Callable[[Transaction, str], Subject],
        decide: Callable[[Transaction, Subject], Result],
    ) -> tuple[list[Result], str]:
        """Decide on the ticked rows. Returns the results, and what to say of any that refused."""
        outcome = decide_each(self.site.database, self.chosen(name), find, decide)
        causes = list(outcome.skipped.values())
        told = f" Skipped {counted(len(causes), name)}: {causes[0]}" if causes else ""
        return list(outcome.done.values()), told

    def listing(
        self, found: Selection, key: str = "page", size: int = PAGE_SIZE, total: int | None = None
    ) -> Listing:
        """`total` spares a count where the page has one already."""
        return self.fetched(
            found.rows,
            lambda: found.count_up_to(MAX_COUNTED) if total is None else total,
            key,
            size,
        )

    def fetched(
        self,
        fetch: Callable[[int, int], Sequence[Any]],
        count: Callable[[], int],
        key: str = "page",
        size: int = PAGE_SIZE,
    ) -> Listing:
        """`fetch` takes a limit and an offset. The last page needs no count."""
        text = self.query(key)
        number = min(max(int(text), 1), MAX_PAGE) if text.isascii() and text.isdigit() else 1
        rows = fetch(size + 1, before := (number - 1) * size)
        is_last = len(rows) <= size and bool(rows or not before)
        total = before + len(rows) if is_last else count()
        return Listing(rows[:size], number, len(rows) > size, key, size, total)

    def render(self, template: str, status: int = 200, /, **values: Any) -> Response:
        proof, _, text = self.site.cookie(self.http, "notice").partition(".")
        notice = unquote(text) if same(proof, derive(self.cookie, f"notice {text}")) else ""
        page = TEMPLATES.get_template(template).render(
            values,
            request=self,
            user=self.user,
            admin=self.may(ADMIN),
            now=int(self.site.database.clock()),
            notice=notice,
            is_warning=notice.startswith(WARNING),
        )
        response = HTMLResponse(page, status)
        if proof:
            self.site.set_cookie(response, "notice", "", 0)
        # Another site's form comes without the cookie, and must not get it replaced.
        if self.user is None and self.http.method == "GET":
            self.site.set_cookie(response, "session", self.cookie, SESSION_SECONDS)
        return response

    def decided(self, notice: str, to: str | None = None) -> Response:
        """As `done`, but someone who came from the queue goes on to its next row."""
        place = parse_qs(urlsplit(self.here).query).get("queue")
        return self.done(notice, f"/queue/next?{urlencode({'after': place[0]})}" if place else to)

    def done(self, notice: str, to: str | None = None) -> Response:
        """Go back to the page that held the form, and say there what happened."""
        response = RedirectResponse(local_path(to or self.here), 303)
        text = quote(notice[:_MAX_NOTICE], safe="")
        self.site.set_cookie(
            response, "notice", f"{derive(self.cookie, f'notice {text}')}.{text}", 60
        )
        return response


@dataclass(frozen=True)
class Page:
    path: str
    answer: Callable[[PageRequest], Response]
    # The least role that gets in. None lets in those who have not signed in.
    role: str | None = READER
    method: str = "GET"
    max_bytes: int = MAX_FORM_BYTES

    @property
    def changes_fleet(self) -> bool:
        """Every form does, but those about the visitor's own session or password."""
        own = self.role is None or self.path.startswith(("/account/", "/sign-"))
        return self.method == "POST" and not own


@dataclass(frozen=True)
class Form(Page):
    role: str | None = ADMIN
    method: str = "POST"


def whole_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) <= 18):
        raise CommandError("that form is incomplete; load its page again.")
    return int(text)


def _storable(text: str) -> str:
    # PostgreSQL refuses NUL, even in a comparison, and no driver takes a lone surrogate.
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")
