"""The conditions that the console and the API both offer."""

from typing import Any

import sqlalchemy as sa

from roster_collector.rules.alert_kinds import State
from roster_collector.store.tables.core import alerts, builds, devices, evidence, leavers, servers
from roster_collector.store.tables.names import entry_names

DAY = 86_400
EXPIRING_DAYS = 14
_MAX_WORDS = 10
_MIN_DIGEST = 8

Condition = sa.ColumnElement[bool]


def matching(text: str, *columns: sa.ColumnElement[Any]) -> Condition:
    """Every word is somewhere in the columns, in any letter case."""
    found = (
        sa.or_(*(c.icontains(word, autoescape=True) for c in columns))
        for word in text.split()[:_MAX_WORDS]
    )
    return sa.and_(sa.true(), *found)


def servers_matching(text: str) -> Condition:
    """By its own names, an entry's name, its owner, or the start of a digest."""
    found = matching(text, *servers.c["label", "identity", "owner", "id"])
    if not text.strip():
        return found
    called = sa.select(entry_names.c.server_id).where(matching(text, entry_names.c.name))
    found |= servers.c.id.in_(called)
    if len(digest := text.lower().removeprefix("sha256:")) >= _MIN_DIGEST:
        with_digest = builds.c.sha256.startswith(digest, autoescape=True)
        found |= servers.c.id.in_(sa.select(builds.c.server_id).where(with_digest))
    return found


def devices_matching(text: str) -> Condition:
    return matching(text, *devices.c["hostname", "person", "serial", "platform", "id"])


def alerts_matching(text: str) -> Condition:
    """For a query that joins `servers`."""
    return matching(text, alerts.c.summary, alerts.c.kind, servers.c.label, servers.c.owner)


def servers_flagged(flag: str, now: int) -> Condition:
    """`no-owner`, `expiring`, or the kind of an unresolved alert. An empty flag asks nothing."""
    alerted = sa.select(alerts.c.server_id).where(
        alerts.c.kind == flag, alerts.c.resolved_at.is_(None)
    )
    soon = servers.c.expires_at <= now + EXPIRING_DAYS * DAY
    others: dict[str, Condition] = {
        "": sa.true(),
        "no-owner": servers.c.owner.is_(None) | servers.c.owner.in_(sa.select(leavers.c.email)),
        "expiring": servers.c.status.in_(("approved", "baseline")) & soon,
    }
    return others.get(flag, servers.c.id.in_(alerted))


def has_gaps() -> Condition:
    alert = sa.select(alerts.c.id).where(
        alerts.c.server_id == "", alerts.c.kind == "coverage-gap", alerts.c.resolved_at.is_(None)
    )
    held = (evidence.c.alert_id.in_(alert), evidence.c.state != State.RESOLVED)
    return devices.c.id.in_(sa.select(evidence.c.device_id).where(*held))
