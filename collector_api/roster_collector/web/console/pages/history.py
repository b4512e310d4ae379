"""Who had what and when, and the exports."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from starlette.responses import Response, StreamingResponse

from roster_cli.errors import CommandError
from roster_collector.admin.history import cyclonedx
from roster_collector.admin.history.limits import limits_of
from roster_collector.admin.history.spans import (
    Where,
    moment,
    newest_spans,
    present_at,
    question,
    select_spans,
)
from roster_collector.admin.history.spreadsheet import spans_csv
from roster_collector.store.database import Transaction
from roster_collector.values import iso
from roster_collector.web.console.serving.request import MAX_COUNTED, Page, PageRequest

_FIELDS = ("server", "version", "digest", "person", "device", "since", "until")


def index(request: PageRequest) -> Response:
    found: dict[str, Any] = {"spans": None, "error": "", "limits": []}
    if any(map(request.query, _FIELDS)):
        with request.reading() as tx:
            try:
                where = _asked(request, tx)
                count = partial(select_spans(tx, where).count_up_to, MAX_COUNTED)
                found["spans"] = spans = request.fetched(partial(newest_spans, tx, where), count)
                found["limits"] = limits_of(tx, _typed(request), is_empty=not spans.total)
            except CommandError as error:
                found["error"] = str(error)
    return request.render("history.html", 400 if found["error"] else 200, **found)


def answer_as_csv(request: PageRequest) -> Response:
    with request.reading() as tx:
        where = _asked(request, tx)
    return _download(spans_csv(request.site.database, where), "text/csv", "history.csv")


def answer_as_cyclonedx(request: PageRequest) -> Response:
    with request.reading() as tx:
        pieces = cyclonedx.spans_cyclonedx(request.site.database, _asked(request, tx))
    return _download(pieces, cyclonedx.MEDIA_TYPE, "history.cdx.json")


def inventory(request: PageRequest) -> Response:
    with request.reading() as tx:
        at = moment(tx, request.query("as_of"))
    database, name = request.site.database, f"inventory-{str(iso(at))[:10]}"
    if request.query("format") == "cyclonedx":
        pieces = cyclonedx.inventory_cyclonedx(database, at)
        return _download(pieces, cyclonedx.MEDIA_TYPE, f"{name}.cdx.json")
    return _download(spans_csv(database, present_at(at)), "text/csv", f"{name}.csv")


def _asked(request: PageRequest, tx: Transaction) -> Where:
    return question(tx, **_typed(request))


def _typed(request: PageRequest) -> dict[str, str]:
    return {name: request.query(name) for name in _FIELDS}


def _download(pieces: Iterator[str], media_type: str, name: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="mcp-roster-{name}"'}
    return StreamingResponse(pieces, headers=headers, media_type=media_type)


PAGES = [
    Page("/history", index),
    Page("/history/answer.csv", answer_as_csv),
    Page("/history/answer.cdx.json", answer_as_cyclonedx),
    Page("/history/inventory", inventory),
]
