"""Apply one device's inventory. The work grows with what changed in it, not with the fleet."""

import hashlib
from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from roster_collector.fleet.alerts.events import event, publish
from roster_collector.fleet.alerts.reconciler import (
    Reconciler,
    Row,
    Subject,
    ask_alerts,
    held_by_install,
)
from roster_collector.fleet.inventory import installs
from roster_collector.fleet.inventory.builds import move_builds
from roster_collector.fleet.inventory.dependencies import ask_dependencies, meet_dependencies
from roster_collector.fleet.inventory.identities import ask_aliases
from roster_collector.fleet.inventory.judging import CachingJudge
from roster_collector.fleet.inventory.readings import ask_held
from roster_collector.fleet.inventory.risk_queue import (
    ask_suspects,
    moves_tools,
    note_changes,
    with_carried,
)
from roster_collector.fleet.inventory.schemes import by_known_names, with_first_dependencies
from roster_collector.fleet.inventory.servers import count_devices, meet_servers, refresh_statuses
from roster_collector.fleet.inventory.sightings import History, facts
from roster_collector.fleet.inventory.succession import place_installs
from roster_collector.fleet.inventory.verdicts import with_verdicts
from roster_collector.rules.alert_kinds import URGENT
from roster_collector.rules.conditions import conditions
from roster_collector.rules.context import Context
from roster_collector.rules.coverage import is_unapproved, parts
from roster_collector.rules.drift import drift, is_edited, replaced_credentials
from roster_collector.rules.fairness import Notifications, has_room
from roster_collector.rules.matching import Match, Remembered, match
from roster_collector.rules.model import (
    UNJUDGED,
    Code,
    Detail,
    Evidence,
    Fingerprint,
    Server,
    Tracked,
)
from roster_collector.rules.rate_limit import RateLimits
from roster_collector.rules.tracking import advance
from roster_collector.store.database import Transaction
from roster_collector.values import brief, some
from roster_inventory.codec import encode, parse
from roster_inventory.records.install import Launch
from roster_inventory.records.report import Inventory

# Removed installs are remembered too, and every report reads the device's whole list.
MAX_REMEMBERED = 20_000
# What an install's history, evidence and events take, beside its own record.
_ROW_BYTES = 2000
_GONE = {"present": False, "running": None, "unapproved": False}
# The kinds that say that an install waits for an approval.
_AWAITING = ("new", "approval-expired")


def apply_inventory(
    tx: Transaction,
    device: sa.Row[Any],
    inventory: Inventory,
    at: int,
    limits: RateLimits,
    judge: CachingJudge,
) -> int:
    """Return how many installs were left out because their users are past their limits.

    `at` is when the device saw this, which for a spooled report is well before now.
    """
    ask_aliases(tx, (install.server for install in inventory.installs))
    rows, its_servers = place_installs(tx, device.id, inventory.installs, limits, judge)
    matches, removed = match(rows, inventory, its_servers)
    changed = []
    for item in matches:
        record = encode(item.install)
        digest = hashlib.sha256(record).hexdigest()[:32]
        if not (item.same and item.same.present and item.same.digest == digest):
            changed.append((item, digest, len(record) + _ROW_BYTES))
    if not changed and not removed:
        return 0

    held = Counter(row.user for row in rows)
    wanted = [item for item, _, size in changed if _is_allowed(item, size, held, limits)]
    server_ids = {item.server_id for item in wanted} | {row.server_id for row in removed}
    known = [item.same.id for item in wanted if item.same] + [row.id for row in removed]
    tx.lock_servers(server_ids)
    installs.ask_tracked(tx, known)
    ask_alerts(tx, server_ids, known)
    ask_suspects(tx, server_ids)
    servers = meet_servers(tx, server_ids, wanted, limits)
    taken = {id(item) for item in wanted if item.server_id in servers}
    users = {item.install.user for item in wanted}
    owners = {row.id: row.user for row in rows}
    sender = max(sorted(users), key=lambda user: limits.left("alarms", user), default="")
    reconciler = Reconciler(tx, allowed=Notifications(limits, owners, sender))
    judges = {user: judge.share(len(users)) for user in users}
    intake = _Intake(reconciler, judges, device, servers, rows, known, at)
    for item, digest, _ in changed:
        if id(item) in taken:
            owners[intake.update(item, digest)] = item.install.user
    for row in removed:
        intake.remove(row)
    intake.finish()
    return len(changed) - len(taken)


