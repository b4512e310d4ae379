"""Streamable HTTP, and the older HTTP+SSE."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing
from dataclasses import replace

import httpx

from roster_audit.probe.fetch.conversation import answers
from roster_audit.probe.fetch.http_client import HttpClient, NoAnswerError, joined
from roster_audit.probe.record import MODERN, SESSION_HEADER, Json, Reply, Request, decoded

_STREAM = "text/event-stream"
_KEPT_HEADERS = ("www-authenticate", SESSION_HEADER)
Events = AsyncIterator[tuple[bytes, bytes]]


class Web:
    """Whole exchanges. It notes every session that a reply opens, so that each can be ended."""

    def __init__(self, http: HttpClient) -> None:
        self.http = http
        # The request that ends each.
        self.sessions: dict[str, Request] = {}

    async def exchange(self, request: Request) -> Reply:
        reply, limits = Reply(request=request), self.http.limits
        try:
            async with self.http.timed(), aclosing(await self.http.open(request)) as response:
                reply = _begun(request, response)
                if (session := reply.headers.get(SESSION_HEADER)) and request.message:
                    self.sessions[session] = _ending(request, session, str(response.url))
                # A notification has no answer, and a missing document's page is of no use.
                if "id" not in request.message if request.message else reply.status != 200:
                    return reply
                body: Json | None
                if request.message and _is_stream(response):
                    body = await _answer(self.http.events(response), request.message)
                else:
                    limit = limits.reply_bytes if request.message else limits.metadata_bytes
                    body = decoded(await self.http.read(response, limit))
                return replace(reply, body=body)
        except NoAnswerError as error:
            return replace(reply, failure=str(error))

    async def end(self, session: str) -> bool:
        request = self.sessions.get(session)
        status = (await self.exchange(request)).status if request else None
        # Anything else leaves it listed, to be tried once more at the close.
        if status and (status < 300 or status == 404):
            del self.sessions[session]
        return bool(status and status < 300)


class Streamable:
    def __init__(self, web: Web, url: str) -> None:
        self._web, self._url = web, url
        self.session: str | None = None

    def request(self, message: Json, revision: str | None) -> Request:
        headers = {
            "accept": f"application/json, {_STREAM}",
            "content-type": "application/json",
            "mcp-protocol-version": revision,
            "mcp-method": message["method"] if revision == MODERN else None,
            SESSION_HEADER: self.session,
        }
        return Request(url=self._url, headers=present(headers), message=message)

    async def send(self, message: Json, revision: str | None) -> Reply:
        reply = await self._web.exchange(self.request(message, revision))
        if message["method"] == "initialize" and reply.result is not None:
            self.session = reply.headers.get(SESSION_HEADER)
        return reply


class EventStream:
    """A GET stream names where to POST, and carries the answers. Closing it ends the session."""

    def __init__(self, web: Web, url: str, stack: AsyncExitStack) -> None:
        self._web, self._url, self._stack = web, url, stack
        self.endpoint: str | None = None

    async def connect(self, headers: dict[str, str] | None = None) -> Reply:
        http = self._web.http
        request = Request(url=self._url, verb="GET", headers={"accept": _STREAM, **(headers or {})})
        reply = Reply(request=request)
        try:
            async with http.timed():
                response = await self._stack.enter_async_context(aclosing(await http.open(request)))
                reply = _begun(request, response)
                if response.status_code != 200 or not _is_stream(response):
                    return reply
                self._events = http.events(response)
                name, data = await anext(self._events, (b"", b""))
        except NoAnswerError as error:
            return replace(reply, failure=str(error))
        if name != b"endpoint":
            return replace(reply, failure="the stream names no endpoint")
        endpoint = joined(str(response.url), data.decode(errors="replace").strip())
        if why := await http.vet(endpoint, "the SSE endpoint event", request):
            return replace(reply, failure=f"its endpoint was {why}")
        self.endpoint = endpoint
        return reply

    async def send(self, message: Json, revision: str | None) -> Reply:
        headers = {"content-type": "application/json"}
        request = Request(url=self.endpoint or "", headers=headers, message=message)
        reply = await self._web.exchange(request)
        if "id" not in message or not reply.status or reply.status >= 300:
            return reply
        try:
            async with self._web.http.timed():
                return replace(reply, body=await _answer(self._events, message))
        except NoAnswerError as error:
            return replace(reply, failure=str(error))


def present(headers: dict[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if value is not None}


async def _answer(events: Events, message: Json) -> Json:
    async for _, data in events:
        if (body := decoded(data)) and answers(body, message):
            return body
    raise NoAnswerError("the stream ended with no answer")


def _begun(request: Request, response: httpx.Response) -> Reply:
    headers = {name: response.headers[name] for name in _KEPT_HEADERS if name in response.headers}
    return Reply(request=request, status=response.status_code, headers=headers)


def _ending(request: Request, session: str, url: str) -> Request:
    # Only the legacy era has sessions, whichever request happened to open this one.
    version = request.headers.get("mcp-protocol-version")
    legacy = version if version and "2024" < version < MODERN else None
    headers = present({SESSION_HEADER: session, "mcp-protocol-version": legacy})
    return Request(url=url, verb="DELETE", headers=headers)


def _is_stream(response: httpx.Response) -> bool:
    kind: str = response.headers.get("content-type", "")
    return kind.lower().startswith(_STREAM)
