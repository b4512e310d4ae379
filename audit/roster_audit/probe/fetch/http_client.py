"""The one way out to the network.

It uses httpx's bare transport and no client, so there are no proxies from the environment, no
netrc, no cookies, no credentials from a URL, no decompression and no redirects but ours.
"""

import asyncio
import re
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from ipaddress import ip_address

import httpx

from roster_audit.net import tls_context
from roster_audit.probe.addresses import Address, literal, why_not_public
from roster_audit.probe.record import NOT_WEB, PLAIN_HTTP, Limits, Refusal, Request

_HEADERS = {"user-agent": "mcp-roster", "accept-encoding": "identity"}
_LINE_END = re.compile(rb"\r\n?")
_UNSEEN = re.compile(r"[\t\r\n]")
_BLANKS = "".join(map(chr, range(33)))
_SLASHES = re.compile(r"^(https?):/*", re.I)
_MAX_ADDRESSES = 4


class NoAnswerError(Exception):
    """The message is ours, and quotes no URL."""


class RefusedError(NoAnswerError):
    def __init__(self, kind: str) -> None:
        super().__init__(f"not contacted ({kind})")
        self.kind = kind


class HttpClient:
    def __init__(self, lifted_for: str | None, limits: Limits) -> None:
        """The host of the URL `lifted_for`, and no other, may be private or plain http."""
        self.limits = limits
        self.refusals: list[Refusal] = []
        # Whether any reply has begun, and why a connection last failed.
        self.connected = False
        self.unreachable: NoAnswerError | None = None
        self._lifted_host = _parsed(lifted_for).host if lifted_for else None
        self._tls = tls_context()
        self._resolved: dict[str, list[Address]] = {}
        # One for each name, or a connection verified for one would serve another on its address.
        self._transports: dict[str, httpx.AsyncHTTPTransport] = {}
        self._bytes_left = limits.total_bytes
        self.allow(limits.total_seconds)

    def allow(self, seconds: float) -> None:
        self._deadline = asyncio.get_running_loop().time() + seconds

    async def close(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()

    async def admit(self, text: str) -> list[Address]:
        """The addresses at which the URL may be reached."""
        # 1. Read it with the parser that will also send it.
        url = _parsed(text)
        host = url.raw_host.decode()
        lifted = url.host == self._lifted_host
        # 2. What its spelling gives away is refused without a look-up.
        if not lifted and (kind := why_not_public(host)):
            raise RefusedError(kind)
        # 3. Resolve once in a probe, so that a second answer cannot differ from the one checked.
        if host not in self._resolved:
            self._resolved[host] = await _resolve(host)
        # 4. Every address must be public, and the scheme https.
        if not lifted and (kind := why_not_public(host, self._resolved[host])):
            raise RefusedError(kind)
        if not lifted and url.scheme != "https":
            raise RefusedError(PLAIN_HTTP)
        return self._resolved[host]

    async def vet(self, url: str, named_by: str, source: Request) -> str | None:
        """For a URL that the server chose: why it may not be fetched. Refusals are kept."""
        try:
            async with self.timed():
                await self.admit(url)
        except NoAnswerError as error:
            if isinstance(error, RefusedError):
                found = Refusal(url=url, named_by=named_by, kind=error.kind, source=source)
                self.refusals.append(found)
            return str(error)
        return None

    @asynccontextmanager
    async def timed(self) -> AsyncIterator[None]:
        """Bound a whole exchange, however the server paces it, and tell its faults in one way."""
        left = self._deadline - asyncio.get_running_loop().time()
        late = f"no whole reply in {self.limits.request_seconds:g} s"
        if left < self.limits.request_seconds:
            late = f"the probe's {self.limits.total_seconds:g} s ran out"
        if left <= 0:
            raise NoAnswerError(late)
        try:
            async with asyncio.timeout(min(left, self.limits.request_seconds)):
                yield
        except TimeoutError:
            raise NoAnswerError(late) from None
        except (httpx.HTTPError, OSError) as error:
            raise NoAnswerError(f"the exchange broke off ({type(error).__name__})") from None

    async def open(self, request: Request) -> httpx.Response:
        """Use it within `timed`, and close the response. Its URL is the last one, by name."""
        url = request.url
        for _ in range(self.limits.redirects + 1):
            response = await self._send(url, request)
            if not response.has_redirect_location:
                return response
            await response.aclose()
            url = joined(url, response.headers["location"])
            if why := await self.vet(url, "a redirect", request):
                raise NoAnswerError(f"it redirects to a place that was {why}")
        raise NoAnswerError(f"more than {self.limits.redirects} redirects")

    async def read(self, response: httpx.Response, limit: int) -> bytes:
        body = bytearray()
        async for chunk in response.aiter_raw():
            body += chunk
            self._spend(chunk, len(body), limit)
        return bytes(body)

    async def events(self, response: httpx.Response) -> AsyncIterator[tuple[bytes, bytes]]:
        """The name and data of each server-sent event. Comments count against the limits too."""
        pending, name, data, size, after_cr = bytearray(), b"", [], 0, False
        async for chunk in response.aiter_raw():
            size += len(chunk)
            self._spend(chunk, size, self.limits.reply_bytes)
            first, *rest = _LINE_END.sub(b"\n", chunk.removeprefix(b"\n" * after_cr)).split(b"\n")
            after_cr = chunk.endswith(b"\r")
            pending += first
            if not rest:
                continue
            lines, pending = [bytes(pending), *rest[:-1]], bytearray(rest[-1])
            for line in lines:
                if line.startswith(b"data:"):
                    data.append(line[5:].removeprefix(b" "))
                elif line.startswith(b"event:"):
                    name = line[6:].strip()
                elif not line and data:
                    yield name, b"\n".join(data)
                    name, data, size = b"", [], len(pending)
            # Buffered bytes arrive without a wait, in which a deadline could act.
            await asyncio.sleep(0)

    def _spend(self, chunk: bytes, size: int, limit: int) -> None:
        self._bytes_left -= len(chunk)
        if size > limit:
            raise NoAnswerError(f"the reply is over {limit:,} bytes")
        if self._bytes_left < 0:
            raise NoAnswerError(f"the replies are over {self.limits.total_bytes:,} bytes")

    async def _send(self, text: str, request: Request) -> httpx.Response:
        addresses, url = await self.admit(text), _parsed(text)
        name = url.raw_host.decode()
        if name not in self._transports:
            self._transports[name] = httpx.AsyncHTTPTransport(verify=self._tls, trust_env=False)
        why = "the connection failed"
        for address in addresses[:_MAX_ADDRESSES]:
            # 5. Connect to the very address that was checked. The name goes in Host and TLS.
            sent = httpx.Request(
                request.verb,
                url.copy_with(host=str(address), userinfo=b""),
                headers=httpx.Headers(
                    _HEADERS | request.headers | {"host": url.netloc.decode()}, encoding="utf-8"
                ),
                json=request.message,
                extensions={"sni_hostname": name, "timeout": self._patience(addresses)},
            )
            try:
                response = await self._transports[name].handle_async_request(sent)
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                why = "its certificate is not trusted" if "certificate" in str(error) else why
                continue
            self.connected = True
            self._resolved[name] = [address]
            response.request = httpx.Request(request.verb, url)
            return response
        self.unreachable = NoAnswerError(why)
        raise self.unreachable

    def _patience(self, addresses: list[Address]) -> dict[str, float]:
        """A dead first address, as on a network with no IPv6, must leave time for the next."""
        return {"connect": self.limits.request_seconds / (min(len(addresses), _MAX_ADDRESSES) + 1)}


def joined(base: str, reference: str) -> str:
    """Read as a browser or Node would, since most clients are built on their parser."""
    place, mark, query = _UNSEEN.sub("", reference).strip(_BLANKS).partition("?")
    reference = _SLASHES.sub(r"\1://", place.replace("\\", "/")) + mark + query
    with suppress(httpx.InvalidURL, ValueError):
        return str(httpx.URL(base).join(reference))
    return reference


def _parsed(text: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(text)
        if url.scheme in ("http", "https") and url.host and 0 < (url.port or 1) < 2**16:
            url.raw_host.decode("ascii")
            return url
    raise RefusedError(NOT_WEB)


async def _resolve(host: str) -> list[Address]:
    if spelled := literal(host):
        return [spelled]
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, ValueError):
        raise NoAnswerError("its name does not resolve") from None
    return list(dict.fromkeys(ip_address(entry[4][0]) for entry in found))
