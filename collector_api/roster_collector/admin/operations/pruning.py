"""Delete what has outlived its retention and that nothing needs, oldest first.

Rows are found without a lock, and tested again as a short transaction deletes them.
"""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import sqlalchemy as sa

from roster_collector.admin.access.sessions import SESSION_SECONDS
from roster_collector.admin.operations.retention import DAY, kept_days, take_turn
from roster_collector.fleet.alerts.events import oldest_needed_event
from roster_collector.fleet.jobs.clock import warning, watch_clock
from roster_collector.rules.alert_kinds import State
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables import facts
from roster_collector.store.tables.access import sessions, sign_in_links
from roster_collector.store.tables.calls import calls
from roster_collector.store.tables.core import (
    alerts,
    builds,
    devices,
    events,
    evidence,
    installs,
    reports,
    servers,
    sightings,
    tool_lists,
)

log = logging.getLogger(__name__)

BATCH = 500

Condition = sa.ColumnElement[bool]
Progress = Callable[[str, int], None]
# Tables whose ids are in the order of arrival.
_ARRIVALS = {reports: reports.c.received_at, calls: calls.c.received_at, events: events.c.at}


def prune_when_due(database: Database) -> None:
    if (clock := watch_clock(database)).doubted:
        log.warning("%s", warning(clock))
    elif take_turn(database):
        log.info("Pruned.", extra={"deleted": prune(database)})


def prune(database: Database, progress: Progress = lambda *_: None) -> dict[str, int]:
    """Return how many rows went, by table. None do while the clock is in doubt."""
    if (clock := watch_clock(database)).doubted:
        return dict.fromkeys([*(table.name for table, _, _ in _RULES), tool_lists.name], 0)
    with database.read() as tx:
        days = kept_days(tx)
    deleted = {}
    for table, period, rule in _RULES:
        deleted[table.name] = 0
        if (kept := days[period] if period else 0) is not None:
            before = clock.ago(kept * DAY)
            among = _came_first(database, table, before)
            for count in _delete(database, table, partial(rule, before=before), among):
                deleted[table.name] += count
                progress(f"Rows deleted from {table.name}", deleted[table.name])
    return deleted | {tool_lists.name: sum(_delete_tool_lists(database))}


def _came_first(database: Database, table: sa.Table, before: int) -> Condition:
    """What arrived after a row that is kept is no older, though a slow clock stamped it so."""
    if (stamp := _ARRIVALS.get(table)) is None:
        return sa.true()
    with database.read() as tx:
        # A stamp from the future must not hold up all that follows it.
        kept = sa.select(sa.func.min(table.c.id)).where(stamp.between(before, tx.now + DAY))
        first = tx.execute(kept).scalar()
    return sa.true() if first is None else table.c.id < first


def _superseded_reports(_: Transaction, before: int) -> Condition:
    """`verify` needs an unbroken run that ends with the newest, whatever the clock has done."""
    other = reports.alias()
    its = sa.exists().where(other.c.device_id == reports.c.device_id)
    later = its.where(other.c.sequence > reports.c.sequence)
    kept_earlier = its.where(other.c.sequence < reports.c.sequence, other.c.received_at >= before)
    return (reports.c.received_at < before) & later & ~kept_earlier


def _delivered_events(tx: Transaction, before: int) -> Condition:
    # The newest stays, since a new sink starts from its id.
    newest = tx.execute(sa.select(sa.func.max(events.c.id))).scalar() or 0
    return (events.c.at < before) & (events.c.id < min(newest, oldest_needed_event(tx) or newest))


def _ended_spans(_: Transaction, before: int) -> Condition:
    held = sa.exists().where(
        evidence.c.install_id == sightings.c.install_id, evidence.c.state != State.RESOLVED
    )
    return (sightings.c.ended_at < before) & ~held


def _resolved_evidence(_: Transaction, before: int) -> Condition:
    lately = sa.exists().where(alerts.c.id == evidence.c.alert_id, alerts.c.resolved_at >= before)
    # Without its answered row, a revised advisory would flag the same past again.
    answers = (evidence.c.kind == "advisory") & _has_history(evidence.c.install_id)
    return (evidence.c.state == State.RESOLVED) & (evidence.c.seen_at < before) & ~lately & ~answers


def _removed_installs(_: Transaction, before: int) -> Condition:
    cited = sa.exists().where(evidence.c.install_id == installs.c.id)
    removed = ~installs.c.present & (installs.c.changed_at < before)
    return removed & ~cited & ~_has_history(installs.c.id)


