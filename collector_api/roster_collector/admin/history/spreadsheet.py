"""History and inventory as CSV. Text from laptops can never become a formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from roster_cli.output import printable
from roster_collector.admin.history.spans import Where, all_spans
from roster_collector.store.database import Database

COLUMNS = (
    "label",
    "version",
    "sha256",
    "person",
    "hostname",
    "user",
    "client",
    "name",
    "started_at",
    "ended_at",
    "seen_running",
    "credentials",
    "pin",
    "enabled",
    "current_owner",
    "current_status",
    "identity",
    "server",
    "device",
    "edit",
)
# A spreadsheet set to split at semicolons starts a cell after each, whatever our quotes say.
_FORMULA = re.compile(r'(^|;)(?=[ "]*[-=+@\uff1d\uff0b\uff0d\uff20])')


def spans_csv(database: Database, where: Where) -> Iterator[str]:
    """Pieces of a CSV file, made as they are taken."""
    yield _lines([COLUMNS])
    for page in all_spans(database, where):
        yield _lines([_cell(span[name]) for name in COLUMNS] for span in page)


def _cell(value: str | bool | list[str] | None) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    text = " ".join(value) if isinstance(value, list) else value or ""
    return _FORMULA.sub(r"\1'", printable(text))


def _lines(rows: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()
