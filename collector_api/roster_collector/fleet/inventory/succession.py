"""Carry a server over when an upgraded agent first tells what its installs really are.

The first install that the approval covered renames the server, which so keeps its id and all that
hangs on it. Others move to servers of their own, or to one that has their identity already.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import sqlalchemy as sa

from roster_collector.fleet.alerts.decision_log import COLLECTOR, log_decision
from roster_collector.fleet.inventory import moving
from roster_collector.fleet.inventory.at_approval import AtApproval
from roster_collector.fleet.inventory.builds import builds_of
from roster_collector.fleet.inventory.identities import hand_down, resolve
from roster_collector.fleet.inventory.installs import load_tracked, present_installs, remembered
from roster_collector.fleet.inventory.reassess import reassess_server
from roster_collector.fleet.inventory.respelling import respell_servers
from roster_collector.fleet.inventory.servers import (
    label_of,
    load_servers,
    meet_servers,
    save_review,
)
from roster_collector.rules.context import Judge
from roster_collector.rules.matching import Match, Remembered, place_of
from roster_collector.rules.model import Review, Server
from roster_collector.rules.rate_limit import RateLimits
from roster_collector.rules.succession import (
    former_identity,
    inherited,
    is_refinement,
    is_same_choice,
)
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import installs, servers
from roster_collector.store.tables.identities import successions
from roster_inventory.identity import SCHEME, kin_of
from roster_inventory.records.install import Install


class _Heir(NamedTuple):
    install: Install
    former_id: str
    # None for an entry that no older agent reported.
    row: Remembered | None


def place_installs(
    tx: Transaction, device_id: str, reported: Sequence[Install], limits: RateLimits, judge: Judge
) -> tuple[list[Remembered], list[str]]:
    """The device's remembered installs, once carried over, and each reported one's server."""
    rows, ids = remembered(tx, device_id), _ids(tx, reported)
    if respell_servers(tx, reported, ids, {row.server_id for row in rows}):
        ids = _ids(tx, reported)
    if heirs := list(_heirs(tx, rows, reported, ids)):
        tx.lock_servers({*ids, *(row.server_id for row in rows), *(h.former_id for h in heirs)})
        succession = _Succession(tx, device_id, set(ids), limits)
        covered = [(succession.was_approved(heir), heir) for heir in heirs]
        for approved, heir in sorted(covered, key=lambda pair: not pair[0]):
            succession.carry(heir, approved)
        for server in load_servers(tx, succession.revised).values():
            reassess_server(tx, server, judge)
        rows, ids = remembered(tx, device_id), _ids(tx, reported)
    return rows, _held_to_packages(tx, rows, reported, ids)


def _ids(tx: Transaction, reported: Sequence[Install]) -> list[str]:
    names = [(install.server, install.identity_scheme) for install in reported]
    return list(map(resolve(tx, names).__getitem__, names))


def _heirs(
    tx: Transaction, rows: list[Remembered], reported: Sequence[Install], ids: list[str]
) -> Iterator[_Heir]:
    settled = {(place_of(row), row.name, row.server_id) for row in rows}
    pairs = [
        (item, (place_of(item), item.name, its)) for item, its in zip(reported, ids, strict=True)
    ]
    strays = [item for item, key in pairs if item.identity_scheme >= SCHEME and key not in settled]
    if not strays:
        return
    kept = {key for _, key in pairs}
    free = [row for row in rows if (place_of(row), row.name, row.server_id) not in kept]
    free.sort(key=lambda row: row.present)
    by_name = {(place_of(row), row.name): row for row in free}
    by_launch = {(place_of(row), row.launch_digest): row for row in free}
    formers, taken = resolve(tx, [(former_identity(item), 1) for item in strays]), set()
    for item in filter(is_refinement, strays):
        row = by_name.get((place_of(item), item.name))
        row = row or by_launch.get((place_of(item), item.launch.digest))
        earlier = (
            load_tracked(tx, [row.id])[row.id].install if row and row.id not in taken else None
        )
        if row and earlier and earlier.identity_scheme < SCHEME and is_same_choice(earlier, item):
            taken.add(row.id)
            yield _Heir(item, row.server_id, row)
        elif item.former_server:
            yield _Heir(item, formers[item.former_server, 1], None)


def _held_to_packages(
    tx: Transaction, rows: list[Remembered], reported: Sequence[Install], ids: list[str]
) -> list[str]:
    """Only its files make an entry a package's. Losing or swapping them makes no new server."""
    unedited = {(place_of(r), r.name, r.launch_digest): r.server_id for r in rows if r.present}
    held = []
    for item, its in zip(reported, ids, strict=True):
        last = unedited.get((place_of(item), item.name, item.launch.digest), its)
        unproven = last != its and not (item.artifact and item.package)
        stays = unproven and load_servers(tx, [last])[last].identity.startswith("pkg:")
        held.append(last if stays else its)
    return held


