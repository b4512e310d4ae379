"""The one module that speaks HTTP to the collector."""

import gzip
import json
import re
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import TypeVar, cast
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

import httpx

from roster_agent.delivery.outcome import DeliveryError
from roster_agent.delivery.proxies import system_routes
from roster_audit.net import is_loopback, tls_context
from roster_cli import __version__
from roster_inventory.codec import InvalidRecordError, parse
from roster_inventory.records.report import Receipt, Refusal, payload_digest
from roster_signing.dsse import Envelope

MAX_ANSWER_BYTES = 65_536
MAX_RETRY_AFTER = 3600
STEP_SECONDS = 20
CONNECT_SECONDS = 10
_HEADERS = {"User-Agent": f"mcp-roster/{__version__}", "Accept-Encoding": "identity"}
_UNREACHED = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError)
_GZIP_FROM_BYTES = 1024
# How a proxy that dislikes a body may hang up on it.
_CUT_OFF = (httpx.WriteError, httpx.ReadError, httpx.RemoteProtocolError)
_WHATEVER_THE_BODY = (404, 407, 429, 503)
_BLAMING = ("malformed", "too-large", "garbled")
# A receipt as the collector spells it, all of which `parse` would accept.
_PLAIN_RECEIPT = re.compile(
    rb'\{"fleet_key":(null|"[0-9a-f]{64}"),"latest":(null|"[0-9a-f]{8,64}"),'
    rb'"policy_digest":(null|"[0-9a-f]{8,64}"),"sequence":(0|[1-9][0-9]{0,14})\}'
)

Answer = TypeVar("Answer")


class RefusedError(DeliveryError):
    """The answer was no, in the collector's form. `sent` is the payload's digest."""

    def __init__(self, refusal: Refusal, sent: str, retry_after: int | None) -> None:
        reason = refusal.reason[:300].rstrip(".")
        super().__init__(f"The collector answered {refusal.error[:40]}: {reason}.", retry_after)
        self.error = refusal.error if refusal.refused in (None, sent) else "garbled"
        self.sequence, self.latest = refusal.sequence, refusal.latest
        # Only a collector that read the very bytes that were signed can name them.
        self.names_it = refusal.refused == sent
        self.final = self.error in _BLAMING and self.names_it
        self.choked = self.error in _BLAMING and not self.final


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes

    def date(self, header: str) -> float | None:
        try:
            return parsedate_to_datetime(self.headers.get(header, "")).timestamp()
        except (ValueError, OverflowError):
            return None

    @property
    def may_blame_body(self) -> bool:
        failed = self.status >= httpx.codes.BAD_REQUEST
        return failed and self.status not in _WHATEVER_THE_BODY and self.retry_after is None

    @property
    def retry_after(self) -> int | None:
        try:
            seconds = int(self.headers.get("retry-after", ""))
        except ValueError:
            if (then := self.date("retry-after")) is None:
                return None
            # Against the sender's own clock, as ours may be days wrong.
            seconds = int(then - (self.date("date") or time.time()))
        return min(max(seconds, 1), MAX_RETRY_AFTER)


