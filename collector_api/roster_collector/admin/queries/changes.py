"""What there is to decide about a server's code: each build or release that is not approved."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from roster_collector.admin.queries.facts import gained
from roster_collector.admin.queries.selection import Row
from roster_collector.fleet.alerts.reconciler import unresolved_alerts
from roster_collector.fleet.inventory.builds import builds_of
from roster_collector.fleet.inventory.readings import known_of
from roster_collector.fleet.inventory.releases import release_notes, releases_of, standings_of
from roster_collector.rules.alert_kinds import State
from roster_collector.rules.model import Change, Detail, Server
from roster_collector.rules.outliers import Build
from roster_collector.rules.releases import (
    Note,
    Release,
    Standing,
    concerns,
    notes_of,
    severity_of,
    worst_first,
)
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import devices, evidence
from roster_inventory.codec import parse
from roster_inventory.records.fields import SEVERITIES, Severity

MAX_CHANGES = 8
_MAX_LAPTOPS = 8
_OF_CODE = ("silent-upgrade", "same-version", "dependencies", "chosen-upgrade")
_UNREAD = Note("medium", "has not been read in full yet, or the code before it was not")


@dataclass(frozen=True, kw_only=True)
class Undecided:
    version: str
    # None for a release that no laptop has yet.
    build: Build | None = None
    base_version: str = ""
    base: Build | None = None
    # Why it is raised, beside what the code gained.
    reasons: Sequence[str] = ()
    notes: Sequence[Note] = ()
    severity: Severity = "low"
    standing: Standing | None = None
    # What a laptop reported: files and dependencies that moved.
    moves: Sequence[Change] = ()
    # The first few of the laptops that will fetch it next, and how many there are.
    laptops: Sequence[Row] = ()
    laptop_count: int = 0
    # Whether the publisher's files of both versions stand for what is compared.
    is_diffable: bool = False

    @property
    def key(self) -> str:
        return self.build.id if self.build else self.version


def changes_of(tx: Transaction, server: Server) -> list[Undecided]:
    """The worst first, and of those the newest."""
    alerts = {alert.kind: alert.id for alert in unresolved_alerts(tx, [server.id])}
    known = releases_of(tx, server.id)
    found = [
        *_on_laptops(tx, server, known, alerts.get("rug-pull", 0)),
        *_published(tx, known, alerts.get("release", 0)),
    ]
    return sorted(found, key=lambda each: -SEVERITIES.index(each.severity))[:MAX_CHANGES]


def _samples(tx: Transaction, alert_id: int, *where: sa.ColumnElement[bool]) -> Sequence[Row]:
    """One row for each cause, however many laptops share it. The worst come first."""
    held = (evidence.c.alert_id == alert_id, evidence.c.state != State.RESOLVED, *where)
    first = sa.select(sa.func.min(evidence.c.id)).where(*held)
    ids = first.group_by(evidence.c.cause, evidence.c.rank)
    query = sa.select(evidence).where(evidence.c.id.in_(ids))
    return tx.execute(query.order_by(evidence.c.rank, evidence.c.id.desc()).limit(200)).all()


def _on_laptops(
    tx: Transaction, server: Server, known: dict[str, Release], alert_id: int
) -> Iterator[Undecided]:
    builds, standings = builds_of(tx, server.id), standings_of(tx, server.id)
    approval, rows = server.review.approval, defaultdict[str, list[Row]](list)
    approved = [b for b in builds if approval and b.fingerprint in approval.fingerprints]
    for row in _samples(tx, alert_id, evidence.c.reason.in_(_OF_CODE)):
        code = parse(Detail, row.detail or "{}").code
        rows[code.new.sha256 if code else row.digest].append(row)
    raised = [b for sha256 in rows for b in builds if b.sha256 == sha256]
    chosen = [
        b for b in reversed(builds) if approved and b.devices and b not in (*approved, *raised)
    ]
    for build in [*raised, *chosen][:MAX_CHANGES]:
        change = _compared(tx, server, build, rows[build.sha256], builds, approved)
        old, new = known.get(change.base_version), known.get(build.version)
        standing, before = standings.get(build.id), change.base and standings.get(change.base.id)
        notes = [*change.notes, *(concerns(old.dossier, new.dossier) if old and new else ())]
        is_theirs = all(each and each.state == "confirmed" for each in (standing, before))
        yield replace(
            change,
            notes=worst_first(notes),
            severity=max(change.severity, severity_of(notes), key=SEVERITIES.index),
            standing=standing,
            is_diffable=is_theirs and change.base_version != build.version,
        )


def _compared(
    tx: Transaction,
    server: Server,
    build: Build,
    rows: Sequence[Row],
    builds: Sequence[Build],
    approved: Sequence[Build],
) -> Undecided:
    details = [(row, parse(Detail, row.detail or "{}")) for row in rows]
    row, detail = next(((r, d) for r, d in details if d.code), (None, Detail()))
    if row and (code := detail.code):
        before = code.approved or code.old
        base = next((each for each in builds if before and each.sha256 == before.sha256), None)
        so_far = known_of(tx, code, row.device_id)
        verdict, is_read = so_far.verdict, so_far.complete
    else:
        base = next((each for each in reversed(approved) if each != build), None)
        verdict = gained(tx, base.sha256, build.sha256) if base else None
        is_read = verdict is not None or base is None
    reasons = [
        d.code.summary if d.code else r.summary
        for r, d in details
        if (d.code.floor != "low" if d.code else r.reason == "same-version")
    ]
    notes = notes_of(verdict.gains if verdict else (), server.package)
    return Undecided(
        version=build.version,
        build=build,
        base=base,
        base_version=base.version if base else "",
        reasons=list(dict.fromkeys(reasons)),
        notes=notes if is_read else [*notes, _UNREAD],
        severity=rows[0].severity if rows else "low",
        moves=[change for change in detail.changes if change.field not in ("digest", "version")],
    )


def _published(tx: Transaction, known: dict[str, Release], alert_id: int) -> Iterator[Undecided]:
    for row in _samples(tx, alert_id, evidence.c.reason != "republished")[:MAX_CHANGES]:
        if row.version not in known:
            continue
        base = parse(Detail, row.detail).changes[0].before or ""
        its = (evidence.c.alert_id == alert_id, evidence.c.cause == row.cause)
        laptops = sa.select(*devices.c["id", "hostname"]).where(
            devices.c.id.in_(sa.select(evidence.c.device_id).where(*its))
        )
        found = tx.execute(laptops.order_by(devices.c.hostname)).all()
        yield Undecided(
            version=row.version,
            base_version=base,
            notes=release_notes(tx, known.get(base), known[row.version]),
            severity=row.severity,
            laptops=found[:_MAX_LAPTOPS],
            laptop_count=len(found),
            is_diffable=True,
        )
