"""Probe a URL: handshakes, lists, OAuth discovery and a few wrong requests. No call, no token."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import replace

from roster_audit.probe.concealing import concealed
from roster_audit.probe.fetch.channels import EventStream, Streamable, Web, present
from roster_audit.probe.fetch.conversation import Client
from roster_audit.probe.fetch.http_client import HttpClient, NoAnswerError, RefusedError
from roster_audit.probe.fetch.oauth import discover_oauth
from roster_audit.probe.negative_tests import ENDED_SESSION, NEGATIVE_TESTS, ORIGIN
from roster_audit.probe.record import LEGACY, NOT_WEB, PLAIN_HTTP, Attempt, Limits, Observation
from roster_audit.probe.target import ProbeError, Target

LIMITS = Limits()
SESSION_SAMPLES = 6
_LIFT = "if you trust that host, add --allow-private"


def observe(target: Target, allow_private: bool, limits: Limits = LIMITS) -> Observation:
    """What the server did, with the URL's secrets taken out."""
    return concealed(asyncio.run(_observe(target, allow_private, limits)), target.marks)


async def _observe(target: Target, allow_private: bool, limits: Limits) -> Observation:
    try:
        http = HttpClient(target.url if allow_private else None, limits)
        async with http.timed():
            await http.admit(target.url)
    except NoAnswerError as error:
        raise ProbeError(_unusable(target, error)) from None
    probe = _Probe(Web(http), target.url, limits)
    try:
        await probe.run()
    finally:
        http.allow(limits.closing_seconds)
        await asyncio.gather(*map(probe.web.end, list(probe.web.sessions)))
        await http.close()
    if http.unreachable and not http.connected:
        raise ProbeError(_unusable(target, http.unreachable))
    return replace(probe.seen, refusals=http.refusals, sessions_left=len(probe.web.sessions))


def _unusable(target: Target, error: NoAnswerError) -> str:
    if not isinstance(error, RefusedError):
        return f"{target.shown} cannot be reached: {error}; check the URL and the network."
    if error.kind == NOT_WEB:
        return "that URL is not valid; check its host and port."
    what = error.kind if error.kind == PLAIN_HTTP else f"a {error.kind} address"
    return f"{target.shown} is {what}, and only https to public addresses is probed; {_LIFT}."


class _Probe:
    def __init__(self, web: Web, url: str, limits: Limits) -> None:
        self.web, self._url, self._limits = web, url, limits
        self.seen = Observation(url=url)

    async def run(self) -> None:
        """What matters most comes first, in case the time runs out."""
        seen, spoken = self.seen, []
        # A server may speak both eras, and show each other tools.
        for greet in (Client.discover, Client.initialize):
            channel, client = self._streamable()
            if (greeting := await greet(client)) is not None:
                await client.converse(greeting)
                spoken.append((channel, client))
        if not spoken and seen.replies[-1].status:
            await self._over_sse()
            if not seen.conversations:
                await self._without_handshake()
        if self.web.http.connected:
            seen.discovery = await discover_oauth(self.web, self._url, seen.replies)
        for channel, client in spoken:
            await self._try_boundaries(channel, client)
            if channel.session:
                await self._sample_sessions(channel.session)

    def _streamable(self) -> tuple[Streamable, Client]:
        channel = Streamable(self.web, self._url)
        return channel, Client(channel, self.seen, self._limits)

    async def _without_handshake(self) -> None:
        """Some servers guard only `initialize`."""
        _, client = self._streamable()
        if "tools" in ((await client.ask("tools/list")).result or {}):
            await client.converse({})

    async def _try_boundaries(self, channel: Streamable, client: Client) -> None:
        revision = client.revision or LEGACY
        for name, test in NEGATIVE_TESTS.items():
            if not test.applies_to(revision):
                continue
            if name == ENDED_SESSION and not await self.web.end(channel.session or ""):
                continue
            message = client.message(test.method)
            if test.params is not None:
                message["params"] = test.params
            request = channel.request(message, revision)
            headers = present({**request.headers, **test.headers})
            reply = await self.web.exchange(replace(request, headers=headers))
            self.seen.attempts.append(Attempt(test=name, revision=revision, reply=reply))

    async def _sample_sessions(self, first: str) -> None:
        self.seen.session_ids.append(first)
        for _ in range(SESSION_SAMPLES - 1):
            channel = Streamable(self.web, self._url)
            await Client(channel, Observation(), self._limits).initialize()
            if not channel.session:
                return
            self.seen.session_ids.append(channel.session)

    async def _over_sse(self) -> None:
        seen = self.seen
        async with AsyncExitStack() as stack:
            stream = EventStream(self.web, self._url, stack)
            seen.replies.append(await stream.connect())
            client = Client(stream, seen, self._limits)
            if not stream.endpoint or (greeting := await client.initialize()) is None:
                return
            seen.transport = "HTTP+SSE"
            revision = (await client.converse(greeting)).revision
            foreign = await EventStream(self.web, self._url, stack).connect(
                present(NEGATIVE_TESTS[ORIGIN].headers)
            )
            seen.attempts.append(Attempt(test=ORIGIN, revision=revision, reply=foreign))
            # Here the endpoint is the session's id.
            while stream.endpoint and len(seen.session_ids) < SESSION_SAMPLES:
                seen.session_ids.append(stream.endpoint)
                stream = EventStream(self.web, self._url, stack)
                await stream.connect()
