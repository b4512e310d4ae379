"""Gather changes of evidence, then write them and bring each alert up to date.

An alert is kept current from the rows that come and go, plus one indexed look-up of its worst
row. Nothing here grows with the number of rows that it holds.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sqlalchemy as sa

from roster_collector.fleet.alerts.events import event, publish
from roster_collector.rules.alert_kinds import FIXES, URGENT, State, rank
from roster_collector.rules.fairness import Notifications
from roster_collector.rules.model import LOOK_ALIKE, MAX_KEY, Evidence
from roster_collector.store.database import Transaction
from roster_collector.store.prepared import Prepared
from roster_collector.store.tables.core import alerts, evidence
from roster_collector.values import brief
from roster_inventory.codec import serialize

MAX_SUMMARY = 1000
# Events kept per install while nobody answers them. The mildest and newest give way, but a grave
# one never does: those have a higher limit, past which no more are added.
MAX_STICKY_ROWS = 20
MAX_GRAVE_ROWS = 100
# Past this many distinct urgent causes, an alert announces one an hour.
MAX_ANNOUNCED = 20
_QUIET_SECONDS = 3600

Row = sa.Row[Any]

_HELD = sa.select(evidence).where(evidence.c.state != State.RESOLVED)
_OF_INSTALLS = Prepared(
    _HELD.where(evidence.c.install_id.in_(sa.bindparam("installs", expanding=True)))
)
_OF_DEVICE = Prepared(
    _HELD.where(evidence.c.install_id == 0, evidence.c.device_id == sa.bindparam("device"))
)
_UNRESOLVED = Prepared(
    sa.select(alerts).where(
        alerts.c.server_id.in_(sa.bindparam("servers", expanding=True)),
        alerts.c.resolved_at.is_(None),
    )
)
_WORST = Prepared(
    _HELD.where(evidence.c.alert_id == sa.bindparam("alert"))
    .order_by(evidence.c.state, evidence.c.rank)
    .limit(1)
)
_OPEN_ALERT = Prepared(alerts.insert().returning(alerts.c.id))
_UPDATE_ALERT = Prepared(alerts.update().where(alerts.c.id == sa.bindparam("alert")))
_INSERT_ROW = Prepared(evidence.insert())
_DELETE_ROW = Prepared(evidence.delete().where(evidence.c.id == sa.bindparam("row")))
_WORST_FIELDS = ("rank", "severity", "reason", "summary")


class Subject(NamedTuple):
    """What a row of evidence is about."""

    server_id: str = ""
    device_id: str = ""
    install_id: int = 0


@dataclass
class _Pending:
    added: list[dict[str, Any]] = field(default_factory=list)
    # How many held rows went, and whether any row that stays has changed.
    gone: int = 0
    stale: bool = False


def ask_alerts(tx: Transaction, server_ids: Iterable[str], install_ids: Iterable[int]) -> None:
    tx.ask(_UNRESOLVED, servers=tuple(set(server_ids)))
    tx.ask(_OF_INSTALLS, installs=tuple(install_ids))


def unresolved_alerts(tx: Transaction, server_ids: Iterable[str]) -> Sequence[Row]:
    return tx.run_over(_UNRESOLVED, "servers", set(server_ids))


def held_by_device(tx: Transaction, device_id: str, kind: str) -> list[Row]:
    return [row for row in tx.run(_OF_DEVICE, device=device_id) if row.kind == kind]


def held_by_install(tx: Transaction, install_ids: Collection[int]) -> dict[int, list[Row]]:
    held = defaultdict(list)
    for row in tx.run_over(_OF_INSTALLS, "installs", install_ids):
        held[row.install_id].append(row)
    return held


class Reconciler:
    """The caller holds the locks of the servers that it names, and ends with `flush`."""

    def __init__(
        self, tx: Transaction, *, hushed: bool = False, allowed: Notifications | None = None
    ) -> None:
        """`hushed` evidence is no news: people have been told of it under another alert.

        That of a user who is past what is `allowed` waits for the digest, however grave it is.
        """
        self.tx = tx
        self._hushed, self._allowed = hushed, allowed
        self._pending: dict[tuple[str, str], _Pending] = defaultdict(_Pending)
        self._dropped: set[int] = set()

    def settle(self, subject: Subject, held: Iterable[Row], wanted: Iterable[Evidence]) -> None:
        """Make the subject's conditions equal `wanted`. Sticky rows are left alone."""
        stale = {(row.kind, row.cause): row for row in held if not row.sticky}
        for item in {(item.kind, item.cause): item for item in wanted}.values():
            row = stale.pop((item.kind, item.cause), None)
            if row is None:
                self.add(subject, item)
            elif (row.severity, row.summary) != (item.severity, brief(item.summary, MAX_SUMMARY)):
                self.drop(subject.server_id, row)
                # An acknowledgement covers new words for the same cause, but nothing worse.
                worse = rank(item.severity, item.reason) < row.rank
                self.add(subject, item, like=None if worse else row)
        for row in stale.values():
            self.drop(subject.server_id, row)

    def record(self, subject: Subject, held: Sequence[Row], items: Iterable[Evidence]) -> None:
        """Add sticky evidence. What the subject holds already has come back, and so wakes."""
        kept = [row for row in held if row.sticky and row.id not in self._dropped]
        for item in items:
            key = item.kind, item.cause, item.name
            if same := next((r for r in held if (r.kind, r.cause, r.digest) == key), None):
                self.renew(subject, same, wake=True)
                continue
            if len(kept) >= MAX_STICKY_ROWS:
                mildest = max(kept, key=lambda row: (row.rank, row.id))
                if mildest.severity not in URGENT and mildest.rank >= rank(
                    item.severity, item.reason
                ):
                    kept.remove(mildest)
                    self.drop(subject.server_id, mildest)
                elif item.severity not in URGENT or len(kept) >= MAX_GRAVE_ROWS:
                    continue
            self.add(subject, item)

    def renew(self, subject: Subject, row: Row, *, wake: bool = False) -> None:
        """Give a row a new id, so that no decision made on an earlier view covers it."""
        if row.id not in self._dropped:
            self.drop(subject.server_id, row)
            copy = {k: v for k, v in row._asdict().items() if k not in ("id", "alert_id")}
            awake = {"state": State.OPEN.value, "snoozed_until": None} if wake else {}
            self._pending[subject.server_id, row.kind].added.append(
                copy | awake | {"news": row.cause}
            )

    def move(self, row: Row, former_id: str, server_id: str) -> None:
        """File a row under another server, as it stands."""
        self.drop(former_id, row)
        copy = {k: v for k, v in row._asdict().items() if k not in ("id", "alert_id")}
        self._pending[server_id, row.kind].added.append(copy | {"news": row.cause})

    def add(self, subject: Subject, item: Evidence, like: Row | None = None) -> None:
        self._pending[subject.server_id, item.kind].added.append(
            {
                "device_id": subject.device_id,
                "install_id": subject.install_id,
                "state": like.state if like else State.OPEN.value,
                "snoozed_until": like.snoozed_until if like else None,
                "rank": rank(item.severity, item.reason),
                "kind": item.kind,
                "cause": item.cause,
                "news": item.news or item.cause,
                "sticky": item.sticky,
                "severity": item.severity,
                "reason": item.reason,
                "summary": brief(item.summary, MAX_SUMMARY),
                "detail": item.detail and serialize(item.detail).decode(),
                "seen_at": self.tx.now,
                "digest": item.name if item.sticky or item.reason == LOOK_ALIKE else "",
                "version": item.version[:MAX_KEY],
            }
        )

    def drop(self, server_id: str, row: Row) -> None:
        if row.id not in self._dropped:
            self._dropped.add(row.id)
            self._touch(server_id, row.kind, gone=1)

    def mark(
        self, alert: Row, state: State, *where: sa.ColumnElement[bool], until: int | None = None
    ) -> int:
        """Move the alert's held rows that match `where` to `state`, and return how many."""
        held = (evidence.c.alert_id == alert.id, evidence.c.state != State.RESOLVED)
        change = evidence.update().where(*held, *where).values(state=state, snoozed_until=until)
        count = self.tx.execute(change).rowcount
        if count:
            self._touch(alert.server_id, alert.kind, gone=count if state is State.RESOLVED else 0)
        return count

    def flush(self) -> None:
        tx, pending = self.tx, self._pending
        if not pending:
            return
        tx.execute_many(_DELETE_ROW, [{"row": row_id} for row_id in self._dropped])
        found = unresolved_alerts(tx, {server_id for server_id, _ in pending})
        current = {
            key: row._asdict() for row in found if (key := (row.server_id, row.kind)) in pending
        }
        for key in pending.keys() - current.keys():
            current[key] = self._open(*key)
        rows = [
            row | {"alert_id": current[key]["id"]} for key in pending for row in pending[key].added
        ]
        for row in rows:
            del row["news"]
        tx.execute_many(_INSERT_ROW, rows)

        for key in (key for key, change in pending.items() if change.stale):
            tx.ask(_WORST, alert=current[key]["id"])
        news = []
        for key, change in pending.items():
            before = current[key]
            after, urgent = self._advance(before, change)
            # Naming a column that stands still would still rewrite its indexes.
            if moved := {name: value for name, value in after.items() if value != before[name]}:
                tx.run(_UPDATE_ALERT, alert=before["id"], **moved)
            if kind := _event_type(before, after, urgent, self._hushed):
                news.append(_alert_event(kind, before["id"], after, urgent or after))
        publish(tx, *news)
        self._pending, self._dropped = defaultdict(_Pending), set()

    def _touch(self, server_id: str, kind: str, gone: int) -> None:
        pending = self._pending[server_id, kind]
        pending.gone += gone
        pending.stale = True

    def _open(self, server_id: str, kind: str) -> dict[str, Any]:
        worst = min(self._pending[server_id, kind].added, key=lambda row: row["rank"])
        alert: dict[str, Any] = {name: worst[name] for name in _WORST_FIELDS} | {
            "server_id": server_id,
            "kind": kind,
            "state": "open",
            "held": 0,
            "announced": [],
            "opened_at": worst["seen_at"] if self._hushed else self.tx.now,
            "updated_at": self.tx.now,
            "resolved_at": None,
        }
        return alert | {"id": self.tx.run(_OPEN_ALERT, **alert)[0].id}

    def _advance(
        self, alert: dict[str, Any], change: _Pending
    ) -> tuple[dict[str, Any], dict[str, Any] | None]:
        """Return the alert as it now stands, and the new row that people must hear of at once."""
        now = self.tx.now
        after = alert | {"held": alert["held"] + len(change.added) - change.gone}
        if change.stale:
            rows = self.tx.run(_WORST, alert=alert["id"])
            if not rows:
                return after | {"state": "resolved", "resolved_at": now, "updated_at": now}, None
            worst = rows[0]._asdict()
        else:
            standing = alert | {"state": State[alert["state"].upper()]}
            worst = min(standing, *change.added, key=lambda row: (row["state"], row["rank"]))
        after |= {name: worst[name] for name in _WORST_FIELDS}
        after["state"] = State(worst["state"]).name.lower()
        if change.added:
            after["updated_at"] = now

        # Once nothing grave is open, a cause that comes back is news again.
        grave = after["state"] == "open" and after["severity"] in URGENT
        announced = after["announced"] = alert["announced"] if grave else []
        told = {cause for cause, _ in announced}
        unheard = [
            row
            for row in change.added
            if row["severity"] in URGENT and row["state"] == State.OPEN and row["news"] not in told
        ]
        flooding = len(announced) >= MAX_ANNOUNCED and abs(now - announced[-1][1]) < _QUIET_SECONDS
        if flooding:
            unheard = [row for row in unheard if self._is_crowded_out(row)]
        if self._allowed:
            unheard = [row for row in unheard if self._allowed.pay(row["install_id"])]
        if not unheard:
            return after, None
        causes = dict.fromkeys(row["news"] for row in unheard)
        after["announced"] = [*announced, *([cause, now] for cause in causes)][-MAX_ANNOUNCED:]
        return after, None if self._hushed else min(unheard, key=lambda row: row["rank"])

    def _is_crowded_out(self, row: dict[str, Any]) -> bool:
        return self._allowed is not None and self._allowed.is_crowded_out(row["install_id"])


def _event_type(
    before: dict[str, Any], after: dict[str, Any], urgent: object, hushed: bool
) -> str | None:
    if not before["held"]:
        is_news = not hushed and (urgent or after["severity"] not in URGENT)
        return "alert.opened" if is_news else "alert.updated"
    if after["state"] == "resolved":
        return "alert.resolved"
    if urgent:
        return "alert.escalated"
    moved = any(before[name] != after[name] for name in ("state", "severity", "reason"))
    return "alert.updated" if moved else None


def _alert_event(
    kind: str, alert_id: int, alert: dict[str, Any], row: dict[str, Any]
) -> dict[str, Any]:
    data = {
        "id": alert_id,
        "kind": alert["kind"],
        "state": alert["state"],
        "reason": row["reason"],
        "summary": row["summary"],
        "fix": FIXES[alert["kind"]],
        "held": alert["held"],
    }
    return event(
        kind,
        data,
        severity=row["severity"],
        server_id=alert["server_id"],
        device_id=row.get("device_id"),
    )
