"""The forms that a session has sent, and for a short while the secret that each made.

That is sealed under a key that only the session's cookie gives.
"""

import sqlalchemy as sa
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from roster_collector.admin.access.sessions import SESSION_SECONDS, derive
from roster_collector.store.database import Transaction
from roster_collector.store.tables.access import sent_forms
from roster_collector.values import NotFoundError

SHOWN_MINUTES = 5
# Each form has its own key, which seals one message.
_NONCE = bytes(12)


def made_secret(tx: Transaction, form_id: str) -> bool | None:
    """None if the form has not been sent before."""
    query = sa.select(sent_forms.c.sealed.is_not(None)).where(sent_forms.c.id == form_id)
    return tx.execute(query).scalar()


def remember(tx: Transaction, cookie: str, form_id: str, secret: bytes | None) -> None:
    age = tx.now - sent_forms.c.at
    tx.execute(sent_forms.delete().where(age > SESSION_SECONDS))
    stale = (age > SHOWN_MINUTES * 60, sent_forms.c.sealed.is_not(None))
    tx.execute(sent_forms.update().where(*stale).values(sealed=b""))
    sealed = secret and _key(cookie, form_id).encrypt(_NONCE, secret, None)
    tx.execute(sent_forms.insert(), {"id": form_id, "at": tx.now, "sealed": sealed})


def recall(tx: Transaction, cookie: str, form_id: str) -> bytes:
    fresh = (sent_forms.c.id == form_id, sent_forms.c.at >= tx.now - SHOWN_MINUTES * 60)
    sealed = tx.execute(sa.select(sent_forms.c.sealed).where(*fresh)).scalar()
    try:
        return _key(cookie, form_id).decrypt(_NONCE, sealed or b"", None)
    except InvalidTag:
        raise NotFoundError(
            "that secret is no longer shown; if it was not copied, revoke it and make another."
        ) from None


def _key(cookie: str, form_id: str) -> AESGCM:
    return AESGCM(bytes.fromhex(derive(cookie, f"seal {form_id}")))
