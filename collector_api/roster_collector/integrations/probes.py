"""Run the probes that are due. No transaction is open while a server is being waited for."""

import json

import sqlalchemy as sa

from roster_audit.probe.fetch.remote import observe
from roster_audit.probe.judge.verdict import judge_remote
from roster_audit.probe.target import ProbeError, parse_target
from roster_audit.report import Report
from roster_cli.errors import CommandError
from roster_collector.fleet.inventory.servers import load_servers
from roster_collector.fleet.probes.alerts import (
    changes,
    hostile,
    record_probed,
    settle_hostile,
    settle_probed,
)
from roster_collector.fleet.probes.merging import advanced
from roster_collector.fleet.probes.observation import Observed
from roster_collector.store.database import Database
from roster_collector.store.tables.servers import probes
from roster_inventory.codec import parse, serialize

MAX_FINDINGS = 50
_SHOWN = ("coverage", "read", "observed", "untested")


def probe_when_due(database: Database) -> None:
    """The background job. Of several replicas, the one that moves the due time does the work."""
    with database.read() as tx:
        query = sa.select(probes.c.server_id).where(probes.c.due_at <= tx.now)
        due = tx.execute(query.order_by(probes.c.due_at)).scalars().all()
    for server_id in due:
        with database.write() as tx:
            claim = probes.update().where(
                probes.c.server_id == server_id, probes.c.due_at <= tx.now
            )
            claimed = tx.execute(claim.values(due_at=probes.c.every_seconds + tx.now)).rowcount
        if claimed:
            probe_now(database, server_id)


def probe_now(database: Database, server_id: str) -> None:
    this = probes.c.server_id == server_id
    with database.read() as tx:
        row = tx.execute(sa.select(probes).where(this)).first()
    if row is None:
        raise CommandError("probes of that server are off; turn them on first.")
    # A probe that was turned off, or overtaken by another, is not recorded.
    update = probes.update().where(this, probes.c.url == row.url, probes.c.sight == row.sight)
    try:
        target = parse_target(row.url)
        seen = observe(target, row.allow_private)
    except ProbeError as error:
        with database.write() as tx:
            tx.execute(update.values(error=str(error)))
        return
    report, before = judge_remote(seen, target), parse(Observed, row.sight)
    after = advanced(before, seen)
    whole = "inconclusive" not in (
        report.coverage["tool-poisoning"],
        report.coverage["ssrf-metadata"],
    )
    values = {"error": None, "result": _result(report), "sight": serialize(after).decode()}
    with database.read() as tx:
        server = load_servers(tx, [server_id])[server_id]
    events = list(changes(server, before, after, tx.now))
    with database.write() as tx:
        if tx.execute(update.values(probed_at=tx.now, **values)).rowcount:
            server = load_servers(tx, [server_id])[server_id]
            record_probed(tx, server, events)
            settle_probed(tx, server, after)
            settle_hostile(tx, server, list(hostile(server, report.findings[:MAX_FINDINGS])), whole)


def _result(report: Report) -> object:
    parts = {name: getattr(report, name) for name in _SHOWN}
    parts |= {"outcome": report.outcome, "findings": report.findings[:MAX_FINDINGS]}
    return json.loads(serialize(parts))