class Link:
    def __init__(self, address: str, *, ca_file: str | None, proxy: str | None, seconds: float):
        """All that is said over the link must end within `seconds`."""
        self.address = address
        self._url = _checked(address)
        self._deadline = time.monotonic() + seconds
        # Plain http must not leave this machine, so it never goes by a proxy.
        secure = self._url.scheme == "https"
        self._trust = _trust(ca_file if secure else None)
        variables = getproxies_environment()
        # httpx applies HTTPS_PROXY and NO_PROXY itself.
        self._by_variables = secure and not variables.keys().isdisjoint(("https", "all"))
        self._routes: Iterator[str | None] = iter([proxy if secure else None])
        exempt = proxy_bypass_environment(self._url.netloc.decode(), variables)
        if secure and not (proxy or self._by_variables or exempt):
            self._routes = system_routes(str(self._url))
        self._tried: set[str | None] = set()
        if not self._take_next_route():
            raise DeliveryError(
                "The proxy's address is not usable; set `proxy` to one like http://proxy:3128."
            )

    def _take_next_route(self) -> bool:
        for proxy in self._routes:
            if proxy not in self._tried:
                self._tried.add(proxy)
                with suppress(ValueError, ImportError, httpx.InvalidURL):
                    self._client = httpx.Client(
                        verify=self._trust,
                        proxy=proxy,
                        trust_env=self._by_variables,
                        headers=_HEADERS,
                    )
                    return True
        return False

    def close(self) -> None:
        self._client.close()

    def post(self, route: str, envelope: Envelope, kind: type[Answer]) -> Answer:
        body, headers = envelope.to_json(), {"Content-Type": "application/json"}
        if len(body) >= _GZIP_FROM_BYTES:
            body = gzip.compress(body, compresslevel=6, mtime=0)
            headers["Content-Encoding"] = "gzip"
        reply = self.request("POST", route, body, headers)
        try:
            if reply.status == httpx.codes.OK:
                return _answer(kind, reply.body)
            refusal = parse(Refusal, reply.body)
            raise RefusedError(refusal, payload_digest(envelope.payload), reply.retry_after)
        except InvalidRecordError:
            raise DeliveryError(
                f"{self.address} answered HTTP {reply.status}, but not as a collector does; "
                "check the address, and any proxy or captive portal on the way.",
                reply.retry_after,
                choked=reply.may_blame_body,
            ) from None

    def request(
        self,
        method: str,
        route: str,
        body: bytes = b"",
        headers: Mapping[str, str] | None = None,
        limit: int = MAX_ANSWER_BYTES,
    ) -> Reply:
        url = self._url.copy_with(path=self._url.path.rstrip("/") + route)
        failures: list[Exception] = []
        while True:
            try:
                return self._exchange(method, url, body, headers, limit)
            except (httpx.HTTPError, UnicodeError) as error:
                failures.append(error)
            failed = self._client
            # After these nothing was sent, so another way can be tried.
            if not (isinstance(failures[-1], _UNREACHED) and self._take_next_route()):
                said = f"{self.address} {_explained(failures[0])}."
                raise DeliveryError(said, choked=isinstance(failures[-1], _CUT_OFF)) from None
            failed.close()

    def _exchange(
        self,
        method: str,
        url: httpx.URL,
        body: bytes,
        headers: Mapping[str, str] | None,
        limit: int,
    ) -> Reply:
        seconds = self._step_seconds()
        # A firewall that drops a direct connection must leave time for the next way.
        timeout = httpx.Timeout(seconds, connect=min(seconds, CONNECT_SECONDS))
        with self._client.stream(
            method, url, content=body, headers=headers, timeout=timeout
        ) as response:
            answer = bytearray()
            for chunk in response.iter_raw():
                answer += chunk
                self._step_seconds()
                if len(answer) > limit:
                    return Reply(response.status_code, response.headers, b"")
            return Reply(response.status_code, response.headers, bytes(answer))

    def _step_seconds(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise httpx.TimeoutException("out of time")
        return min(left, STEP_SECONDS)


def _answer(kind: type[Answer], body: bytes) -> Answer:
    """Loading pydantic would be a third of a heartbeat's cost, so the usual answer goes without."""
    if kind is Receipt and _PLAIN_RECEIPT.fullmatch(body):
        return cast(Answer, Receipt(**json.loads(body)))
    return parse(kind, body)


def _checked(address: str) -> httpx.URL:
    try:
        url = httpx.URL(address)
        usable = url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16
    except (httpx.InvalidURL, UnicodeError):
        usable = False
    if not usable or url.userinfo or url.query or url.fragment:
        raise DeliveryError(
            "The collector's address is not usable; give one like https://roster.example.com."
        )
    if url.scheme == "http" and not is_loopback(url.host):
        raise DeliveryError(f"Plain http is for this machine only; use https for {url.host}.")
    return url


def _trust(ca_file: str | None) -> ssl.SSLContext:
    try:
        return tls_context(ca_file)
    except OSError:
        raise DeliveryError(
            f"{ca_file} cannot be read as PEM certificates; correct `ca_file`."
        ) from None


def _explained(error: Exception) -> str:
    if isinstance(error, httpx.TimeoutException):
        return "did not answer in time; check the network and the collector"
    if isinstance(error, httpx.ProxyError):
        return "was refused by the proxy; check the `proxy` setting"
    cause: BaseException | None = error
    while cause and not isinstance(cause, OSError):
        cause = cause.__cause__ or cause.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        detail = getattr(cause, "verify_message", None) or "not trusted"
        return f"has a certificate that fails ({detail}); set `ca_file`, or check the clock"
    detail = getattr(cause, "strerror", None) or type(error).__name__
    return f"cannot be reached ({detail}); check the address, the network and the collector"
