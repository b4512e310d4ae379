"""The routes that devices call. A signature is their only credential."""

import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from roster_collector.ingest.calls import MAX_BATCH_BYTES, receive_calls
from roster_collector.ingest.enforcement import receive_enforcement
from roster_collector.ingest.enrolment import MAX_ENROLMENT_BYTES, enrol, rotate
from roster_collector.ingest.facts import MAX_FACTS_BYTES, receive_facts
from roster_collector.ingest.heartbeats import if_short, receive_heartbeats
from roster_collector.ingest.policy import Publisher
from roster_collector.ingest.refusals import RefusedError
from roster_collector.ingest.reports import receive
from roster_collector.ingest.requests import MAX_REQUESTS_BYTES, receive_requests
from roster_collector.store.database import Database
from roster_collector.store.secrets import collector_key, fleet_key
from roster_collector.web.devices.admission import Admission, outcome
from roster_collector.web.devices.marks import mark_route
from roster_inventory.codec import serialize
from roster_inventory.records.calls import CALLS_ROUTE
from roster_inventory.records.enforcement import ENFORCEMENT_ROUTE, MAX_ENFORCEMENT_BYTES
from roster_inventory.records.policy import POLICY_ROUTE
from roster_inventory.records.reading import FACTS_ROUTE
from roster_inventory.records.report import (
    ENROLL_ROUTE,
    MAX_BODY_BYTES,
    REPORT_ROUTE,
    ROTATE_ROUTE,
    Receipt,
    Refusal,
    payload_digest,
)
from roster_inventory.records.requests import REQUESTS_ROUTE
from roster_signing.dsse import Envelope, MalformedEnvelopeError

_GZIP_FRAME = 16 + zlib.MAX_WBITS
_GZIP_MAGIC = b"\x1f\x8b"
# On these an agent gives something up, or goes back over what it has sent.
_LASTING = ("malformed", "too-large", "resync", "revoked")

# Takes the envelope, and the gzipped body that it came in, if any.
Handler = Callable[[bytes, bytes | None], object]


class _Short(NamedTuple):
    """A report that may be a heartbeat, and waits for the end of its group."""

    envelope: Envelope
    alone: Callable[[], object]


def device_routes(database: Database) -> list[Route]:
    key, policy = collector_key(database).public, Publisher(database)
    shared = fleet_key(database)
    route = partial(_route, Admission(database, finish=partial(_finish, database, policy, shared)))
    # After a block the whole fleet calls these two, and must not take the reports' places.
    apart = partial(_route, Admission(database, minor=True))
    keyed = partial(replace, fleet_key=shared)
    return [
        route(REPORT_ROUTE, partial(receive, database), MAX_BODY_BYTES),
        route(FACTS_ROUTE, lambda body, _: receive_facts(database, body), MAX_FACTS_BYTES),
        route(REQUESTS_ROUTE, lambda body, _: receive_requests(database, body), MAX_REQUESTS_BYTES),
        route(CALLS_ROUTE, lambda body, _: receive_calls(database, body), MAX_BATCH_BYTES),
        mark_route(policy.marks.read),
        apart(POLICY_ROUTE, lambda body, _: policy.hand_over(body), MAX_ENROLMENT_BYTES),
        apart(
            ENFORCEMENT_ROUTE,
            lambda body, _: receive_enforcement(database, body),
            MAX_ENFORCEMENT_BYTES,
        ),
        route(ENROLL_ROUTE, lambda body, _: keyed(enrol(database, body, key)), MAX_ENROLMENT_BYTES),
        route(ROTATE_ROUTE, lambda body, _: rotate(database, body, key), MAX_ENROLMENT_BYTES),
    ]


def _finish(database: Database, policy: Publisher, key: str, results: list[object]) -> list[object]:
    """Take a group's heartbeats, and complete its receipts with one look at the policy."""
    short = {at: each for at, each in enumerate(results) if isinstance(each, _Short)}
    taken = receive_heartbeats(database, [each.envelope for each in short.values()])
    for (at, each), receipt in zip(short.items(), taken, strict=True):
        results[at] = receipt or outcome(each.alone)
    if not any(isinstance(each, Receipt) for each in results):
        return results
    complete = partial(replace, fleet_key=key, policy_digest=policy.announced())
    return [complete(each) if isinstance(each, Receipt) else each for each in results]


def _route(admission: Admission, path: str, handle: Handler, limit: int) -> Route:
    def answer(body: bytes, agent: str, *, alone: bool = False) -> object:
        # Not by `Content-Encoding`, which a proxy may drop, or keep after it has decompressed.
        gzipped, plain = body.startswith(_GZIP_MAGIC), b""
        try:
            plain = _inflate(body, limit) if gzipped else body
            if path == REPORT_ROUTE and not alone and (envelope := if_short(plain)):
                return _Short(envelope, partial(answer, body, agent, alone=True))
            return handle(plain, body if gzipped else None)
        except RefusedError as error:
            if error.refusal.error in _LASTING:
                error.refusal = _naming(error.refusal, plain, agent)
            raise

    async def endpoint(request: Request) -> Response:
        try:
            if path in (ENROLL_ROUTE, ROTATE_ROUTE):
                admission.count_attempt(request)
            _check_headers(request, limit)
            agent = request.headers.get("user-agent", "")
            result = await admission.run(request, partial(answer, agent=agent))
        except (ClientDisconnect, TimeoutError):
            return Response(status_code=408, headers={"Connection": "close"})
        except RefusedError as error:
            headers = {"Retry-After": str(error.retry_after)} if error.retry_after else None
            return Response(serialize(error.refusal), error.status, headers, "application/json")
        content = result if isinstance(result, bytes) else serialize(result)
        return Response(content, media_type="application/json")

    return Route(path, endpoint, methods=["POST"])


def _naming(refusal: Refusal, body: bytes, agent: str) -> Refusal:
    """Say which payload is refused, so that its sender can tell that it arrived as it left."""
    try:
        return replace(refusal, refused=payload_digest(Envelope.from_json(body).payload))
    except MalformedEnvelopeError:
        # An agent sends only whole envelopes, and one of 0.1.0 gives up what is called malformed.
        if refusal.error == "malformed" and agent.startswith("mcp-roster/"):
            return Refusal(error="garbled", reason="the body was damaged on its way; check proxies")
        return refusal


def _check_headers(request: Request, limit: int) -> None:
    """Refuse before reading the body."""
    length = request.headers.get("content-length", "")
    if not length.isdecimal() or "transfer-encoding" in request.headers:
        raise RefusedError("length-required", "send the body with a Content-Length")
    if int(length) > limit:
        raise RefusedError("too-large", f"the body is over {limit:,} bytes")
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip"):
        raise RefusedError("unsupported", "send the body plain or with Content-Encoding: gzip")


def _inflate(body: bytes, limit: int) -> bytes:
    inflater = zlib.decompressobj(_GZIP_FRAME)
    try:
        data = inflater.decompress(body, limit + 1)
    except zlib.error:
        data = b""
    if len(data) > limit:
        raise RefusedError("too-large", f"the body is over {limit:,} bytes once decompressed")
    if not inflater.eof or inflater.unused_data:
        raise RefusedError("malformed", "the body is not one complete gzip stream")
    return data