class _Succession:
    def __init__(
        self, tx: Transaction, device_id: str, reported: set[str], limits: RateLimits
    ) -> None:
        self._tx, self._device_id, self._reported, self._limits = tx, device_id, reported, limits
        self._past = AtApproval(tx, device_id)
        self.revised: set[str] = set()

    def was_approved(self, heir: _Heir) -> bool:
        former = self._server(heir.former_id)
        return bool(heir.row and former and self._past.had(heir.install, heir.row.id, former))

    def carry(self, heir: _Heir, approved: bool) -> None:
        tx, install, (its_id,) = self._tx, heir.install, _ids(self._tx, [heir.install])
        former = self._server(heir.former_id)
        if former is None or former.id == its_id:
            return
        if heir.row is None:
            self._keep_blocks(former, install, its_id)
            return
        is_known = self._server(its_id) is not None
        may_succeed = (approved or not former.review.approval) and self._is_spare(former, install)
        if may_succeed and not is_known and moving.probe_fits(tx, former.id, install.server):
            self._rename(former, install)
        elif server := self._inherit(former, install, its_id, approved):
            moving.move_install(tx, self._device_id, heir.row, former, server)
            if may_succeed and not next(
                present_installs(tx, installs.c.server_id == former.id), None
            ):
                moving.merge(tx, former, server)
                hand_down(tx, former.identity, server.identity, server.id)

    def _is_spare(self, former: Server, install: Install) -> bool:
        """Whether no upgraded agent has a use for its identity, nor has renamed it."""
        if former.identity != former_identity(install) or former.id in self._reported:
            return False
        pages = present_installs(self._tx, installs.c.server_id == former.id)
        return all(item.install.identity_scheme < SCHEME for page in pages for _, item in page)

    def _rename(self, former: Server, install: Install) -> None:
        names = {"identity": install.server, "label": label_of(install)}
        self._tx.execute(servers.update().where(servers.c.id == former.id), names)
        hand_down(self._tx, former.identity, install.server, former.id)
        self._note(former, former.id, approved=former.review.approval is not None)

    def _keep_blocks(self, former: Server, install: Install, its_id: str) -> None:
        """A new entry gets no approval, but is blocked if an older agent's would have been."""
        ended = sa.select(sa.func.min(successions.c.at)).filter_by(
            former_id=former.id, server_id=former.id
        )
        until = self._tx.execute(ended).scalar() or self._tx.now
        blocks = tuple(block for block in former.review.blocks if block.at <= until)
        if blocks and install.pin == "local" and install.package:
            # Any program can be called that, so the bytes must be known.
            known = {build.sha256 for build in builds_of(self._tx, former.id)}
            blocks = blocks if install.artifact and install.artifact.sha256 in known else ()
        # A block of the whole reaches its parts for as long as it stands.
        is_whole = former.identity.startswith("pkg:") and "#" not in former.identity
        if blocks and not (is_whole or self._stays_whole(former, install)):
            only_blocks = replace(former, review=Review(blocks=blocks))
            self._inherit(only_blocks, install, its_id, approved=False)

    def _stays_whole(self, former: Server, install: Install) -> bool:
        return former.identity in kin_of(install.server) and not self._is_spare(former, install)

    def _inherit(
        self, former: Server, install: Install, its_id: str, approved: bool
    ) -> Server | None:
        """None if the device may add no more servers."""
        tx = self._tx
        server = meet_servers(tx, [its_id], [Match(install, its_id)], self._limits).get(its_id)
        if server is None:
            return None
        pair = sa.select(successions).filter_by(former_id=former.id, server_id=its_id)
        last = tx.execute(pair).first()
        approves = approved and not (last and last.approved)
        since = last.at if last else -1
        review = inherited(server.review, former.review, approved=approves, since=since, now=tx.now)
        if not last or approves or review != server.review:
            server = replace(server, review=review)
            save_review(tx, server)
            moving.share_probe(tx, former.id, server, with_exhibits=approves)
            self._note(former, its_id, approved=approved or bool(last and last.approved))
            self.revised.add(its_id)
        return server

    def _note(self, former: Server, its_id: str, *, approved: bool) -> None:
        tx, pair = self._tx, {"former_id": former.id, "server_id": its_id}
        tx.execute(successions.delete().filter_by(**pair))
        tx.execute(successions.insert(), pair | {"at": tx.now, "approved": approved})
        reason = f"Older agents know it as {former.label}."
        detail: dict[str, Any] = {"former": former.id, "with_approval": approved}
        log_decision(
            tx,
            COLLECTOR,
            "carry-over",
            reason,
            server_id=its_id,
            device_id=self._device_id,
            **detail,
        )

    def _server(self, its_id: str) -> Server | None:
        return load_servers(self._tx, [its_id]).get(its_id)
