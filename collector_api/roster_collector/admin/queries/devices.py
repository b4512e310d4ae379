"""Enrolled devices."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from roster_collector.admin.queries.search import containing, matching, shown_as
from roster_collector.admin.queries.selection import Condition, Row, Selection, equal, whether
from roster_collector.fleet.inventory.devices import COUNTING
from roster_collector.rules.alert_kinds import State
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import alerts, devices, evidence, installs
from roster_collector.values import Document, iso

_TOLD = ("hostname", "person", "serial", "platform", "id", "status", "agent_version")
_LABELS: dict[str, Condition] = {
    "No known person": devices.c.person.is_(None),
    "Left": devices.c.person_left,
}


@dataclass(frozen=True, kw_only=True)
class DeviceFilter:
    id: Collection[str] | None = None
    search: str = ""
    status: str | None = None
    # Whether its status is one that counts towards the fleet.
    counting: bool | None = None
    person: str | Collection[str] | None = None
    has_person: bool | None = None
    has_gaps: bool | None = None
    # Only those that have this server now.
    server: str | None = None


def select_devices(tx: Transaction, wanted: DeviceFilter) -> Selection:
    query = sa.select(devices).where(
        *equal(devices, id=wanted.id, status=wanted.status, person=wanted.person),
        whether(wanted.counting, devices.c.status.in_(COUNTING)),
        whether(wanted.has_person, devices.c.person.is_not(None)),
        whether(wanted.has_gaps, _has_gaps()),
        matching(wanted.search, *devices.c[_TOLD], also=lambda word: shown_as(word, _LABELS)),
    )
    if wanted.server:
        its = (installs.c.server_id == wanted.server, installs.c.present)
        query = query.where(devices.c.id.in_(sa.select(installs.c.device_id).where(*its)))
    return Selection(tx, query.order_by(devices.c.hostname, devices.c.id))


def devices_named(word: str) -> sa.Select[Any]:
    """The ids of those with this in their hostname or their person's address."""
    named = devices.alias()
    return sa.select(named.c.id).where(containing(word, *named.c["hostname", "person"]))


def device_document(row: Row) -> Document:
    return {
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


def _has_gaps() -> Condition:
    alert = sa.select(alerts.c.id).where(
        alerts.c.server_id == "", alerts.c.kind == "coverage-gap", alerts.c.resolved_at.is_(None)
    )
    held = (evidence.c.alert_id.in_(alert), evidence.c.state != State.RESOLVED)
    return devices.c.id.in_(sa.select(evidence.c.device_id).where(*held))
