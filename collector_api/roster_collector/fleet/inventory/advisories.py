"""Keep the newest word of each advisory, for every package that it names."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from roster_collector.rules.advisories import Advisory, package_key
from roster_collector.store.database import Transaction
from roster_collector.store.tables.advisories import advisories
from roster_inventory.codec import parse, serialize

# An id, when it was modified, and an (ecosystem, package, document) for each package.
Revision = tuple[str, int, Sequence[Sequence[str]]]
Rows = list[dict[str, Any]]

_LIVE = advisories.c.document.is_not(None)
_FOR_PACKAGE = (
    sa.select(advisories.c.document)
    .where(advisories.c.package == sa.bindparam("package"), _LIVE)
    .where(advisories.c.ecosystem == sa.bindparam("ecosystem"))
)


def advisories_for(tx: Transaction, ecosystem: str, package: str) -> tuple[str, ...]:
    """Serialized `Advisory` records, in a fixed order."""
    which = {"ecosystem": ecosystem, "package": package_key(ecosystem, package)}
    return tuple(sorted(tx.execute(_FOR_PACKAGE, which).scalars()))


def count_advisories(tx: Transaction) -> int:
    query = sa.select(sa.func.count(advisories.c.id.distinct())).where(_LIVE)
    return int(tx.execute(query).scalar_one())


def news(tx: Transaction, revisions: Sequence[Revision]) -> dict[str, Rows]:
    """The rows that each advisory should have, for those where that is not what is stored."""
    stored: dict[str, Rows] = defaultdict(list)
    query = sa.select(advisories).where(advisories.c.id.in_([item[0] for item in revisions]))
    for row in tx.execute(query):
        stored[row.id].append(row._asdict())
    changed, arrivals = {}, _arrivals(tx, revisions)
    for advisory_id, modified, packages in revisions:
        before = stored[advisory_id]
        # With no package, one empty row remembers the date.
        placed = [(e, p, _placed(d, arrivals[e, p])) for e, p, d in packages]
        named: Sequence[Sequence[str | None]] = placed or [("", "", None)]
        shared = {"id": advisory_id, "modified": modified}
        after = [shared | {"ecosystem": e, "package": p, "document": d} for e, p, d in named]
        if all(row["modified"] <= modified for row in before) and _set(before) != _set(after):
            stored[advisory_id] = changed[advisory_id] = after
    return changed


def save(tx: Transaction, revisions: Sequence[Revision]) -> int:
    """Return how many advisories were new or changed."""
    changed = news(tx, revisions)
    tx.execute(advisories.delete().where(advisories.c.id.in_(changed)))
    tx.execute_many(advisories.insert(), [row for rows in changed.values() for row in rows])
    return len(changed)


def _arrivals(
    tx: Transaction, revisions: Sequence[Revision]
) -> dict[tuple[str, str], dict[str, int]]:
    """By package, the arrival of each stored advisory."""
    names = {package for *_, packages in revisions for _, package, _ in packages}
    query = sa.select(advisories.c.document).where(advisories.c.package.in_(names), _LIVE)
    arrivals: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for item in (parse(Advisory, document) for document in tx.execute(query).scalars()):
        arrivals[item.ecosystem, item.package][item.id] = item.arrival
    return arrivals


def _placed(document: str, arrivals: dict[str, int]) -> str:
    item = parse(Advisory, document)
    arrival = arrivals.setdefault(item.id, max(arrivals.values(), default=0) + 1)
    return serialize(replace(item, arrival=arrival)).decode()


def _set(rows: Rows) -> set[tuple[int, str | None]]:
    return {(row["modified"], row["document"]) for row in rows}
