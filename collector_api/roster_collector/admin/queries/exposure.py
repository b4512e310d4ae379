"""Who has had blocked code, since when, whether it still runs, and with which credentials."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from roster_collector.admin.queries.selection import Condition, Row, equal
from roster_collector.rules.model import Block
from roster_collector.store.database import Transaction
from roster_collector.store.tables.calls import calls
from roster_collector.store.tables.core import devices, installs, sightings
from roster_collector.values import Document, iso

# By server id.
Blocks = dict[str, list[Block]]


def blocked_in(table: sa.Table, blocks: Blocks) -> Condition:
    return sa.or_(
        *(
            sa.and_(*equal(table, server_id=its_id, version=block.version, sha256=block.digest))
            for its_id, some in blocks.items()
            for block in some
        )
    )


def exposure_to(tx: Transaction, blocks: Blocks) -> list[Document]:
    """One item a user of a laptop, also if it is retired. Those where it still runs come first."""
    passed = (
        sa.select(*calls.c["device_id", "user"], sa.func.sum(calls.c["count"]))
        .where(blocked_in(calls, blocks), calls.c.outcome != "refused")
        .group_by(*calls.c["device_id", "user"])
    )
    sums: Iterable[Any] = tx.execute(passed)
    called = {(device, user): int(count) for device, user, count in sums}
    query = (
        sa.select(sightings, devices.c.hostname, installs.c.running)
        .add_columns(sa.func.coalesce(sightings.c.person, devices.c.person).label("who"))
        .select_from(sightings)
        .join(devices, devices.c.id == sightings.c.device_id)
        .outerjoin(installs, installs.c.id == sightings.c.install_id)
        .where(blocked_in(sightings, blocks))
    )
    spans: dict[tuple[str, str, str | None], list[Row]] = defaultdict(list)
    for row in tx.execute(query):
        spans[row.device_id, row.user, row.who].append(row)
    found = [_exposure(rows, called.get(key[:2], 0)) for key, rows in spans.items()]
    return sorted(found, key=lambda e: (not e["running"], not e["ran"], e["since"], e["hostname"]))


def _exposure(spans: list[Row], calls_made: int) -> Document:
    first, lasting = spans[0], [span for span in spans if span.ended_at is None]
    states = {span.running for span in lasting}
    return {
        "device": first.device_id,
        "hostname": first.hostname,
        "person": first.who,
        "user": first.user,
        "versions": sorted({span.version for span in spans if span.version}),
        "since": iso(min(span.started_at for span in spans)),
        "until": None if lasting else iso(max(span.ended_at for span in spans)),
        "ran": bool(calls_made) or any(span.seen_running for span in spans),
        # None where the agent cannot tell, as for a remote server.
        "running": True if True in states else None if None in states else False,
        "calls": calls_made,
        "credentials": sorted({name for span in spans for name in span.credentials}),
    }