def _bygone_readings(_: Transaction, before: int) -> Condition:
    """Code that no laptop has, and that no decision names, is compared with nothing."""
    reading = facts.readings.c
    present = sa.select(builds.c.sha256).where(builds.c.devices > 0)
    names = reading.sha256, reading.former_sha256
    decided = sa.exists().where(sa.or_(*map(servers.c.review.contains, names)))
    lately = sa.exists().where(
        facts.readers.c.reading_id == reading.id, facts.readers.c.at >= before
    )
    return sa.and_(~lately, *(name.not_in(present) for name in names), ~decided)


def _unnamed(key: sa.Column[str], naming: sa.Column[str]) -> Callable[..., Condition]:
    return lambda _, before: ~sa.exists().where(naming == key)


def _has_history(install_id: sa.ColumnElement[int]) -> Condition:
    return sa.exists().where(sightings.c.install_id == install_id)


# Each table with its setting, if it has one. A rule may free rows for those below it.
_RULES: tuple[tuple[sa.Table, str | None, Callable[..., Condition]], ...] = (
    (reports, "reports", _superseded_reports),
    (events, "events", _delivered_events),
    (calls, "calls", lambda _, before: calls.c.received_at < before),
    (sightings, "history", _ended_spans),
    (evidence, "evidence", _resolved_evidence),
    (installs, "history", _removed_installs),
    (facts.readings, "evidence", _bygone_readings),
    (facts.readers, None, _unnamed(facts.readers.c.reading_id, facts.readings.c.id)),
    (facts.reading_parts, None, _unnamed(facts.reading_parts.c.reading_id, facts.readings.c.id)),
    (facts.fact_sets, None, _unnamed(facts.fact_sets.c.id, facts.reading_parts.c.fact_set_id)),
    (
        facts.dependency_lists,
        None,
        _unnamed(facts.dependency_lists.c.id, installs.c.dependency_list_id),
    ),
    (sessions, None, lambda _, before: sessions.c.started_at <= before - SESSION_SECONDS),
    (sign_in_links, None, lambda _, before: sign_in_links.c.expires_at <= before),
)


def _delete(
    database: Database, table: sa.Table, spent: Callable[[Transaction], Condition], among: Condition
) -> Iterator[int]:
    key = next(iter(table.primary_key))
    rest: Condition = sa.true()
    while True:
        with database.read() as tx:
            query = sa.select(key).where(among, rest, spent(tx)).order_by(key).limit(BATCH)
            batch = tx.execute(query).scalars().all()
        if not batch:
            return
        with _politely(database) as tx:
            doomed = key.in_(batch) & spent(tx)
            if table is reports:
                _note_pruned(tx, doomed)
            count = tx.execute(table.delete().where(doomed)).rowcount
        yield count
        rest = key > batch[-1]


def _note_pruned(tx: Transaction, doomed: Condition) -> None:
    """So that `verify` can tell these from reports that went missing."""
    query = sa.select(reports.c.device_id, reports.c.payload_digest).where(doomed)
    rows = tx.execute(query.order_by(reports.c.id)).all()
    note = devices.update().where(devices.c.id == sa.bindparam("device"))
    tx.execute_many(
        note.values(reports_held=devices.c.reports_held - 1, pruned_report=sa.bindparam("report")),
        [{"device": row.device_id, "report": row.payload_digest} for row in rows],
    )


def _delete_tool_lists(database: Database) -> Iterator[int]:
    # Only a stored report makes an install name a list. Under this lock none is half written.
    with database.write() as tx:
        last_report = tx.execute(sa.select(sa.func.max(reports.c.id))).scalar() or 0
    with database.read() as tx:
        unused = sorted(set(tx.execute(sa.select(tool_lists.c.id)).scalars()) - _named_lists(tx))
    reported_since = sa.select(reports.c.device_id).where(reports.c.id > last_report)
    for start in range(0, len(unused), BATCH):
        with _politely(database) as tx:
            revived = _named_lists(tx, installs.c.device_id.in_(reported_since))
            batch = set(unused[start : start + BATCH]) - revived
            count = tx.execute(tool_lists.delete().where(tool_lists.c.id.in_(batch))).rowcount
        yield count


def _named_lists(tx: Transaction, *where: Condition) -> set[str]:
    query = sa.select(installs.c.tool_list_ids).where(*where).distinct()
    return {list_id for ids in tx.execute(query).scalars() for list_id in ids.split()}


@contextmanager
def _politely(database: Database) -> Iterator[Transaction]:
    """Leave the write lock to reports for as long as we had it."""
    with database.write() as tx:
        began = time.monotonic()
        yield tx
    time.sleep(time.monotonic() - began)
