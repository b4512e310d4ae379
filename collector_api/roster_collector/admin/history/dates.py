"""Dates as people type them. One that can be read in two ways is refused."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from dateutil import parser

from roster_cli.errors import CommandError

_MAX_TEXT = 80
_DAYS_AGO = {"today": 0, "yesterday": 1}
_YEAR_FIRST = re.compile(r"\d{4}")
# dateutil reads "UTC+2" as POSIX does, two hours west. People mean east.
_ZONE_BEFORE_OFFSET = re.compile(r"(?:UTC|GMT) ?(?=[+-])", re.IGNORECASE)
# What differs between readings under these two was not typed.
_FIRST = datetime(2000, 1, 1, 0, 0, 0, tzinfo=UTC)
_LAST = datetime(2004, 12, 31, 23, 59, 59, tzinfo=UTC)


def start_of(text: str, now: int) -> int:
    """The first second of the day, or the time, that `text` names. UTC unless it has an offset."""
    return _period(text, now)[0]


def end_of(text: str, now: int) -> int:
    """The last second of that day, or that time."""
    return _period(text, now)[1]


def _period(text: str, now: int) -> tuple[int, int]:
    typed = " ".join(text.split())
    if typed.lower() == "now":
        return now, now
    if typed.lower() in _DAYS_AGO:
        day = datetime.fromtimestamp(now, UTC) - timedelta(days=_DAYS_AGO[typed.lower()])
        typed = day.date().isoformat()
    try:
        first, last = _read(typed, _FIRST), _read(typed, _LAST)
        other = first if _YEAR_FIRST.match(typed) else _read(typed, _FIRST, dayfirst=True)
        if first.date() != last.date() or str(first.year) not in typed:
            raise ValueError("incomplete")
        period = (
            int(first.timestamp()),
            int((last if first.hour != last.hour else first).timestamp()),
        )
    except (ValueError, ArithmeticError):
        raise CommandError(
            f"{typed[:_MAX_TEXT]!r} is not a whole date; give one like 2025-09-17, "
            "17 Sep 2025 or 2025-09-17T14:30+02:00."
        ) from None
    if other != first:
        raise CommandError(
            f"{typed!r} could be {first.date()} or {other.date()}; give the one that you mean."
        )
    return period


def _read(typed: str, default: datetime, *, dayfirst: bool = False) -> datetime:
    if len(typed) > _MAX_TEXT:
        raise ValueError("too long")
    plain = _ZONE_BEFORE_OFFSET.sub("", typed)
    moment = parser.parse(plain, default=default, dayfirst=dayfirst, tzinfos=_zone)
    if not 1970 < moment.year < 9999:
        raise ValueError("out of range")
    return moment


def _zone(name: str | None, offset: int | None) -> tzinfo:
    if name and offset is None:
        # CST and IST each name three zones.
        raise CommandError(f"{name} may be any of several zones; give an offset, like +02:00.")
    return timezone(timedelta(seconds=offset or 0))
