"""Prometheus metrics. No label holds text from a laptop or a caller."""

import time
from collections.abc import Iterator, Mapping
from functools import cache

import prometheus_client as prometheus
import sqlalchemy as sa
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from roster_collector.admin.queries.alerts import AlertFilter, select_alerts
from roster_collector.admin.queries.devices import DeviceFilter, select_devices
from roster_collector.admin.queries.servers import ServerFilter, select_servers
from roster_collector.integrations.sinks.sinks import sink_documents
from roster_collector.store.database import Database, Transaction
from roster_inventory.records.fields import SEVERITIES
from roster_inventory.records.policy import MARK_ROUTE
from roster_inventory.records.report import ENROLL_ROUTE, REPORT_ROUTE, ROTATE_ROUTE

_REQUESTS = prometheus.Counter("mcp_roster_requests", "Requests answered.", ["route", "status"])
_SECONDS = prometheus.Histogram(
    "mcp_roster_request_seconds",
    "Time until an answer begins.",
    ["route"],
    buckets=(0.005, 0.025, 0.1, 0.3, 1, 3, 10),
)
JOB_FAILURES = prometheus.Counter("mcp_roster_job_failures", "Background runs failed.", ["task"])
JOB_DONE = prometheus.Gauge(
    "mcp_roster_job_done_timestamp_seconds", "When a background job last ended well.", ["task"]
)

_ROUTES = {
    REPORT_ROUTE: "reports",
    ENROLL_ROUTE: "enroll",
    ROTATE_ROUTE: "rotate",
    MARK_ROUTE: "mark",
    "/healthz": "health",
}
_PREFIXES = {"/api/": "api", "/scim": "scim"}


class Measured:
    """Counts and times an app's requests."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.perf_counter()

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                path = scope["path"]
                route = _ROUTES.get(path) or _PREFIXES.get(path[:5], "other")
                requests, seconds = _series(route, message["status"])
                requests.inc()
                seconds.observe(time.perf_counter() - began)
            await send(message)

        await self._app(scope, receive, sending)


@cache
def _series(route: str, status: int) -> tuple[prometheus.Counter, prometheus.Histogram]:
    return _REQUESTS.labels(route, status), _SECONDS.labels(route)


def metrics_route(database: Database) -> Route:
    fleet = _Fleet(database)

    def endpoint(_: Request) -> Response:
        body = prometheus.generate_latest() + prometheus.generate_latest(fleet)
        return Response(body, media_type="text/plain; version=0.0.4")

    return Route("/metrics", endpoint)


class _Fleet(Collector):
    """Read at each scrape, and the same on every replica."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> list[GaugeMetricFamily]:
        try:
            with self._database.read() as tx:
                gauges = list(_gauges(tx))
        except sa.exc.SQLAlchemyError:
            gauges = []
        up = GaugeMetricFamily("mcp_roster_database_up", "Whether it answers.", int(bool(gauges)))
        return [up, *gauges]


def _gauges(tx: Transaction) -> Iterator[GaugeMetricFamily]:
    enrolled = select_devices(tx, DeviceFilter()).count_by("status")
    yield _gauge("devices", "Enrolled devices.", "status", enrolled)
    in_use = select_servers(tx, ServerFilter(in_fleet=True)).count_by("status")
    yield _gauge("servers", "Servers in use.", "status", in_use)
    still_open: dict[str, int] = dict.fromkeys(SEVERITIES, 0)
    still_open |= select_alerts(tx, AlertFilter(state="open")).count_by("severity")
    yield _gauge("open_alerts", "Open alerts.", "severity", still_open)
    sinks = sink_documents(tx)
    waiting = {sink["id"]: sink["waiting"] for sink in sinks}
    yield _gauge("sink_waiting", "Events and messages not yet sent.", "sink", waiting)
    failing = {sink["id"]: sink["state"] in ("failing", "disabled") for sink in sinks}
    yield _gauge("sink_failing", "Whether it is failing or disabled.", "sink", failing)
    size = tx.execute(sa.text(_SIZE[tx.connection.dialect.name])).scalar_one()
    yield GaugeMetricFamily("mcp_roster_database_bytes", "Its size on disk.", size)


_SIZE = {
    "sqlite": "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
    "postgresql": "SELECT pg_database_size(current_database())",
}


def _gauge(name: str, about: str, label: str, values: Mapping[str, int]) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"mcp_roster_{name}", about, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge
