"""One line per record on standard error: JSON for a log shipper, plain text for a terminal."""

import json
import logging
import sqlite3
import sys
import traceback
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from roster_cli.output import printable

MAX_MESSAGE = 2000
_STANDARD = {*vars(logging.makeLogRecord({})), "message", "color_message"}


def start_logging(level: int) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Text() if sys.stderr.isatty() else JsonLines())
    logging.basicConfig(level=level, handlers=[handler])
    logging.captureWarnings(capture=True)
    # They would log each sink's URL, which is a secret, and bytes from a stranger's form.
    for library in ("httpx", "python_multipart"):
        logging.getLogger(library).setLevel(logging.CRITICAL)


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(_fields(record), default=str)


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = _fields(record)
        del fields["logger"]
        words = [fields.pop(name) for name in ("time", "level", "message")]
        return printable(" ".join(words + [f"{name}={value}" for name, value in fields.items()]))


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    fields = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname.lower(),
        "logger": record.name,
        # Libraries put values on later lines, as PostgreSQL does with DETAIL.
        "message": record.getMessage().partition("\n")[0][:MAX_MESSAGE],
    }
    fields |= {name: value for name, value in vars(record).items() if name not in _STANDARD}
    if record.exc_info and (error := record.exc_info[1]):
        return fields | _described(error)
    return fields


def _described(error: BaseException) -> dict[str, Any]:
    """Its type and place. An exception's own words can quote a token, a URL or a row."""
    frames = traceback.walk_tb(error.__traceback__)
    stack = [f"{frame.f_globals.get('__name__')}:{line}" for frame, line in frames]
    described = {"error": type(error).__name__, "stack": stack}
    # These tell of the database itself: down, full or locked.
    if isinstance(error, sa.exc.OperationalError | sqlite3.OperationalError):
        described["cause"] = str(getattr(error, "orig", error)).partition("\n")[0]
    return described
