"""Ask the collector for the policy's mark. The daemon does so itself, so this imports little.

The mark is only a hint to fetch the signed policy, and the request says nothing of the device.
"""

import base64
import re
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote, urlsplit

from roster_agent.delivery.proxies import system_routes
from roster_audit.net import is_loopback, tls_context
from roster_inventory.records.policy import MARK_ROUTE

if TYPE_CHECKING:
    from ssl import SSLContext

STEP_SECONDS = 5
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
        # The route that last worked. Working routes out can mean fetching a PAC file.
        self._known: list[str | None] = []

    def ask(self) -> str | None:
        """None if there is no answer. Empty if nothing is decided, or the collector is older."""
        from http.client import HTTPException

        with suppress(OSError, ValueError, HTTPException):
            for proxy in self._known or self._routes():
                with suppress(OSError, HTTPException):
                    mark, self._known = self._get(proxy), [proxy]
                    return mark
        self._known = []
        return None

    def _routes(self) -> Iterator[str | None]:
        from urllib import request

        url, variables = urlsplit(self.way.address), request.getproxies_environment()
        if url.scheme != "https":
            # Plain http must not leave this machine.
            yield from [None] * is_loopback(url.hostname or "")
        elif self.way.proxy:
            yield self.way.proxy
        elif request.proxy_bypass_environment(url.netloc, variables):  # type: ignore[attr-defined]
            yield None
        elif proxy := variables.get("https") or variables.get("all"):
            yield proxy
        else:
            yield from system_routes(self.way.address)

    def _get(self, proxy: str | None) -> str:
        from http.client import HTTPConnection, HTTPException, HTTPSConnection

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
        with closing(connection):
            path = url.path.rstrip("/") + MARK_ROUTE
            connection.request("GET", path, headers={"User-Agent": "mcp-roster"})
            with connection.getresponse() as response:
                status, body = response.status, response.read(64)
        if status == 404:
            return ""
        if status != 200 or not _MARK.fullmatch(body):
            raise HTTPException(status)
        return body.decode()

    def _context(self) -> "SSLContext":
        import ssl

        if self._trust is None:
            # On Linux, truststore would read this same file again at each connection.
            bundle = ssl.get_default_verify_paths().cafile if sys.platform == "linux" else None
            by_default = bundle and not self.way.ca_file
            self._trust = (
                ssl.create_default_context() if by_default else tls_context(self.way.ca_file)
            )
        return self._trust
