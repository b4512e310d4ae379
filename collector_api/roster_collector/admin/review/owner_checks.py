"""Whether an address is likely to reach someone. A doubt never stops a decision."""

from difflib import get_close_matches

import sqlalchemy as sa

from roster_collector.fleet.inventory.devices import has_left
from roster_collector.store.database import Transaction
from roster_collector.store.tables.access import accounts
from roster_collector.store.tables.core import devices
from roster_collector.store.tables.directory import addresses

_KNOWN = (addresses.c.email, accounts.c.email, devices.c.person)
# Enough of each to meet a company's domains.
_SAMPLE = 500


def owner_warning(tx: Transaction, email: str) -> str | None:
    email = email.strip().lower()
    if has_left(tx, email):
        return "They have left, so it stays ownerless."
    if any(_has(tx, column == email) for column in _KNOWN):
        return None
    domain = email.rpartition("@")[2]
    if any(_has(tx, column.endswith(f"@{domain}", autoescape=True)) for column in _KNOWN):
        is_listed = _has(tx, addresses.c.email != "")
        return "The directory does not list them; check the spelling." if is_listed else None
    samples = (sa.select(column).where(column.is_not(None)).limit(_SAMPLE) for column in _KNOWN)
    domains = {one.rpartition("@")[2] for query in samples for one in tx.execute(query).scalars()}
    if not (domains := domains - {"localhost"}):
        return None
    close = get_close_matches(domain, sorted(domains), 1)
    advice = f"did you mean {close[0]}?" if close else "check the spelling."
    return f"Nobody else has an address at {domain}; {advice}"


def _has(tx: Transaction, condition: sa.ColumnElement[bool]) -> bool:
    return bool(tx.execute(sa.select(sa.exists().where(condition))).scalar())
