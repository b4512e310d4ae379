"""The console's route table. A new page is a module in `pages`, named here."""

from starlette.routing import BaseRoute

from roster_collector.store.database import Database
from roster_collector.web.console.pages import (
    alerts,
    answer,
    assets,
    calls,
    decisions,
    devices,
    governance,
    history,
    imports,
    incident,
    mine,
    overview,
    owners,
    people,
    queue,
    releases,
    review,
    server,
    servers,
    settings,
    sign_in,
    terms,
)
from roster_collector.web.console.serving.guard import Guarded
from roster_collector.web.console.serving.site import Site

_MODULES = (
    answer,
    owners,
    alerts,
    assets,
    calls,
    decisions,
    devices,
    governance,
    history,
    incident,
    imports,
    mine,
    overview,
    people,
    queue,
    releases,
    review,
    server,
    servers,
    settings,
    sign_in,
    terms,
)
# Fixed paths first, or `/devices/{id}` would take `/devices/missing`.
PAGES = sorted((page for module in _MODULES for page in module.PAGES), key=lambda p: "{" in p.path)


def console_routes(database: Database, base_url: str, ingest_url: str = "") -> list[BaseRoute]:
    site = Site(database, base_url, ingest_url)
    return [Guarded(site, page, PAGES) for page in PAGES]
