"""Queue a device for the background risk assessment, when that could find something."""

from collections.abc import Iterable, Mapping

import sqlalchemy as sa

from roster_collector.fleet.alerts.reconciler import Row
from roster_collector.rules.model import UNJUDGED, Evidence, Tracked
from roster_collector.store.database import Transaction
from roster_collector.store.prepared import Prepared
from roster_collector.store.tables.devices import unassessed
from roster_collector.store.tables.servers import look_alikes
from roster_collector.store.tables.settings import team_rules

# Of the evidence that the assessment gives, and that it alone takes back.
REASONS = ("across-servers", "look-alike", "team-rule")
_SUSPECT = look_alikes.c.server_id.in_(sa.bindparam("servers", expanding=True))
_WORTH_ASSESSING = Prepared(
    sa.union_all(sa.select(team_rules.c.sha256), sa.select(look_alikes.c.server_id).where(_SUSPECT))
)


def mark_due(tx: Transaction, *device_ids: str) -> None:
    tx.insert_missing(unassessed, [{"device_id": device_id} for device_id in device_ids])


def with_carried(found: Iterable[Evidence], held: Iterable[Row]) -> list[Evidence]:
    """Add the evidence that stands until the install's device is assessed again."""
    wanted = list(found)
    # Tools that were not judged this time have not become harmless.
    is_deferred = any(item.reason == UNJUDGED for item in wanted)
    for row in held:
        if row.reason in REASONS or (is_deferred and row.kind == "tool-risk"):
            fields = ("kind", "reason", "severity", "summary", "cause")
            wanted.append(Evidence(**{name: getattr(row, name) for name in fields}))
    return wanted


def moves_tools(before: Tracked | None, after: Tracked | None) -> bool:
    """Whether its client now sees other tools. Most edits and releases leave them as they were."""
    old, new = (
        each.install.tool_lists if each and each.install.enabled else () for each in (before, after)
    )
    return old != new


def ask_suspects(tx: Transaction, server_ids: Iterable[str]) -> None:
    tx.ask(_WORTH_ASSESSING, servers=tuple(server_ids))


def note_changes(tx: Transaction, device_id: str, touched: Mapping[str, bool]) -> None:
    """`touched` says of each server whose installs changed whether its tools need a new look."""
    if touched and (any(touched.values()) or tx.run(_WORTH_ASSESSING, servers=tuple(touched))):
        mark_due(tx, device_id)
