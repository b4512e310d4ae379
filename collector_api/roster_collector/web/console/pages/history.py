"""Who had what and when, and the exports."""

from collections.abc import Iterator
from typing import Any

from starlette.responses import Response, StreamingResponse

from roster_cli.errors import CommandError
from roster_collector.admin.history import cyclonedx
from roster_collector.admin.history.spans import SPANS, Where, moment, present_at, question
from roster_collector.admin.history.spreadsheet import spans_csv
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import sightings
from roster_collector.values import iso
from roster_collector.web.console.serving.request import Page, Visit

_FIELDS = ("server", "digest", "person", "device", "since", "until")


def index(visit: Visit) -> Response:
    found: dict[str, Any] = {"spans": None, "error": ""}
    if any(map(visit.query, _FIELDS)):
        with visit.reading() as tx:
            try:
                query = SPANS.where(*_asked(visit, tx)).order_by(sightings.c.id.desc())
                found["spans"] = visit.listing(tx, query)
            except CommandError as error:
                found["error"] = str(error)
    return visit.render("history.html", 400 if found["error"] else 200, **found)


def answer_as_csv(visit: Visit) -> Response:
    with visit.reading() as tx:
        where = _asked(visit, tx)
    return _download(spans_csv(visit.site.database, where), "text/csv", "history.csv")


def inventory(visit: Visit) -> Response:
    with visit.reading() as tx:
        at = moment(tx, visit.query("as_of"))
    database, name = visit.site.database, f"inventory-{str(iso(at))[:10]}"
    if visit.query("format") == "cyclonedx":
        pieces = cyclonedx.inventory_cyclonedx(database, at)
        return _download(pieces, cyclonedx.MEDIA_TYPE, f"{name}.cdx.json")
    return _download(spans_csv(database, present_at(at)), "text/csv", f"{name}.csv")


def _asked(visit: Visit, tx: Transaction) -> Where:
    return question(tx, **{name: visit.query(name) for name in _FIELDS})


def _download(pieces: Iterator[str], media_type: str, name: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="mcp-roster-{name}"'}
    return StreamingResponse(pieces, headers=headers, media_type=media_type)


PAGES = [
    Page("/history", index),
    Page("/history/answer.csv", answer_as_csv),
    Page("/history/inventory", inventory),
]
