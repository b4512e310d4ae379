"""Which entries a laptop had when a server was approved, by its own signed report of that day."""

import gzip

import sqlalchemy as sa

from roster_collector.rules.model import Server
from roster_collector.rules.succession import is_same_choice
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import events, evidence, installs, reports
from roster_inventory.codec import parse
from roster_inventory.records.install import Install
from roster_inventory.records.report import Report
from roster_signing.dsse import Envelope


class AtApproval:
    def __init__(self, tx: Transaction, device_id: str) -> None:
        self._tx, self._device_id = tx, device_id
        self._reported: dict[int, tuple[Install, ...] | None] = {}

    def had(self, install: Install, install_id: int, server: Server) -> bool:
        if not (approval := server.review.approval):
            return False
        tx, at = self._tx, approval.at
        if at not in self._reported:
            self._reported[at] = self._last_report(at)
        if (earlier := self._reported[at]) is not None:
            late = self._just_after(at, server.id)
            seen = (item for item in earlier if item.launch.digest[:16] not in late)
            return any(is_same_choice(item, install) for item in seen)
        # The report of that day is pruned, or there was none.
        first_seen = sa.select(installs.c.first_seen).filter_by(id=install_id)
        edits = sa.select(evidence.c.id).filter_by(install_id=install_id, kind="config-drift")
        edited = tx.execute(edits.where(evidence.c.seen_at >= at)).first()
        return tx.execute(first_seen).scalar_one() < at and not edited

    def _last_report(self, at: int) -> tuple[Install, ...] | None:
        query = sa.select(reports.c.envelope).filter_by(device_id=self._device_id)
        query = query.where(reports.c.received_at <= at).order_by(reports.c.sequence.desc())
        if (stored := self._tx.execute(query.limit(1)).scalar()) is None:
            return None
        inventory = parse(Report, Envelope.from_json(gzip.decompress(stored)).payload).inventory
        return inventory.installs if inventory else ()

    def _just_after(self, at: int, server_id: str) -> set[str]:
        """The entries that arrived in the approval's own second, but after it."""
        query = sa.select(events).filter_by(server_id=server_id, type="decision", at=at)
        rows = self._tx.execute(query)
        ids = [row.id for row in rows if row.data["action"] in ("approve", "baseline")]
        if not ids:
            return set()
        later = sa.select(events.c.data).where(events.c.id > max(ids))
        later = later.filter_by(type="inventory.changed", device_id=self._device_id, at=at)
        changes = (item for data in self._tx.execute(later).scalars() for item in data["changes"])
        return {item["entry_digest"] for item in changes if item["change"] != "removed"}
