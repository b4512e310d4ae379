"""A logged call shows that a client has opened a clone, though it may keep no note of that."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from roster_collector.fleet.inventory.installs import install_row, load_tracked, update_installs
from roster_collector.fleet.inventory.reassess import reassess_device
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import installs


def open_called_clones(tx: Transaction, device_id: str, calls: Sequence[dict[str, Any]]) -> None:
    called = {(call["server_id"], call["user"]) for call in calls}
    query = sa.select(*installs.c["id", "server_id", "user", "unopened", "digest"]).where(
        installs.c.device_id == device_id, installs.c.present, installs.c.enabled
    )
    rows = tx.execute(query).all() if called else ()
    # A call does not say which entry started its server. One that is in use explains it.
    called -= {(row.server_id, row.user) for row in rows if not row.unopened}
    if not (rows := [row for row in rows if (row.server_id, row.user) in called]):
        return
    ids = {row.server_id for row in rows}
    tx.lock_servers(ids)
    tracked, changes = load_tracked(tx, [row.id for row in rows]), {}
    for row in rows:
        opened = replace(tracked[row.id], install=replace(tracked[row.id].install, opened=True))
        changes[row.id] = install_row(tx, row.server_id, opened, row.digest)
    update_installs(tx, changes)
    reassess_device(tx, device_id, only=ids)
