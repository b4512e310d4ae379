"""Installs: the config entries that laptops have now."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from roster_collector.admin.queries.search import matching
from roster_collector.admin.queries.selection import Condition, Row, Selection, equal
from roster_collector.fleet.alerts.reconciler import unresolved_alerts
from roster_collector.fleet.inventory.installs import load_tracked
from roster_collector.rules.alert_kinds import State
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import (
    UNFINGERPRINTED,
    builds,
    devices,
    evidence,
    installs,
    servers,
)
from roster_collector.values import Document, iso
from roster_inventory.coverage import why_no_fingerprint

# How many of the newest installs are searched for one with tools.
_SEARCHED = 1000
# An install with one of these alerts is the one that a reviewer came to see.
_TELLING = ("tool-risk", "risky-access", "rug-pull")


@dataclass(frozen=True, kw_only=True)
class InstallFilter:
    server: str | None = None
    device: str | Collection[str] | None = None
    # By hostname, person, version, digest, entry or client.
    search: str = ""
    # Only those that are enabled and run code on the laptop, which has never been read.
    unfingerprinted: bool = False


def select_installs(
    tx: Transaction,
    wanted: InstallFilter,
    *,
    with_device: bool = False,
    with_server: bool = False,
) -> Selection:
    """`with_device` adds who has which build. `with_server` adds its label, and sorts by that."""
    query = bare = sa.select(installs).where(*_where(wanted))
    if with_device or wanted.search:
        told = (*devices.c["hostname", "person"], *builds.c["version", "sha256"])
        named = [servers.c.label] if with_server else []
        query = (
            query.add_columns(*told, devices.c.person_left)
            .join(devices, devices.c.id == installs.c.device_id)
            .outerjoin(builds, builds.c.id == installs.c.build_id)
            .where(matching(wanted.search, *told, *installs.c["name", "client", "pin"], *named))
        )
    if with_server:
        query = (
            query.add_columns(servers.c.label, servers.c.review)
            .join(servers, servers.c.id == installs.c.server_id)
            .order_by(servers.c.label)
        )
    return Selection(tx, query.order_by(installs.c.id), None if wanted.search else bare)


def install_documents(tx: Transaction, rows: Sequence[Row]) -> Iterator[Document]:
    tracked = load_tracked(tx, [row.id for row in rows])
    plain = ("id", "user", "client", "name", "config_path", "pin", "enabled", "running")
    for row in rows:
        code = tracked[row.id].artifact
        yield {name: getattr(row, name) for name in plain} | {
            "unopened": row.unopened,
            "server": row.server_id,
            "device": row.device_id,
            "project": row.project or None,
            "version": tracked[row.id].version,
            "sha256": code and code.sha256,
            "first_seen": iso(row.first_seen),
            "reported": tracked[row.id].install,
        }


def missing_fingerprints(tx: Transaction, rows: Sequence[Row]) -> dict[int, str | None]:
    """By install, why its last report had no fingerprint."""
    tracked = load_tracked(tx, [row.id for row in rows])
    return {row.id: why_no_fingerprint(tracked[row.id].install) for row in rows}


def install_to_audit(tx: Transaction, server_id: str) -> int | None:
    """The most alarming one, else the newest with tools, else the newest."""
    return _most_alarming(tx, server_id) or _newest(tx, server_id)


def install_with_tools(tx: Transaction, server_id: str) -> Row | None:
    """One whose tools changed, as those are in question; else the newest."""
    query = sa.select(installs.c.id, installs.c.device_id).where(
        *_where(InstallFilter(server=server_id)), installs.c.tool_list_ids != ""
    )
    rug_pulls = [a.id for a in unresolved_alerts(tx, [server_id]) if a.kind == "rug-pull"]
    changed = query.join(evidence, evidence.c.install_id == installs.c.id).where(
        evidence.c.alert_id.in_(rug_pulls),
        evidence.c.state == State.OPEN,
        evidence.c.reason == "tools",
    )
    choices = (changed.order_by(evidence.c.rank), query.order_by(installs.c.id.desc()))
    return next(filter(None, (Selection(tx, choice).first() for choice in choices)), None)


def device_of(tx: Transaction, install_id: int) -> Row:
    query = sa.select(devices.c.id, devices.c.hostname).join(
        installs, installs.c.device_id == devices.c.id
    )
    return tx.execute(query.where(installs.c.id == install_id)).one()


def _where(wanted: InstallFilter) -> list[Condition]:
    whose = equal(installs, server_id=wanted.server, device_id=wanted.device)
    if wanted.unfingerprinted:
        # In the index's own words, or SQLite would not use it.
        whose.append(sa.and_(UNFINGERPRINTED))
    return [*whose, installs.c.present == sa.true()]


def _most_alarming(tx: Transaction, server_id: str) -> int | None:
    alerts = [row for row in unresolved_alerts(tx, [server_id]) if row.kind in _TELLING]
    if not alerts:
        return None
    worst = min(alerts, key=lambda alert: alert.rank)
    query = sa.select(evidence.c.install_id).where(
        evidence.c.alert_id == worst.id, evidence.c.state != State.RESOLVED
    )
    return tx.execute(query.order_by(evidence.c.state, evidence.c.rank).limit(1)).scalar()


def _newest(tx: Transaction, server_id: str) -> int | None:
    query = sa.select(installs.c.id, installs.c.tool_list_ids).where(
        *_where(InstallFilter(server=server_id))
    )
    rows = tx.execute(query.order_by(installs.c.id.desc()).limit(_SEARCHED)).all()
    return max(rows, key=lambda row: bool(row.tool_list_ids)).id if rows else None
