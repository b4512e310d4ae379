"""Standard Webhooks: https://www.standardwebhooks.com."""

import base64
import hmac
import secrets

from roster_collector.values import Document, iso

_PREFIX = "whsec_"


def new_secret() -> str:
    return _PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def payload(kind: str, at: int, data: Document) -> Document:
    return {"type": kind, "timestamp": iso(at), "schema_version": 1, "data": data}


def signed_headers(secret: str, message_id: str, at: int, body: bytes) -> dict[str, str]:
    key = base64.b64decode(secret.removeprefix(_PREFIX))
    signature = hmac.digest(key, f"{message_id}.{at}.".encode() + body, "sha256")
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(at),
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
