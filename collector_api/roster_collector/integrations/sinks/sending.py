"""The one module that speaks HTTP to a sink. Nothing that it returns quotes the sink's URL."""

import asyncio
import hashlib
import re
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import httpx
import sqlalchemy as sa

from roster_audit.net import is_loopback, tls_context
from roster_cli import __version__
from roster_cli.errors import CommandError
from roster_collector.integrations.sinks.webhook import signed_headers

SEND_SECONDS = 15
MAX_RETRY_AFTER = 3600
MAX_URL = 2000
# Any other status is about the sink, and says nothing against the message.
_ABOUT_THE_MESSAGE = (400, 406, 409, 413, 415, 422, 500)
# Slack answers with one word, and Splunk with a phrase. Other answers may echo the URL.
_CAUSE = re.compile(rb'([a-z]+(?:_[a-z]+){1,6})$|\{"text": ?"([A-Za-z ]{1,60})"')
_trust = cache(tls_context)


@dataclass(frozen=True)
class Failure:
    reason: str
    status: int | None = None
    retry_after: int = 0

    @property
    def blames_message(self) -> bool:
        return self.status in _ABOUT_THE_MESSAGE and not self.retry_after


def checked_url(text: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(text.strip())
        if url.scheme == "http" and url.host and not is_loopback(url.host):
            raise CommandError("plain http is for this machine only; give an https URL.")
        whole = url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) <= 65_535
        if whole and len(text) <= MAX_URL and len(text.split()) == 1:
            return url
    raise CommandError("give the sink's URL in full, like https://hooks.example.com/path.")


def send(sink: sa.Row[Any], name: str, body: str) -> Failure | None:
    """`name` is the same for every try of one message. Blocks for at most `SEND_SECONDS`."""
    try:
        return asyncio.run(_post(sink.url, _headers(sink, name, body.encode()), body.encode()))
    except TimeoutError:
        return Failure(f"no answer in {SEND_SECONDS} seconds")
    except httpx.ConnectError as error:
        return Failure(f"cannot connect ({str(error)[:200] or 'the connection was closed'})")
    except (httpx.HTTPError, OSError) as error:
        return Failure(f"the connection broke ({type(error).__name__})")
    except (ValueError, ImportError, httpx.InvalidURL):
        return Failure("the address, or the proxy that HTTPS_PROXY names, is not usable")


def _headers(sink: sa.Row[Any], name: str, body: bytes) -> dict[str, str]:
    headers = {
        "Content-Type": "application/json; charset=utf-8",
        "User-Agent": f"mcp-roster/{__version__}",
        "Accept-Encoding": "identity",
    }
    if sink.kind == "webhook":
        # With the body in it, an id stays unique even after a database is restored.
        digest = hashlib.sha256(f"{sink.id}.{name}.".encode() + body).hexdigest()
        # The receiver compares the time with its own clock.
        headers |= signed_headers(sink.secret, f"msg_{digest[:32]}", int(time.time()), body)
    elif sink.kind == "splunk":
        headers["Authorization"] = f"Splunk {sink.secret}"
        # A token with indexer acknowledgement refuses requests that name no channel.
        headers["X-Splunk-Request-Channel"] = str(uuid.uuid5(uuid.NAMESPACE_OID, sink.id))
    return headers


async def _post(url: str, headers: dict[str, str], body: bytes) -> Failure | None:
    # What is meant for this machine never goes by a proxy.
    by_proxy = not is_loopback(httpx.URL(url).host)
    # One deadline for it all: a limit on each read would let a dripping answer go on for ever.
    async with (
        asyncio.timeout(SEND_SECONDS),
        httpx.AsyncClient(verify=_trust(), trust_env=by_proxy, timeout=None) as client,  # noqa: S113
        client.stream("POST", url, headers=headers, content=body) as response,
    ):
        if response.is_success:
            return None
        reason = f"HTTP {response.status_code}"
        if response.is_redirect:
            reason += " (redirects are not followed)"
        elif cause := _CAUSE.match(await anext(response.aiter_raw(), b"")):
            reason += f" ({(cause[1] or cause[2])[:60].decode()})"
        return Failure(reason, response.status_code, _retry_after(response.headers))


def _retry_after(headers: httpx.Headers) -> int:
    text = headers.get("retry-after", "")
    for read in (float, lambda date: parsedate_to_datetime(date).timestamp() - time.time()):
        with suppress(ValueError, OverflowError):
            # The database's clock counts whole seconds, so one more keeps a retry from being early.
            return min(max(int(read(text)) + 1, 0), MAX_RETRY_AFTER)
    return 0
