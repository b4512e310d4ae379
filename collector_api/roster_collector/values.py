"""Small pure functions that any layer may use: words to show, and checks of what was typed."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from os.path import commonprefix
from typing import Any

from roster_cli.errors import CommandError

Document = dict[str, Any]
MAX_REASON = 1000
MAX_DAYS = 3650
_ADDRESS = re.compile(r"[^@\s<>,;]{1,128}@[^@\s<>,;]{1,190}")


class NotFoundError(CommandError):
    """Nothing has that id or name."""


def some(names: Iterable[str], limit: int = 3) -> str:
    """A short list for a summary. The full one is in the evidence's detail."""
    items = list(names)
    shown = ", ".join(brief(item) for item in items[:limit])
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit} more"


def brief(text: str, limit: int = 120) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def around_change(before: str, after: str, limit: int) -> tuple[str, str]:
    """Both, cut so that the first place at which they differ shows."""
    same = len(commonprefix([before, after]))  # noqa: RUF071 - these are not paths
    word = before.rfind(" ", 0, same) + 1
    start = max(before.rfind(" ", 0, max(word - 1, 0)) + 1, same - limit // 3)
    if start <= 1 or max(len(before), len(after)) <= limit:
        return brief(before, limit), brief(after, limit)
    return brief(f"…{before[start:]}", limit), brief(f"…{after[start:]}", limit)


def iso(seconds: int | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def checked_reason(text: str, *, required: bool = True) -> str:
    reason = " ".join(text.split())
    if required and not reason:
        raise CommandError("the reason is empty; say why, for whoever reads the log later.")
    if len(reason) > MAX_REASON or not reason.isprintable():
        raise CommandError(f"give the reason as plain text of at most {MAX_REASON} characters.")
    return reason


def seconds_in(days: float) -> int:
    if not 0 < days <= MAX_DAYS:
        raise CommandError(f"give a number of days above 0 and up to {MAX_DAYS}.")
    return max(1, round(days * 86_400))


def word(text: str) -> str:
    """Letters and digits alone, so that `E-mail Address` and `email_address` are one."""
    return "".join(filter(str.isalnum, text.casefold()))


def as_email(text: str) -> str | None:
    """People are known by email address, in any letter case."""
    email = text.strip().lower()
    return email if _ADDRESS.fullmatch(email) and email.isprintable() else None


def checked_email(text: str) -> str:
    if email := as_email(text):
        return email
    raise CommandError(f"{text[:80]!r} is not an email address; give one like ana@example.com.")