def _is_allowed(item: Match, size: int, held: Counter[str], limits: RateLimits) -> bool:
    user = item.install.user
    if not (item.same or has_room(held, user, MAX_REMEMBERED)):
        limits.reach("installs", user)
        return False
    return limits.take("bytes", user, size)


class _Intake:
    def __init__(
        self,
        reconciler: Reconciler,
        judges: dict[str, CachingJudge],
        device: sa.Row[Any],
        servers: dict[str, Server],
        rows: list[Remembered],
        touched: list[int],
        at: int,
    ) -> None:
        self.tx, self.reconciler, self.judges = reconciler.tx, reconciler, judges
        self.device, self.servers = device, servers
        self.before = installs.load_tracked(self.tx, touched)
        self.held = held_by_install(self.tx, touched)
        # The server and build of each install that is present, before and after.
        self.had = {row.id: (row.server_id, row.build_id) for row in rows if row.present}
        self.has = dict(self.had)
        self.history = History(self.tx, device.person, at)
        self.updates: dict[int, dict[str, Any]] = {}
        self.removals: dict[int, dict[str, Any]] = {}
        self.arrivals: dict[Subject, Tracked] = {}
        self.touched: dict[str, bool] = defaultdict(bool)
        self.changes: list[dict[str, Any]] = []

    def update(self, item: Match, digest: str) -> int:
        """Return the install's id."""
        before = self.before[item.same.id] if item.same else None
        self._ask_about_code(item, before)
        item.install = by_known_names(self.tx, self.servers[item.server_id], before, item.install)
        self.servers[item.server_id] = with_first_dependencies(
            self.tx, self.servers[item.server_id], before, item.install
        )
        new, old = item.install.artifact, before.install.artifact if before else None
        if new and new.dependencies != (old.dependencies if old else ()):
            server = self.servers[item.server_id]
            self.servers[server.id] = meet_dependencies(self.tx, server, new.dependencies)
        context = Context(
            server=self.servers[item.server_id],
            person=self.device.person,
            person_left=self.device.person_left,
            now=self.tx.now,
            judge=self.judges[item.install.user],
        )
        after, events = advance(before, item.install, context)
        after, events = with_verdicts(self.tx, self.device.id, before, after, events, context)
        predecessor, launch = item.replaced or item.same, item.install.launch
        replaced = replaced_credentials(before.install.launch, launch) if before else ""
        earlier = self.held[predecessor.id] if predecessor else ()
        drifting = any(row.kind == "config-drift" for row in earlier)
        if predecessor and is_edited(
            self.before[predecessor.id], after, context, drifting=drifting
        ):
            edit = self._drift(predecessor, launch, context)
            after = replace(after, edit=", ".join(filter(None, (_in_words(edit), replaced))))
            events += [edit] if edit else []
        elif replaced:
            after = replace(after, edit=replaced)
        row = installs.install_row(self.tx, item.server_id, after, digest)
        row["unapproved"] = is_unapproved(after, context)
        if item.same:
            install_id = item.same.id
            self.updates[install_id] = row
        else:
            install_id = installs.insert_install(
                self.tx, self.device.id, item.server_id, item.install, row
            )

        subject = Subject(item.server_id, self.device.id, install_id)
        held = self.held[install_id]
        found = conditions(after, context)
        self.reconciler.settle(subject, held, with_carried(found, held))
        self.touched[item.server_id] |= any(each.reason == UNJUDGED for each in found)
        self.reconciler.record(subject, held, events)
        if before:
            self._renew(subject, before, after)
        self.has[install_id] = (item.server_id, row["build_id"])
        if row["build_id"] and self.has[install_id] != self.had.get(install_id):
            self.arrivals[subject] = after
        self._note(subject, before if install_id in self.had else None, after)
        return install_id

    def remove(self, row: Remembered) -> None:
        subject = Subject(row.server_id, self.device.id, row.id)
        self.removals[row.id] = _GONE | {"changed_at": self.tx.now}
        self.reconciler.settle(subject, self.held[row.id], ())
        del self.has[row.id]
        self._note(subject, self.before[row.id], None)

    def finish(self) -> None:
        tx = self.tx
        installs.update_installs(tx, self.updates)
        installs.update_installs(tx, self.removals)
        had, has = set(self.had.values()), set(self.has.values())
        count_devices(tx, {server_id for server_id, _ in had}, {server_id for server_id, _ in has})
        departures: set[tuple[str, Fingerprint]] = {
            (self.had[install_id][0], tracked.fingerprint)
            for install_id, tracked in self.before.items()
            if tracked.fingerprint and install_id in self.had and self.had[install_id] not in has
        }
        had_builds = {build_id for _, build_id in had if build_id}
        move_builds(self.reconciler, self.servers, self.arrivals, departures, had_builds)
        if self.changes:
            who = {"hostname": self.device.hostname, "person": self.device.person}
            data = who | {"changes": self.changes}
            publish(tx, event("inventory.changed", data, device_id=self.device.id))
        self.reconciler.flush()
        self.history.flush()
        note_changes(tx, self.device.id, self.touched)
        refresh_statuses(tx, [key for key in self.touched if self.servers[key].review.approval])

    def _ask_about_code(self, item: Match, before: Tracked | None) -> None:
        new, old = item.install.artifact, before.install.artifact if before else None
        if new and not (old and Code.of(old) == Code.of(new)):
            for code in filter(None, (new, old)):
                ask_held(self.tx, code.sha256, self.device.id)
            if new.dependencies:
                ask_dependencies(self.tx, item.server_id)

    def _drift(self, predecessor: Remembered, launch: Launch, context: Context) -> Evidence | None:
        """A further edit or a revert replaces a mild row. A grave one waits for a person."""
        baseline = self.before[predecessor.id].install.launch
        for row in self.held[predecessor.id]:
            if row.kind == "config-drift":
                baseline = _baseline(row) or baseline
                if row.severity not in URGENT:
                    self.reconciler.drop(predecessor.server_id, row)
        return drift(baseline, launch, context)

    def _renew(self, subject: Subject, before: Tracked, after: Tracked) -> None:
        """What has just arrived was not seen by whoever is deciding, nor put aside by a snooze."""
        held = self.held[subject.install_id]
        if not any(row.sticky or row.kind in _AWAITING for row in held):
            return
        had, has = set(parts(before)), set(parts(after))
        was_live = subject.install_id in self.had and _is_live(before)
        arrived = {part.digest for part in (has - had if was_live or not _is_live(after) else has)}
        for row in held:
            if row.sticky and row.digest in arrived:
                self.reconciler.renew(subject, row, wake=True)
            elif row.kind in _AWAITING and has - had:
                self.reconciler.renew(subject, row)

    def _note(self, subject: Subject, before: Tracked | None, after: Tracked | None) -> None:
        self.history.note(subject, before, after)
        self.touched[subject.server_id] |= moves_tools(before, after)
        old, new = _outline(before), _outline(after)
        if old != new:
            change = "changed" if old and new else "added" if new else "removed"
            identity = self.servers[subject.server_id].identity
            where = {"change": change, "server_id": subject.server_id, "server": identity}
            self.changes.append(where | (new or old))


def _is_live(tracked: Tracked) -> bool:
    return tracked.install.enabled and (tracked.on_disk or tracked.artifact is None)


def _in_words(edit: Evidence | None) -> str:
    """What history keeps of a grave edit."""
    if not (edit and edit.detail and edit.severity in URGENT):
        return ""
    return some(f"{c.field}: {brief(c.after or 'removed', 100)}" for c in edit.detail.changes)


def _baseline(row: Row) -> Launch | None:
    return parse(Detail, row.detail).baseline


def _outline(tracked: Tracked | None) -> dict[str, Any]:
    """What a SIEM is told of an install."""
    if tracked is None:
        return {}
    artifact = tracked.artifact
    return facts(tracked) | {
        "entry_digest": tracked.install.launch.digest[:16],
        "dependencies_sha256": artifact and artifact.dependencies_sha256,
    }
