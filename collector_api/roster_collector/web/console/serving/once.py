"""Forms that make a secret. Sent twice, by a double click or a reload, they make one."""

import json
from collections.abc import Callable
from typing import NamedTuple

from starlette.responses import RedirectResponse, Response

from roster_collector.admin.access.sent_forms import SHOWN_MINUTES, made_secret, recall, remember
from roster_collector.admin.access.sessions import derive
from roster_collector.store.database import Transaction
from roster_collector.web.console.serving.request import PageRequest

PATH = "/settings/secret"


class Secret(NamedTuple):
    name: str
    secret: str
    about: str
    commands: tuple[str, ...] = ()


def make_once(
    request: PageRequest, make: Callable[[Transaction], Secret | None], notice: str = ""
) -> Response:
    """`notice` is what to say when `make` has no secret to show."""
    sent = [request.http.url.path, *map(str, request.form.multi_items())]
    form_id = derive(request.cookie, f"form {json.dumps(sent)}")
    with request.deciding() as tx:
        if (has_secret := made_secret(tx, form_id)) is None:
            made = make(tx)
            has_secret = made is not None
            remember(tx, request.cookie, form_id, json.dumps(made).encode() if made else None)
    return RedirectResponse(f"{PATH}?form={form_id}", 303) if has_secret else request.done(notice)


def show_secret(request: PageRequest) -> Response:
    with request.reading() as tx:
        made = Secret(*json.loads(recall(tx, request.cookie, request.query("form"))))
    return request.render("secret.html", minutes=SHOWN_MINUTES, **made._asdict())
