"""Requests to one registry: bounded in size and time, with its token for its own origin alone."""

import base64
import ssl
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

import httpx

from roster_audit.code.archives import MAX_ARCHIVE_BYTES
from roster_audit.net import is_loopback, tls_context
from roster_cli import __version__

MAX_LISTING_BYTES = 64 * 2**20
MAX_SECONDS = 300
_MAX_REDIRECTS = 5


class RegistryError(Exception):
    """One thing could not be had. The message follows the registry's name, and holds no secret."""


class MissingError(RegistryError):
    """The registry answered that it has no such thing."""


class RefusedError(RegistryError):
    """The token does not open this package, and may open none."""


class DownError(RegistryError):
    """Nothing more is to be had from the registry in this round."""


@dataclass(frozen=True, kw_only=True)
class Registry:
    id: str
    ecosystem: str
    url: str
    token: str = field(repr=False)
    proxy: str = field(repr=False)
    ca: str = field(repr=False)
    mirror: bool


@dataclass(frozen=True)
class Answer:
    url: httpx.URL
    content_type: str
    body: bytes


class Client:
    def __init__(self, registry: Registry) -> None:
        self.registry, self._home = registry, httpx.URL(registry.url)
        self._local = is_loopback(self._home.host)
        self._trust = tls_context()
        if registry.ca:
            # Beside the system's, since a private registry may keep its files on a public host.
            self._trust = ssl.create_default_context()
            self._trust.load_verify_locations(cadata=registry.ca)
        proxy = None
        if registry.proxy:
            secure = registry.proxy.startswith("https:")
            proxy = httpx.Proxy(registry.proxy, ssl_context=self._trust if secure else None)
        self._http = httpx.Client(
            verify=self._trust,
            proxy=proxy,
            trust_env=not (proxy or self._local),
            timeout=httpx.Timeout(30, connect=10),
            headers={"User-Agent": f"mcp-roster/{__version__}"},
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def listing(self, url: str, accept: str) -> Answer:
        """An index that lacks a package may redirect to a public one, which must not be asked."""
        return self._get(url, {"Accept": accept, "Accept-Encoding": "gzip"}, MAX_LISTING_BYTES)

    def file(self, url: str) -> bytes:
        return self._get(url, {"Accept-Encoding": "identity"}, MAX_ARCHIVE_BYTES, roam=True).body

    def _get(self, text: str, headers: dict[str, str], limit: int, roam: bool = False) -> Answer:
        deadline = time.monotonic() + MAX_SECONDS
        try:
            url = httpx.URL(text)
            for _ in range(_MAX_REDIRECTS):
                sent = headers | self._admit(url, roam)
                self._http.cookies.clear()
                with self._http.stream("GET", url, headers=sent) as response:
                    if not response.has_redirect_location:
                        _check(response.status_code, roam)
                        kind = response.headers.get("content-type", "")
                        return Answer(url, kind, _body(response, limit, deadline, raw=roam))
                    url = url.join(response.headers["location"])
        except (httpx.InvalidURL, httpx.DecodingError, ValueError):
            raise RegistryError("gave an answer that cannot be read") from None
        except httpx.HTTPError as error:
            if self._is_home(url):
                raise DownError(_cause(error)) from None
            raise RegistryError(f"keeps it on {url.host}, which {_cause(error)}") from None
        raise RegistryError("redirects without end")

    def _is_home(self, url: httpx.URL) -> bool:
        return (url.scheme, url.netloc) == (self._home.scheme, self._home.netloc)

    def _admit(self, url: httpx.URL, roam: bool) -> dict[str, str]:
        """The headers that prove who asks. Raises if `url` is not to be asked at all."""
        if self._is_home(url):
            return _authorization(self.registry)
        if not roam:
            raise MissingError("does not have it, and points to another host")
        if self._local if is_loopback(url.host) else url.scheme == "https":
            return {}
        raise RegistryError("keeps it at an address that is not a remote https:// one")


def _authorization(registry: Registry) -> dict[str, str]:
    token = registry.token
    if not token:
        return {}
    if registry.ecosystem == "npm" and ":" not in token:
        return {"Authorization": f"Bearer {token}"}
    pair = token if ":" in token else f"__token__:{token}"
    return {"Authorization": f"Basic {base64.b64encode(pair.encode()).decode()}"}


def _check(status: int, is_file: bool) -> None:
    if status in (404, 410):
        raise MissingError("does not have it")
    if status in (401, 403):
        raise RefusedError(f"refuses it ({status}); check the token")
    if status != 200:
        down = not is_file and status in (407, 429, 502, 503, 504)
        raise (DownError if down else RegistryError)(f"answered {status}")


def _body(response: httpx.Response, limit: int, deadline: float, raw: bool) -> bytes:
    if not raw and response.headers.get("content-encoding", "gzip") not in ("gzip", "identity"):
        raise ValueError
    too_large = RegistryError(f"sent more than {limit // 2**20} MiB")
    with suppress(KeyError):
        if int(response.headers["content-length"]) > limit:
            raise too_large
    body = bytearray()
    for chunk in response.iter_raw() if raw else response.iter_bytes():
        body += chunk
        if len(body) > limit:
            raise too_large
        if time.monotonic() > deadline:
            raise RegistryError(f"took more than {MAX_SECONDS} seconds")
    return bytes(body)


def _cause(error: httpx.HTTPError) -> str:
    """Our own words, since the library's may quote an address or a header."""
    if "certificate" in str(error).lower():
        return "has a certificate that is not trusted; give its CA"
    if isinstance(error, httpx.ProxyError):
        return "cannot be reached through the proxy"
    return "timed out" if isinstance(error, httpx.TimeoutException) else "cannot be reached"
