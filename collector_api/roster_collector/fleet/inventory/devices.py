"""A device's person, its status, and the alerts that are about the device itself."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from roster_collector.fleet.alerts.reconciler import (
    Reconciler,
    Subject,
    held_by_device,
    held_by_install,
)
from roster_collector.fleet.inventory.installs import remembered
from roster_collector.fleet.inventory.intake import apply_inventory
from roster_collector.fleet.inventory.judging import UNLIMITED
from roster_collector.fleet.inventory.reassess import reassess_device
from roster_collector.fleet.inventory.sightings import hand_over
from roster_collector.rules.alert_kinds import URGENT
from roster_collector.rules.context import Judge
from roster_collector.rules.devices import limited
from roster_collector.rules.model import Evidence
from roster_collector.rules.rate_limit import RateLimits
from roster_collector.store.database import Transaction
from roster_collector.store.prepared import Prepared
from roster_collector.store.tables.core import devices, installs, leavers
from roster_inventory.records.report import Inventory, Machine

COUNTING = ("active", "silent")
SILENT_AFTER = 7 * 86_400
DEVICE_KINDS = ("device-silent", "device-cloned", "device-returned", "device-limit", "coverage-gap")

Device = sa.Row[Any]

_BY_ID = sa.select(devices).where(devices.c.id == sa.bindparam("device"))
_READ, _LOCKED = Prepared(_BY_ID), Prepared(_BY_ID.with_for_update())
_UPDATE = Prepared(devices.update().where(devices.c.id == sa.bindparam("device")))
_NOTHING = Inventory(machine=Machine(hostname="", platform="", agent_version=""))


def load_device(tx: Transaction, device_id: str, *, lock: bool = False) -> Device | None:
    return next(iter(tx.run(_LOCKED if lock else _READ, device=device_id)), None)


def update_device(tx: Transaction, device_id: str, **values: Any) -> None:
    tx.run(_UPDATE, device=device_id, **values)


def has_left(tx: Transaction, email: str | None) -> bool:
    query = sa.select(leavers.c.email).where(leavers.c.email == email)
    return email is not None and tx.execute(query).first() is not None


def set_person(
    tx: Transaction,
    device: Device,
    *,
    assigned: str | None,
    reported: str | None,
    judge: Judge = UNLIMITED,
    at: int | None = None,
) -> None:
    """An admin's word wins over an MDM export, and that over what the laptop says of itself."""
    person = assigned or device.exported_person or reported
    left = has_left(tx, person)
    update_device(
        tx,
        device.id,
        assigned_person=assigned,
        reported_person=reported,
        person=person,
        person_left=left,
    )
    if (person, left) == (device.person, device.person_left):
        return
    if device.person not in (None, person):
        at = max(at or tx.now, device.observed_at)
        hand_over(tx, device, person, at)
        # No later report is dated before this, so no span can end before it begins.
        update_device(tx, device.id, observed_at=at)
    # Whose laptop it is matters only for a leaver, and for the developer of a local server.
    local = sa.exists().where(installs.c.device_id == device.id, installs.c.pin == "local")
    if left or device.person_left or tx.execute(sa.select(local)).scalar():
        reassess_device(tx, device.id, judge)


def settle_device(tx: Transaction, device_id: str, kind: str, wanted: Iterable[Evidence]) -> None:
    tx.lock_device_alerts()
    reconciler = Reconciler(tx)
    reconciler.settle(Subject(device_id=device_id), held_by_device(tx, device_id, kind), wanted)
    reconciler.flush()


def settle_limits(tx: Transaction, device: Device, limits: RateLimits) -> None:
    """Alert on each limit that a user has reached. No user's flood can hush this alert."""
    if (reached := limits.reached()) != RateLimits(device.spent, tx.now).reached():
        found = [limited(device.id, device.hostname, *each) for each in reached]
        settle_device(tx, device.id, "device-limit", found)


def stop_counting(tx: Transaction, device: Device, status: str) -> None:
    """Take the device out of every count and condition. History and grave events stay."""
    apply_inventory(tx, device, _NOTHING, device.last_seen, RateLimits({}, tx.now), UNLIMITED)
    rows = remembered(tx, device.id)
    held = held_by_install(tx, [row.id for row in rows])
    reconciler = Reconciler(tx)
    for row in rows:
        for item in held[row.id]:
            if item.kind == "config-drift" and item.severity not in URGENT:
                reconciler.drop(row.server_id, item)
    reconciler.flush()
    for kind in DEVICE_KINDS:
        settle_device(tx, device.id, kind, ())
    # With no digest, its next heartbeat is answered with a request for a full report.
    update_device(tx, device.id, status=status, digest=None, gaps=[], conflict_at=None)
