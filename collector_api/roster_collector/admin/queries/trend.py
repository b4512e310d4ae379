"""Unresolved alerts at the end of each day, as stacked bars."""

import math
from collections import Counter
from dataclasses import dataclass

import sqlalchemy as sa

from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import alerts

DAY = 86_400
DAYS = 30
# From the bottom of a bar to its top.
BANDS = {"high": "High or critical", "medium": "Medium", "low": "Low or info"}
_BAND_OF = {"critical": "high", "info": "low"}


@dataclass(frozen=True)
class Bar:
    at: int
    counts: dict[str, int]

    @property
    def total(self) -> int:
        return sum(self.counts.values())


@dataclass(frozen=True)
class Trend:
    bars: list[Bar]
    # The value at the top of the axis. It is even, so the middle line has a whole number too.
    top: int


def trend(tx: Transaction) -> Trend:
    first = tx.now // DAY - DAYS + 1
    moved: Counter[tuple[int, str]] = Counter()
    for day, severity, count in _moves(tx):
        moved[max(day, first), _BAND_OF.get(severity, severity)] += count
    bars, counts = [], dict.fromkeys(BANDS, 0)
    for day in range(first, first + DAYS):
        counts = {band: count + moved[day, band] for band, count in counts.items()}
        bars.append(Bar(day * DAY, counts))
    half = max(2, math.ceil(max(bar.total for bar in bars) / 2))
    step = 10 ** int(math.log10(half))
    return Trend(bars, 2 * step * math.ceil(half / step))


def _moves(tx: Transaction) -> list[tuple[int, str, int]]:
    """A day since the epoch, a severity, and how many alerts opened then (or, below 0, ended)."""
    moves = []
    for column, sign in ((alerts.c.opened_at, 1), (alerts.c.resolved_at, -1)):
        day = (column // DAY).label("day")
        query = sa.select(day, alerts.c.severity, (sa.func.count() * sign).label("moved"))
        rows = tx.execute(query.where(column.is_not(None)).group_by(day, alerts.c.severity))
        moves += [(row.day, row.severity, row.moved) for row in rows]
    return moves
