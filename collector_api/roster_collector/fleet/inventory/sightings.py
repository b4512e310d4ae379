"""Write history: who had which version and digest, from when to when."""

from typing import Any

import sqlalchemy as sa

from roster_collector.fleet.alerts.reconciler import Subject
from roster_collector.rules.model import Tracked
from roster_collector.store.database import Transaction
from roster_collector.store.prepared import Prepared
from roster_collector.store.tables.core import installs, sightings

_INSERT = Prepared(sightings.insert())
_UPDATE_CURRENT = Prepared(
    sightings.update().where(
        sightings.c.install_id == sa.bindparam("install"), sightings.c.ended_at.is_(None)
    )
)


def facts(tracked: Tracked) -> dict[str, Any]:
    """A new span of history begins when any of these changes."""
    install = tracked.install
    return {
        "user": install.user,
        "client": install.client,
        "name": install.name,
        "pin": install.pin,
        "enabled": install.enabled,
        "version": tracked.version,
        "sha256": tracked.artifact and tracked.artifact.sha256,
        "credentials": list(install.launch.credentials),
        "edit": tracked.edit or None,
    }


def hand_over(tx: Transaction, device: sa.Row[Any], person: str | None) -> None:
    """What the device had stays its last person's, and goes on from here under the next one."""
    its = sightings.c.install_id.in_(
        sa.select(installs.c.id).where(installs.c.device_id == device.id)
    )
    tx.execute(
        sightings.update().where(its, sightings.c.person.is_(None)), {"person": device.person}
    )
    lasting = (its, sightings.c.ended_at.is_(None))
    query = sa.select(sightings, installs.c.running).join(
        installs, installs.c.id == sightings.c.install_id
    )
    # No later report is dated before the last one, so no span can end before it begins.
    anew = {"person": person, "started_at": device.observed_at}
    spans = [row._asdict() | anew for row in tx.execute(query.where(*lasting))]
    for span in spans:
        del span["id"]
        span["seen_running"] = bool(span.pop("running"))
    tx.execute(sightings.update().where(*lasting), {"ended_at": device.observed_at})
    tx.execute_many(sightings.insert(), spans)


class History:
    """The spans that one report ends, begins or finds running. Ends with `flush`."""

    def __init__(self, tx: Transaction, person: str | None, at: int) -> None:
        self._tx, self._person, self._at = tx, person, at
        self._ended: list[dict[str, Any]] = []
        self._begun: list[dict[str, Any]] = []
        self._running: list[dict[str, Any]] = []

    def note(self, subject: Subject, before: Tracked | None, after: Tracked | None) -> None:
        """None stands for an install that is not there."""
        old, new = before and facts(before), after and facts(after)
        running = bool(after and after.install.running)
        if old == new:
            if running:
                self._running.append({"install": subject.install_id, "seen_running": True})
            return
        if old:
            self._ended.append({"install": subject.install_id, "ended_at": self._at})
        if new:
            span = {"person": self._person, "seen_running": running, "started_at": self._at}
            self._begun.append(new | span | subject._asdict())

    def flush(self) -> None:
        self._tx.execute_many(_UPDATE_CURRENT, self._ended)
        self._tx.execute_many(_UPDATE_CURRENT, self._running)
        self._tx.execute_many(_INSERT, self._begun)
