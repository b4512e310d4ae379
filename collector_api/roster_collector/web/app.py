"""The route tables: one for devices, one for people and their tools."""

from collections.abc import Callable, Sequence

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Route

from roster_collector.store.database import Database
from roster_collector.web.api.routes import api_routes
from roster_collector.web.console.routes import console_routes
from roster_collector.web.console.serving.guard import Guarded
from roster_collector.web.scim import scim_routes

_FOR_PROGRAMS = ("/api/", "/scim/", "/v1/")


def people_routes(database: Database, base_url: str, ingest_url: str = "") -> list[BaseRoute]:
    return [
        *api_routes(database, base_url),
        *scim_routes(database),
        *console_routes(database, base_url, ingest_url),
    ]


def create_app(
    routes: Sequence[BaseRoute], is_ready: Callable[[], bool] = lambda: True
) -> Starlette:
    async def health(_: Request) -> Response:
        if is_ready():
            return PlainTextResponse("ok\n")
        return PlainTextResponse("not ready; see the collector's log\n", 503, {"Retry-After": "10"})

    console = next((route for route in routes if isinstance(route, Guarded)), None)

    async def unrouted(request: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)  # noqa: S101 - only these have a status
        if console and not request.url.path.startswith(_FOR_PROGRAMS):
            return await console.refuse(request, error)
        return PlainTextResponse(error.detail, error.status_code, error.headers)

    return Starlette(
        routes=[Route("/healthz", health), *routes],
        exception_handlers={404: unrouted, 405: unrouted},
    )
