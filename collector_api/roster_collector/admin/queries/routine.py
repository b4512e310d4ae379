"""Routine releases: open changes of code in which nothing new was found."""

from collections import defaultdict

import sqlalchemy as sa

from roster_collector.fleet.inventory.releases import releases_of, standings_of
from roster_collector.fleet.inventory.servers import load_servers
from roster_collector.rules.alert_kinds import State
from roster_collector.rules.model import Detail
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import alerts, builds, evidence, servers
from roster_collector.values import Document, iso
from roster_inventory.codec import parse

ROUTINE_REASONS = ("silent-upgrade", "dependencies")
_LOW = (alerts.c.state == "open") & (alerts.c.severity == "low")
ON_LAPTOPS = _LOW & (alerts.c.kind == "rug-pull") & alerts.c.reason.in_(ROUTINE_REASONS)
ONLY_PUBLISHED = _LOW & (alerts.c.kind == "release")
IS_ROUTINE = ON_LAPTOPS | ONLY_PUBLISHED


def routine_server_ids(tx: Transaction, only: str | None = None) -> list[str]:
    query = sa.select(alerts.c.server_id).join(servers, servers.c.id == alerts.c.server_id)
    query = query.where(ON_LAPTOPS, alerts.c.server_id == only if only else sa.true())
    return list(tx.execute(query.order_by(servers.c.label, servers.c.id)).scalars())


def routine_documents(tx: Transaction, limit: int | None = None, offset: int = 0) -> list[Document]:
    """One for each server, with every change that accepting it would cover."""
    ids = routine_server_ids(tx)[offset:][:limit]
    found = load_servers(tx, ids)
    return [
        {
            "server": server_id,
            "label": found[server_id].label,
            "approved": found[server_id].review.approval is not None,
            "releases": _releases(tx, server_id),
        }
        for server_id in ids
    ]


def published_documents(tx: Transaction, limit: int) -> list[Document]:
    """Routine releases that no laptop has yet. There is nothing to accept until one does."""
    query = (
        sa.select(servers.c.id.label("server"), servers.c.label, evidence.c.version)
        .add_columns(sa.func.count(sa.func.nullif(evidence.c.device_id, "")).label("devices"))
        .select_from(alerts)
        .join(servers, servers.c.id == alerts.c.server_id)
        .join(evidence, evidence.c.alert_id == alerts.c.id)
        .where(ONLY_PUBLISHED, evidence.c.state == State.OPEN)
        .group_by(servers.c.id, servers.c.label, evidence.c.version)
        .order_by(servers.c.label, evidence.c.version)
    )
    return [row._asdict() for row in tx.execute(query.limit(limit))]


def _releases(tx: Transaction, server_id: str) -> list[Document]:
    query = (
        sa.select(*evidence.c["device_id", "version", "detail", "seen_at"])
        .join(alerts, alerts.c.id == evidence.c.alert_id)
        .where(ON_LAPTOPS, alerts.c.server_id == server_id, evidence.c.state == State.OPEN)
        .where(evidence.c.reason.in_(ROUTINE_REASONS))
    )
    groups = defaultdict(list)
    for row in tx.execute(query.order_by(evidence.c.id)):
        if (detail := parse(Detail, row.detail or "{}")).code:
            groups[row.version, detail.code.new.sha256].append((row, detail))
    its = tx.execute(sa.select(*builds.c["sha256", "id"]).where(builds.c.server_id == server_id))
    build_ids = {row.sha256: row.id for row in its}
    standings, published = standings_of(tx, server_id), releases_of(tx, server_id)
    documents = []
    for (version, sha256), rows in groups.items():
        changes = [change for _, detail in rows for change in detail.changes]
        standing, release = standings.get(build_ids.get(sha256, "")), published.get(version)
        documents.append(
            {
                "from": next((c.before for c in changes if c.field == "version"), None),
                "version": version,
                "sha256": sha256,
                "dependencies_changed": len(
                    {c.field for c in changes if c.field.startswith("dependency ")}
                ),
                "devices": len({row.device_id for row, _ in rows}),
                "first_seen": iso(rows[0][0].seen_at),
                "registry": standing.state if standing else "unchecked",
                "publisher": release and release.dossier.publisher,
            }
        )
    return documents
