"""People are known by email address, in any letter case."""

import re

from roster_cli.errors import CommandError

_ADDRESS = re.compile(r"[^@\s<>,;]{1,128}@[^@\s<>,;]{1,190}")


def as_email(text: str) -> str | None:
    email = text.strip().lower()
    return email if _ADDRESS.fullmatch(email) and email.isprintable() else None


def checked_email(text: str) -> str:
    if email := as_email(text):
        return email
    raise CommandError(f"{text[:80]!r} is not an email address; give one like ana@example.com.")
