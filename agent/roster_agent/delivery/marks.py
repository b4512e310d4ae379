"""Ask the collector for the policy's mark. The daemon does so itself, so this imports little.

The mark is only a hint to fetch the signed policy, and the request says nothing of the device.
"""

import base64
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote, urlsplit

from roster_agent.delivery.proxies import system_routes
from roster_audit.net import is_loopback, tls_context
from roster_inventory.records.policy import MARK_ROUTE

if TYPE_CHECKING:
    from http.client import HTTPConnection
    from ssl import SSLContext

STEP_SECONDS = 5
MAX_PAUSE_SECONDS = 900
_MARK = re.compile(rb"(?:[0-9a-f]{32})?")


class Way(NamedTuple):
    address: str
    ca_file: str | None
    proxy: str | None


class UnusualProxyError(Exception):
    """Only the full client can speak to this proxy."""


class MarkClient:
    """It trusts what `Link` trusts, and takes the same proxies in the same order."""

    def __init__(self, way: Way) -> None:
        self.way = way
        self._trust: SSLContext | None = None
        self._unread_bundle: str | None = None
        # Kept open, since a handshake costs the collector far more than a poll does.
        self._connection: HTTPConnection | None = None
        # What the last try found: that the collector asks for a pause, or is too slow.
        self.retry_after, self.timed_out = 0, False

    def ask(self) -> str | None:
        """None if there is no answer. Empty if nothing is decided, or the collector is older."""
        from http.client import HTTPException

        self.retry_after, self.timed_out = 0, False
        kept, self._connection = self._connection, None
        # Routes are worked out only when needed, since that can mean fetching a PAC file.
        fresh = map(self._connect, self._routes())
        with suppress(OSError, ValueError, HTTPException):
            for connection in chain([kept] if kept else [], fresh):
                try:
                    mark, self._connection = self._get(connection), connection
                    return mark
                except (OSError, HTTPException) as error:
                    self.timed_out = isinstance(error, TimeoutError)
                    connection.close()
                    if self._trust_more(error):
                        return self.ask()
        return None

    def _routes(self) -> Iterator[str | None]:
        url = urlsplit(self.way.address)
        if url.scheme != "https":
            # Plain http must not leave this machine.
            yield from [None] * is_loopback(url.hostname or "")
        elif self.way.proxy:
            yield self.way.proxy
        else:
            yield from _by_variables(url.netloc) or system_routes(self.way.address)

    def _connect(self, proxy: str | None) -> "HTTPConnection":
        from http.client import HTTPConnection, HTTPSConnection

        url = urlsplit(self.way.address)
        host = url.hostname or ""
        if url.scheme == "http":
            connection = HTTPConnection(host, url.port or 80, STEP_SECONDS)
        else:
            via = urlsplit(proxy if "://" in proxy else f"http://{proxy}") if proxy else None
            if via and via.scheme != "http":
                raise UnusualProxyError
            first = (via.hostname or "", via.port or 80) if via else (host, url.port or 443)
            connection = HTTPSConnection(*first, timeout=STEP_SECONDS, context=self._context())
            if via:
                login = f"{unquote(via.username or '')}:{unquote(via.password or '')}"
                basic = f"Basic {base64.b64encode(login.encode()).decode()}"
                headers = {"Proxy-Authorization": basic} if via.username else {}
                connection.set_tunnel(host, url.port or 443, headers)
        return connection

    def _get(self, connection: "HTTPConnection") -> str:
        from http.client import HTTPException

        path = urlsplit(self.way.address).path.rstrip("/") + MARK_ROUTE
        connection.request("GET", path, headers={"User-Agent": "mcp-roster"})
        with connection.getresponse() as response:
            status, body = response.status, response.read(64)
            pause = response.headers.get("Retry-After", "")
        if status != 200:
            connection.close()
        elif pause.isdecimal():
            self.retry_after = min(int(pause), MAX_PAUSE_SECONDS)
        if status == 404:
            return ""
        if status != 200 or not _MARK.fullmatch(body):
            raise HTTPException(status)
        return body.decode()

    def _context(self) -> "SSLContext":
        import ssl

        if self._trust is None:
            places = ssl.get_default_verify_paths()
            if self.way.ca_file or sys.platform != "linux" or not places.cafile:
                self._trust = tls_context(self.way.ca_file)
            else:
                # truststore would read the bundle at each connection, and hold its 2 MiB. From the
                # system's folder of the same certificates, only the one that is needed is read.
                self._trust = ssl.create_default_context(capath=places.capath)
                self._unread_bundle = places.capath and places.cafile
        return self._trust

    def _trust_more(self, error: Exception) -> bool:
        import ssl

        refused = isinstance(error, ssl.SSLCertVerificationError)
        if refused and self._trust and (bundle := self._unread_bundle):
            self._unread_bundle = None
            self._trust.load_verify_locations(bundle)
            return True
        return False


def _by_variables(host: str) -> list[str | None]:
    """The one route that the environment gives, if any."""
    # Most laptops have no such variable, and urllib.request would stay in the daemon's memory.
    if not any(name.lower().endswith("_proxy") for name in os.environ):
        return []
    from urllib import request

    variables = request.getproxies_environment()
    if request.proxy_bypass_environment(host, variables):  # type: ignore[attr-defined]
        return [None]
    proxy = variables.get("https") or variables.get("all")
    return [proxy] if proxy else []
