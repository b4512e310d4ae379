"""Bring the fleet's alerts into line with the stored advisories."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from roster_collector.fleet.alerts.reconciler import Reconciler, Subject
from roster_collector.fleet.inventory.installs import load_tracked
from roster_collector.fleet.inventory.judging import UNLIMITED
from roster_collector.fleet.inventory.reassess import reassess_server
from roster_collector.fleet.inventory.servers import advisories_of, load_servers
from roster_collector.rules.advisories import Advisory, Verdict, evidence_of
from roster_collector.rules.alert_kinds import State
from roster_collector.rules.model import Evidence, Server
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.core import evidence, installs, servers, sightings
from roster_collector.store.tables.facts import server_dependencies
from roster_collector.values import iso
from roster_inventory.codec import parse
from roster_inventory.records.install import Package

_PAGE = 500

Row = sa.Row[Any]


def flag_fleet(database: Database) -> int:
    """Return for how many servers the advisories changed. Each gets a transaction of its own.

    The work is found by comparing, so a run that was cut off is finished by the next.
    """
    named = sa.select(servers.c.id, servers.c.advisories)
    depends = sa.exists().where(server_dependencies.c.server_id == servers.c.id)
    with database.read() as tx:
        stale = [
            row
            for row in tx.execute(named.where(servers.c.package.is_not(None) | depends)).all()
            if advisories_of(tx, row.id) != tuple(json.loads(row.advisories))
        ]
    for row in stale:
        with database.write() as tx:
            before = load_servers(tx, [row.id])[row.id]
            server = replace(before, advisories=advisories_of(tx, row.id))
            change = servers.update().where(servers.c.id == row.id)
            tx.execute(change, {"advisories": json.dumps(server.advisories)})
            reassess_server(tx, server)
            revised = set(before.advisories) ^ set(server.advisories)
            _flag_past(tx, server, {parse(Advisory, text).id for text in revised})
    return len(stale)


def _flag_past(tx: Transaction, server: Server, revised: Collection[str]) -> None:
    reconciler = Reconciler(tx)
    query = sa.select(installs.c.id).where(installs.c.server_id == server.id)
    ids = tx.execute(query).scalars().all()
    for start in range(0, len(ids), _PAGE):
        page = ids[start : start + _PAGE]
        tracked = load_tracked(tx, page)
        flagged = _by_install(tx, evidence, page, evidence.c.sticky)
        for install_id, spans in _by_install(tx, sightings, page).items():
            subject = Subject(server.id, spans[0].device_id, install_id)
            found = _past_evidence(server, tracked[install_id].install.package, spans)
            _revise(reconciler, subject, flagged.get(install_id, []), list(found), revised)
        reconciler.flush()


def _revise(
    reconciler: Reconciler,
    subject: Subject,
    rows: Sequence[Row],
    found: Sequence[Evidence],
    revised: Collection[str],
) -> None:
    """Only a revised advisory adds or clears, and what a person has answered stays answered."""
    wanted = {item.cause: item for item in found if item.cause in revised}
    for row in rows:
        if row.kind == "advisory" and row.cause in revised:
            if row.cause in wanted and wanted[row.cause].severity == row.severity:
                del wanted[row.cause]
            elif row.state != State.RESOLVED:
                reconciler.drop(subject.server_id, row)
    held = [row for row in rows if row.state != State.RESOLVED]
    reconciler.record(subject, held, wanted.values())


def _past_evidence(server: Server, package: Package | None, spans: list[Row]) -> Iterator[Evidence]:
    # The wait before a first download says nothing, once the install's versions are known.
    spans = [span for span in spans if span.version] or spans
    hits: dict[Advisory, list[tuple[Row, Verdict]]] = {}
    for span in spans:
        for found, verdict in UNLIMITED.advisories(server.advisories, package, span.version):
            hits.setdefault(found, []).append((span, verdict))
    for found, matched in hits.items():
        ended = [(span, verdict) for span, verdict in matched if span.ended_at is not None]
        current = [span for span, _ in matched if span.ended_at is None]
        credentials = sorted({name for span, _ in ended for name in span.credentials})
        # An install that is still affected is flagged as such, unless it has since lost a secret.
        if not ended or (current and set(credentials) <= set(current[0].credentials)):
            continue
        last, verdict = ended[-1]
        ran = "seen running" if any(span.seen_running for span, _ in ended) else "not seen running"
        when = (
            f"It was installed from {iso(ended[0][0].started_at)} to {iso(last.ended_at)}, {ran}."
        )
        yield evidence_of(found, verdict, last.version, credentials, past=when)


def _by_install(
    tx: Transaction, table: sa.Table, ids: Sequence[int], *where: sa.ColumnElement[bool]
) -> dict[int, list[Row]]:
    query = sa.select(table).where(table.c.install_id.in_(ids), *where)
    rows = tx.execute(query.order_by(table.c.install_id, table.c.id))
    return {key: list(group) for key, group in groupby(rows, lambda row: row.install_id)}
