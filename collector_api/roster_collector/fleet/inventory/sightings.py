"""Write history: who had which version and digest, from when to when."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from typing import Any

import sqlalchemy as sa

from roster_collector.fleet.alerts.reconciler import Subject
from roster_collector.rules.model import Tracked
from roster_collector.store.database import Transaction
from roster_collector.store.prepared import Prepared
from roster_collector.store.tables.calls import calls as logged
from roster_collector.store.tables.core import installs, sightings

_INSERT = Prepared(sightings.insert())
_UPDATE_CURRENT = Prepared(
    sightings.update().where(
        sightings.c.install_id == sa.bindparam("install"), sightings.c.ended_at.is_(None)
    )
)
# How long a call may come before the scan that finds its code.
_SCAN_LAG = 86_400
_CALLED = Prepared(
    sa.select(*logged.c["server_id", "user", "sha256"])
    .where(logged.c.device_id == sa.bindparam("device"), logged.c.at >= sa.bindparam("since"))
    .where(logged.c.outcome != sa.bindparam("refused"))
    .distinct()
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


def hand_over(tx: Transaction, device: sa.Row[Any], person: str | None, at: int) -> None:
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
    anew = {"person": person, "started_at": at}
    spans = [row._asdict() | anew for row in tx.execute(query.where(*lasting))]
    for span in spans:
        del span["id"]
        span["seen_running"] = bool(span.pop("running"))
    tx.execute(sightings.update().where(*lasting), {"ended_at": at})
    tx.execute_many(sightings.insert(), spans)


def note_calls(tx: Transaction, device_id: str, calls: Iterable[dict[str, Any]]) -> None:
    """A call shows that its server ran, though no scan may have met the process."""
    made = [call for call in calls if call["outcome"] != "refused"]
    if not made:
        return
    its = sa.select(installs.c.id).where(
        installs.c.device_id == device_id,
        installs.c.server_id.in_({call["server_id"] for call in made}),
    )
    since = min(call["at"] for call in made)
    lasting = sightings.c.ended_at.is_(None) | (sightings.c.ended_at >= since)
    query = sa.select(sightings).where(sightings.c.install_id.in_(its), lasting)
    spans = defaultdict(list)
    for span in tx.execute(query.order_by(sightings.c.id)):
        spans[span.server_id].append(span)
    ran = set()
    for call in made:
        # A scan follows a change, so a call can come before the span of the code that it ran.
        later = [s for s in spans[call["server_id"]] if (s.ended_at or call["at"]) >= call["at"]]
        if later:
            ran.add(max(later, key=partial(_likeness, call)).id)
    tx.execute(sightings.update().where(sightings.c.id.in_(ran)), {"seen_running": True})


def _likeness(call: dict[str, Any], span: sa.Row[Any]) -> list[bool]:
    return [getattr(span, name) == call[name] for name in ("sha256", "version", "user", "client")]


class History:
    """The spans that one report ends, begins or finds running. Ends with `flush`."""

    def __init__(self, tx: Transaction, person: str | None, at: int) -> None:
        self._tx, self._person, self._at = tx, person, at
        self._ended: list[dict[str, Any]] = []
        self._begun: list[dict[str, Any]] = []
        self._running: list[dict[str, Any]] = []
        self._of_new_code: list[dict[str, Any]] = []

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
            if not running and not (old and old["sha256"] == new["sha256"]):
                self._of_new_code.append(self._begun[-1])
                self._tx.ask(_CALLED, **self._lately(subject.device_id))

    def flush(self) -> None:
        if self._of_new_code:
            rows = self._tx.run(_CALLED, **self._lately(self._of_new_code[0]["device_id"]))
            called = {(row.server_id, row.user, row.sha256) for row in rows}
            for span in self._of_new_code:
                span["seen_running"] = (span["server_id"], span["user"], span["sha256"]) in called
        self._tx.execute_many(_UPDATE_CURRENT, self._ended)
        self._tx.execute_many(_UPDATE_CURRENT, self._running)
        self._tx.execute_many(_INSERT, self._begun)

    def _lately(self, device_id: str) -> dict[str, Any]:
        return {"device": device_id, "since": self._at - _SCAN_LAG, "refused": "refused"}
