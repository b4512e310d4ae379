"""After a block: where the server is stopped, who had the blocked code, and what to rotate."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import cast

import sqlalchemy as sa

from roster_collector.admin.queries.exposure import Blocks, blocked_in, exposure_to
from roster_collector.admin.queries.selection import Row, equal
from roster_collector.fleet.inventory.devices import COUNTING
from roster_collector.fleet.inventory.kin import reached_by
from roster_collector.fleet.inventory.servers import load_servers
from roster_collector.rules.alert_kinds import State
from roster_collector.rules.model import Server
from roster_collector.rules.stopping import WHY, Standing, outcome
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import (
    alerts,
    decisions,
    devices,
    evidence,
    installs,
    sightings,
)
from roster_collector.store.tables.devices import enforcements
from roster_collector.values import Document, NotFoundError, iso
from roster_inventory.records.enforcement import Stop


def incident(tx: Transaction, server: Server) -> Document:
    """A laptop counts as stopped only if every blocked entry on it is."""
    if not server.blocks:
        raise NotFoundError(f"{server.label} is not blocked; `history` tells who has had it.")
    blocks = _reach(tx, server)
    laptops = _laptops(tx, blocks)
    exposed = exposure_to(tx, blocks)
    credentials = Counter(name for each in exposed for name in each["credentials"])
    return {
        "server": server.id,
        "label": server.label,
        "blocks": [
            {"subject": block.subject, "reason": block.reason, "by": block.by, "at": iso(block.at)}
            for block in server.blocks
        ],
        "stopped": sum(each["stopped"] for each in laptops),
        "total": len(laptops),
        "laptops": laptops,
        "exposed": exposed,
        "credentials": [{"name": name, "users": n} for name, n in sorted(credentials.items())],
    }


def enforcing(tx: Transaction, server_id: str | None = None) -> Document:
    """How many laptops, of the fleet or of those that have a server, say that `enforce` is on."""
    among = sa.select(devices.c.id).where(devices.c.status.in_(COUNTING))
    if server_id:
        # A device that no longer counts has no installs, so an index alone answers this.
        having = installs.c.server_id == server_id, installs.c.present == sa.true()
        among = sa.select(installs.c.device_id.label("id")).where(*having)
        among = among.group_by(installs.c.device_id)
    laptops = among.subquery()
    query = (
        sa.select(sa.func.count().label("total"), sa.func.count(enforcements.c.device_id))
        .select_from(laptops)
        .outerjoin(
            enforcements, (enforcements.c.device_id == laptops.c.id) & enforcements.c.enforce
        )
    )
    total, on = cast(tuple[int, int], tx.execute(query).one())
    return {"total": total, "on": on} if total or not server_id else enforcing(tx)


def _reach(tx: Transaction, server: Server) -> Blocks:
    """Its blocks, also as they hold for its kin, such as its package from another registry."""
    own = {(block.at, block.reason) for block in server.review.blocks}
    found = {
        other.id: [block for block in other.kin_blocks if (block.at, block.reason) in own]
        for other in load_servers(tx, reached_by(tx, server)).values()
    }
    return {key: some for key, some in found.items() if some} | {server.id: list(server.blocks)}


def _laptops(tx: Transaction, blocks: Blocks) -> list[Document]:
    """Those that are not stopped come first."""
    by_device: dict[str, list[Document]] = defaultdict(list)
    rows: dict[str, Row] = {}
    for row, entry in _entries(tx, blocks):
        by_device[row.device_id].append(entry)
        rows[row.device_id] = row
    laptops = [
        {
            "device": row.device_id,
            "hostname": row.hostname,
            "person": row.person,
            "last_seen": iso(max(row.last_seen, row.received_at or 0)),
            "stopped": all(entry["stopped_by"] for entry in by_device[row.device_id]),
            "entries": by_device[row.device_id],
        }
        for row in rows.values()
    ]
    return sorted(laptops, key=lambda each: (each["stopped"], each["hostname"], each["device"]))


def _entries(tx: Transaction, blocks: Blocks) -> Iterator[tuple[Row, Document]]:
    since = max(block.at for some in blocks.values() for block in some)
    # The newest may have been made on one of its kin.
    is_ours = decisions.c.server_id.in_(list(blocks)) | (decisions.c.at == since)
    newest = sa.select(sa.func.max(decisions.c.id)).where(decisions.c.action == "block", is_ours)
    # A block that is another server's was made no later than the newest of all.
    any_server = sa.select(sa.func.max(decisions.c.id)).where(decisions.c.action == "block")
    revision = tx.execute(newest).scalar() or tx.execute(any_server).scalar() or 0
    for row in _installs(tx, blocks):
        place = row.user, row.client, row.name, row.config_path, row.project
        stops = (Stop(**each) for each in row.stops or ())
        stop = next((each for each in stops if _place(each) == place), None)
        standing = Standing(
            enforce=row.enforce,
            has_block=row.revision is not None and row.revision >= revision,
            heard_after=row.last_seen - since,
        )
        # A floating entry may fetch what is blocked, unless its agent has looked and says no.
        may_fetch = row.pin in ("unpinned", "unknown") and not (standing.has_block and row.enforce)
        # A deny list makes an entry look switched off.
        is_live = row.enabled or row.running or (stop and stop.by)
        if is_live and (row.matches or stop or may_fetch):
            stopped_by, why, detail = outcome(standing, stop, running=bool(row.running))
            yield (
                row,
                {
                    **{name: getattr(row, name) for name in ("user", "client", "name")},
                    "has_blocked_code": bool(row.matches),
                    "stopped_by": list(stopped_by),
                    "why": why,
                    "explanation": why and WHY[why] + f" ({detail})" * bool(detail),
                },
            )


def _place(stop: Stop) -> tuple[str, ...]:
    return stop.user, stop.client, stop.name, stop.config_path, stop.project or ""


def _installs(tx: Transaction, blocks: Blocks) -> Sequence[Row]:
    on_disk = sa.select(sightings.c.install_id).where(
        blocked_in(sightings, blocks), sightings.c.ended_at.is_(None)
    )
    # The alert also knows of an entry that pins a blocked version, but has another on disk.
    alerting = (
        sa.select(evidence.c.install_id)
        .join(alerts, alerts.c.id == evidence.c.alert_id)
        .where(*equal(alerts, server_id=list(blocks), kind="blocked"))
        .where(alerts.c.resolved_at.is_(None), evidence.c.state != int(State.RESOLVED))
    )
    query = (
        sa.select(*installs.c["device_id", "user", "client", "name", "config_path", "project"])
        .add_columns(*installs.c["pin", "enabled", "running"])
        .add_columns(*devices.c["hostname", "person", "last_seen"])
        .add_columns(*enforcements.c["enforce", "revision", "stops", "received_at"])
        .add_columns((installs.c.id.in_(on_disk) | installs.c.id.in_(alerting)).label("matches"))
        .select_from(installs)
        .join(devices, devices.c.id == installs.c.device_id)
        .outerjoin(enforcements, enforcements.c.device_id == installs.c.device_id)
        .where(installs.c.server_id.in_(list(blocks)), installs.c.present)
        .where(devices.c.status.in_(COUNTING))
        .order_by(installs.c.id)
    )
    return tx.execute(query).all()
