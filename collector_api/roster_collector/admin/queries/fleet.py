"""Servers, devices and alerts as plain documents, for the commands and the API."""

from collections.abc import Iterator, Mapping
from typing import Any

import sqlalchemy as sa

from roster_collector.admin.access.enrolment_tokens import list_tokens, token_state
from roster_collector.fleet.inventory.servers import review
from roster_collector.rules.alert_kinds import FIXES, State, rank
from roster_collector.rules.model import Detail
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import alerts, builds, devices, evidence, installs, servers
from roster_collector.values import Document, iso
from roster_inventory.codec import parse

SHOWN_EVIDENCE = 10


def server_documents(
    tx: Transaction, query: sa.Select[Any] | None = None, *, device_ids: bool = True
) -> Iterator[Document]:
    """`query` selects rows of `servers`; by default all, the most used first.

    `device_ids` lists every device, which takes time in step with the fleet.
    """
    everything = sa.select(servers).order_by(servers.c.devices.desc(), servers.c.label)
    for row in tx.execute(everything if query is None else query).all():
        decided, approval = review(row.review), review(row.review).approval
        # A server that has left the fleet is still known by the names it had.
        which = (installs.c.server_id == row.id, installs.c.present == (row.devices > 0))
        entries = tx.execute(
            sa.select(installs.c.name, installs.c.client).where(*which).distinct()
        ).all()
        where = sa.select(installs.c.device_id).where(*which, installs.c.present).distinct()
        current = sa.select(builds).where(builds.c.server_id == row.id, builds.c.devices > 0)
        kinds = sa.select(alerts.c.kind).where(
            alerts.c.server_id == row.id, alerts.c.state == "open"
        )
        yield {
            "id": row.id,
            "identity": row.identity,
            "label": row.label,
            "names": sorted({entry.name for entry in entries}),
            "clients": sorted({entry.client for entry in entries}),
            **({"devices": sorted(tx.execute(where).scalars())} if device_ids else {}),
            "device_count": row.devices,
            "in_fleet": row.devices > 0,
            "first_seen": iso(row.first_seen),
            "owner": decided.owner,
            "owner_left": decided.owner_left,
            "developer": decided.developer,
            "status": decided.status(tx.now),
            "approval": approval
            and {
                "reason": approval.reason,
                "by": approval.by,
                "at": iso(approval.at),
                "expires_at": iso(approval.expires_at),
            },
            "blocks": [vars(block) | {"at": iso(block.at)} for block in decided.blocks],
            "fingerprints": [
                {
                    "id": build.id,
                    "version": build.version or None,
                    "platform_tag": build.platform_tag or None,
                    "sha256": build.sha256,
                    "devices": build.devices,
                    "approved": approval is not None
                    and any(item.build_id(row.id) == build.id for item in approval.fingerprints),
                }
                for build in tx.execute(current.order_by(builds.c.devices.desc(), builds.c.id))
            ],
            "alerts": tx.execute(kinds.order_by(alerts.c.kind)).scalars().all(),
        }


def device_documents(tx: Transaction, query: sa.Select[Any] | None = None) -> Iterator[Document]:
    everything = sa.select(devices).order_by(devices.c.hostname, devices.c.id)
    for row in tx.execute(everything if query is None else query):
        yield {
            "id": row.id,
            "hostname": row.hostname,
            "platform": row.platform,
            "agent_version": row.agent_version,
            "serial": row.serial,
            "person": row.person,
            "status": row.status,
            "enrolled_at": iso(row.enrolled_at),
            "last_seen": iso(row.last_seen),
            "sequence": row.sequence,
            "dropped_reports": row.dropped,
            "gaps": [{"path": path, "reason": reason} for path, reason in row.gaps],
        }


def alerts_in(*states: str) -> sa.Select[Any]:
    return sa.select(alerts).where(alerts.c.state.in_(states)).order_by(alerts.c.rank, alerts.c.id)


