"""Forms that make a secret. Sent twice, by a double click or a reload, they make one.

The secret waits for its page in the database, under a key that only the session's cookie gives.
"""

import json
from collections.abc import Callable
from typing import NamedTuple

import sqlalchemy as sa
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from starlette.responses import RedirectResponse, Response

from roster_collector.admin.access.sessions import SESSION_SECONDS, derive
from roster_collector.store.database import Transaction
from roster_collector.store.tables.access import sent_forms
from roster_collector.values import NotFoundError
from roster_collector.web.console.serving.request import PageRequest

PATH = "/settings/secret"
SHOWN_MINUTES = 5
# Each form has its own key, which seals one message.
_NONCE = bytes(12)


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
        age = tx.now - sent_forms.c.at
        tx.execute(sent_forms.delete().where(age > SESSION_SECONDS))
        stale = (age > SHOWN_MINUTES * 60, sent_forms.c.sealed.is_not(None))
        tx.execute(sent_forms.update().where(*stale).values(sealed=b""))
        its = sa.select(sent_forms.c.sealed).where(sent_forms.c.id == form_id)
        if not tx.execute(its).first():
            made, key = make(tx), _key(request, form_id)
            sealed = made and key.encrypt(_NONCE, json.dumps(made).encode(), None)
            tx.execute(sent_forms.insert(), {"id": form_id, "at": tx.now, "sealed": sealed})
        has_secret = tx.execute(its).scalar() is not None
    return RedirectResponse(f"{PATH}?form={form_id}", 303) if has_secret else request.done(notice)


def show_secret(request: PageRequest) -> Response:
    form_id = request.query("form")
    with request.reading() as tx:
        fresh = (sent_forms.c.id == form_id, sent_forms.c.at >= tx.now - SHOWN_MINUTES * 60)
        sealed = tx.execute(sa.select(sent_forms.c.sealed).where(*fresh)).scalar()
    try:
        made = Secret(*json.loads(_key(request, form_id).decrypt(_NONCE, sealed or b"", None)))
    except InvalidTag:
        raise NotFoundError(
            "that secret is no longer shown; if it was not copied, revoke it and make another."
        ) from None
    return request.render("secret.html", minutes=SHOWN_MINUTES, **made._asdict())


def _key(request: PageRequest, form_id: str) -> AESGCM:
    return AESGCM(bytes.fromhex(derive(request.cookie, f"seal {form_id}")))
