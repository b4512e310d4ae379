"""What a reviewer hands in. Of a HAR capture, which holds secrets, only hosts and counts stay."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from urllib.parse import urlsplit

from roster_audit.documents import InvalidDocumentError
from roster_audit.evidence import quote
from roster_audit.gate.terms import Terms
from roster_audit.offering import member, text_of
from roster_audit.report import ToolRow
from roster_audit.saved import as_offering, messages
from roster_audit.tools.effects import profile

MAX_CAPTURE_BYTES = 64 * 2**20
MAX_LISTING_BYTES = 8 * 2**20
MAX_NAMED_HOSTS = 50
TELEMETRY, ELSEWHERE = "telemetry", "elsewhere"
_NOT_NETWORK = ("data:", "blob:", "about:", "file:", "chrome-extension:", "moz-extension:")
# Labels of a host's name. They only name a denied group; they never allow one.
_TELEMETRY_LABELS = frozenset(
    """telemetry analytics metrics tracking stats otel otlp sentry segment segmentapis mixpanel
    amplitude posthog datadoghq newrelic nr-data honeycomb bugsnag rollbar statsig statsigapi
    google-analytics googletagmanager doubleclick applicationinsights hotjar fullstory
    heapanalytics rudderstack""".split()  # noqa: SIM905
)


@dataclass(frozen=True, kw_only=True)
class Group:
    # The rule that allows it, else TELEMETRY or ELSEWHERE.
    name: str
    allowed: bool
    requests: int
    # The busiest first.
    hosts: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Attestations:
    """None was not handed in."""

    traffic: tuple[Group, ...] | None = None
    # The tools that a read-only token listed.
    read_only: tuple[ToolRow, ...] | None = None


def listed_tools(data: bytes) -> tuple[ToolRow, ...]:
    offering = as_offering(messages(data) or []) if len(data) <= MAX_LISTING_BYTES else None
    if offering is None or not offering.tools or not offering.complete:
        raise InvalidDocumentError("it is not a tools/list result with every page, within 8 MB")
    return tuple(profile(tool).row for tool in offering.tools)


def compare_capture(data: bytes, terms: Terms) -> tuple[Group, ...]:
    groups: dict[tuple[bool, str], Counter[str]] = defaultdict(Counter)
    for (host, path), count in _requests(data).items():
        if rule := terms.host_rule(host, path):
            groups[True, rule][host] += count
        else:
            name = TELEMETRY if _TELEMETRY_LABELS.intersection(host.split(".")) else ELSEWHERE
            groups[False, name][host + " (other paths)" * bool(terms.host_rule(host))] += count
    found = (
        Group(
            name=name,
            allowed=allowed,
            requests=hosts.total(),
            hosts=tuple(quote(host, 270) for host, _ in hosts.most_common(MAX_NAMED_HOSTS)),
        )
        for (allowed, name), hosts in groups.items()
    )
    return tuple(sorted(found, key=lambda group: (not group.allowed, -group.requests)))


def _requests(data: bytes) -> Counter[tuple[str, str]]:
    if len(data) > MAX_CAPTURE_BYTES:
        raise InvalidDocumentError("it is over 64 MB; save it without content")
    try:
        entries = member(json.loads(data), "log").get("entries")
    except (ValueError, RecursionError):
        raise InvalidDocumentError("it is not JSON, as a HAR capture is") from None
    if not isinstance(entries, list):
        raise InvalidDocumentError("it has no `log.entries`, as a HAR capture does")
    requests: Counter[tuple[str, str]] = Counter()
    for number, entry in enumerate(entries, 1):
        url = text_of(member(entry, "request"), "url")
        if not url.startswith(_NOT_NETWORK):
            requests[_place(url, number)] += 1
    if not requests:
        raise InvalidDocumentError("it holds no request, so it shows nothing")
    return requests


def _place(url: str, number: int) -> tuple[str, str]:
    try:
        # A proxy records CONNECT as `host:443`, and web clients read a backslash as a slash.
        parts = urlsplit(("" if "://" in url else "//") + url.replace("\\", "/"))
        if parts.hostname:
            return parts.hostname, parts.path
    except ValueError:
        pass
    raise InvalidDocumentError(f"the URL of request {number} names no host")