def alert_documents(
    tx: Transaction, query: sa.Select[Any] | None = None, *, device_ids: bool = True
) -> Iterator[Document]:
    """`query` selects rows of `alerts`; by default the open ones, worst first."""
    for row in tx.execute(alerts_in("open") if query is None else query).all():
        # An open alert speaks of its open rows, not of those that were put aside.
        rows = (evidence.c.alert_id == row.id, evidence.c.state == State[row.state.upper()])
        where = sa.select(evidence.c.device_id).where(*rows, evidence.c.device_id != "").distinct()
        ids = sorted(tx.execute(where).scalars()) if device_ids else []
        total = len(ids) if device_ids else _count(tx, where)
        alike = _count(tx, devices_with_cause(row._asdict())) if total > 1 else total
        yield {
            "id": row.id,
            "kind": row.kind,
            "reason": row.reason,
            "severity": row.severity,
            "state": row.state,
            "server": row.server_id or None,
            **({"devices": ids} if device_ids else {}),
            "device_count": total,
            "devices_with_cause": alike,
            "summary": row.summary,
            "fix": FIXES[row.kind],
            "opened_at": iso(row.opened_at),
            "resolved_at": iso(row.resolved_at),
            "evidence": evidence_documents(tx, *rows),
        }


def devices_with_cause(alert: Mapping[str, Any]) -> sa.Select[Any]:
    """The devices that the alert's summary speaks of. Its other rows may be far milder."""
    rows = (
        evidence.c.alert_id == alert["id"],
        evidence.c.state == State[alert["state"].upper()],
        evidence.c.rank == rank(alert["severity"], alert["reason"]),
    )
    worst = sa.select(evidence.c.cause).where(*rows, evidence.c.summary == alert["summary"])
    alike = evidence.c.cause == worst.limit(1).correlate(None).scalar_subquery()
    return (
        sa.select(evidence.c.device_id).where(*rows, alike, evidence.c.device_id != "").distinct()
    )


def evidence_documents(
    tx: Transaction, *where: sa.ColumnElement[bool], limit: int = SHOWN_EVIDENCE, offset: int = 0
) -> list[Document]:
    """Rows of evidence, worst first, each with its place and its before and after."""
    place = (installs.c[name] for name in ("user", "client", "name", "config_path"))
    query = (
        sa.select(evidence, devices.c.hostname, devices.c.person, *place)
        .outerjoin(devices, devices.c.id == evidence.c.device_id)
        .outerjoin(installs, installs.c.id == evidence.c.install_id)
        .where(*where)
        .order_by(evidence.c.state, evidence.c.rank, evidence.c.id)
    )
    told = ("severity", "reason", "summary", "hostname", "person", "user", "client", "name")
    return [
        {name: getattr(row, name) for name in (*told, "config_path")}
        | {
            "id": row.id,
            "state": State(row.state).name.lower(),
            "device": row.device_id or None,
            "seen_at": iso(row.seen_at),
            "snoozed_until": iso(row.snoozed_until),
            "changes": [vars(item) for item in parse(Detail, row.detail or "{}").changes],
        }
        for row in tx.execute(query.limit(limit).offset(offset))
    ]


def decision_documents(tx: Transaction, query: sa.Select[Any]) -> Iterator[Document]:
    """`query` selects rows of `decisions`."""
    for row in tx.execute(query):
        times = {
            name: iso(row.detail[name]) for name in row.detail.keys() & {"expires_at", "until"}
        }
        yield {
            "id": row.id,
            "at": iso(row.at),
            "actor": row.actor,
            "action": row.action,
            "server": row.server_id,
            "device": row.device_id,
            "alert": row.alert_id,
            "reason": row.reason,
            "detail": row.detail | times,
        }


def token_documents(tx: Transaction) -> list[Document]:
    return [
        {
            "id": row.id,
            "label": row.label,
            "state": token_state(row, tx.now),
            "created_at": iso(row.created_at),
            "expires_at": iso(row.expires_at),
            "uses": row.uses,
            "last_used_at": iso(row.last_used_at),
        }
        for row in list_tokens(tx)
    ]


def _count(tx: Transaction, query: sa.Select[Any]) -> int:
    return int(tx.execute(sa.select(sa.func.count()).select_from(query.subquery())).scalar_one())
