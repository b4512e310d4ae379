"""Remember the grants in a report."""

import hashlib
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from roster_collector.fleet.inventory.devices import Device
from roster_collector.fleet.inventory.identities import resolve
from roster_collector.fleet.inventory.installs import remembered
from roster_collector.rules.fairness import in_turns
from roster_collector.rules.rate_limit import RateLimits
from roster_collector.store.database import Transaction
from roster_collector.store.prepared import Prepared
from roster_collector.store.tables.grants import grants, listed_devices
from roster_inventory.codec import encode, parse
from roster_inventory.records.grants import Grant
from roster_inventory.records.report import Inventory

# Per device. Past it, each user's longest gone make room.
MAX_GRANTS = 1000

_OF_DEVICE = Prepared(sa.select(grants).where(grants.c.device_id == sa.bindparam("device")))


def subject_id(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def apply_grants(tx: Transaction, device: Device, inventory: Inventory, limits: RateLimits) -> None:
    """Call it after the installs are applied."""
    if device.person_left:
        # Whatever this report adds must reach the checklist too.
        tx.execute(listed_devices.delete().where(listed_devices.c.device_id == device.id))
    before = {row.id: row._asdict() for row in tx.run(_OF_DEVICE, device=device.id)}
    if not (before or inventory.grants):
        return
    installed = {row.server_id for row in remembered(tx, device.id) if row.present}
    blind = tuple(gap.path for gap in (*inventory.problems, *inventory.gaps))
    after = {}
    for grant in inventory.grants:
        # A bridge's store is named by a hash, and forgets its server when the entry goes.
        bridged = grant.client == "mcp-remote"
        known_as = "" if bridged else grant.former_server or grant.server
        grant_id = subject_id(device.id, grant.store, grant.name, known_as)
        if grant_id in before:
            grant = _completed(grant, parse(Grant, before[grant_id]["record"]))
        name = (grant.server, grant.identity_scheme)
        server = resolve(tx, [name])[name] if grant.server else ""
        unused = server not in installed if server else grant.abandoned
        # An entry in a config that was never readable is unknown, not absent.
        was_orphaned = grant_id in before and before[grant_id]["orphaned"]
        after[grant_id] = {
            "id": grant_id,
            "device_id": device.id,
            "server_id": server,
            "record": encode(grant).decode(),
            "gone_at": None,
            "orphaned": unused and (was_orphaned or not inventory.problems),
        }
    missing = [row for grant_id, row in before.items() if grant_id not in after]
    missing.sort(key=lambda row: row["gone_at"] or tx.now, reverse=True)
    missing = in_turns(missing, _user)
    room = max(0, MAX_GRANTS - len(after))
    after |= {row["id"]: _gone(tx, row, blind) for row in missing[:room]}

    stale = [grant_id for grant_id, row in before.items() if row != after.get(grant_id)]
    fresh = [row for grant_id, row in after.items() if row != before.get(grant_id)]
    if stale:
        tx.execute(grants.delete().where(grants.c.id.in_(stale)))
    tx.execute_many(grants.insert(), fresh)
    for row in fresh:
        limits.spend("bytes", len(row["record"]) + 1000, _user(row))


def _user(row: dict[str, Any]) -> str:
    return parse(Grant, row["record"]).user


def _completed(grant: Grant, earlier: Grant) -> Grant:
    """A laptop knows only how long a token had left when its file was last written."""
    if grant.expires_at and grant.expires_at == earlier.expires_at:
        days = max(grant.lifetime_days or 0, earlier.lifetime_days or 0)
        grant = replace(grant, lifetime_days=days or None)
    known = grant if grant.server else earlier
    return replace(grant, server=known.server, identity_scheme=known.identity_scheme)


def _gone(tx: Transaction, row: dict[str, Any], blind: tuple[str, ...]) -> dict[str, Any]:
    store = parse(Grant, row["record"]).store
    unseen = any(store.startswith(path) or path.startswith(store) for path in blind)
    return row if row["gone_at"] or unseen else row | {"gone_at": tx.now, "orphaned": False}
