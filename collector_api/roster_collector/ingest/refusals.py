"""Why a device's request was not taken. The agent acts on `error`; a person reads `reason`."""

from collections.abc import Iterator
from contextlib import contextmanager

from roster_inventory.codec import InvalidRecordError
from roster_inventory.records.report import Refusal
from roster_signing import dsse

_STATUSES = {
    "malformed": 400,
    "garbled": 400,
    "bad-signature": 401,
    "bad-token": 401,
    "unknown-device": 401,
    "revoked": 403,
    "resync": 409,
    "length-required": 411,
    "too-large": 413,
    "unsupported": 415,
    "rate-limited": 429,
    "unavailable": 503,
}
_CAUSES = {
    dsse.MalformedEnvelopeError: "malformed",
    dsse.BadSignatureError: "bad-signature",
    dsse.PayloadTypeError: "unsupported",
    InvalidRecordError: "malformed",
}


class RefusedError(Exception):
    def __init__(
        self,
        error: str,
        reason: str,
        sequence: int | None = None,
        latest: str | None = None,
        *,
        retry_after: int = 0,
    ) -> None:
        super().__init__(reason)
        self.retry_after = retry_after
        self.status = _STATUSES[error]
        self.refusal = Refusal(error=error, reason=reason, sequence=sequence, latest=latest)


@contextmanager
def refusing_bad_input() -> Iterator[None]:
    try:
        yield
    except tuple(_CAUSES) as error:
        raise RefusedError(_CAUSES[type(error)], str(error)) from None
