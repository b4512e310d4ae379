"""Work out conditions afresh, after a decision or the clock changed what installs are judged by."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from roster_collector.fleet.alerts.reconciler import Reconciler, Row, Subject, held_by_install
from roster_collector.fleet.inventory.installs import present_installs, update_installs
from roster_collector.fleet.inventory.judging import UNLIMITED
from roster_collector.fleet.inventory.risk_queue import with_carried
from roster_collector.fleet.inventory.servers import load_servers, refresh_statuses
from roster_collector.rules.conditions import conditions
from roster_collector.rules.context import Context, Judge
from roster_collector.rules.coverage import is_unapproved
from roster_collector.rules.model import Server, Tracked
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import installs


def reassess_server(tx: Transaction, server: Server, judge: Judge = UNLIMITED) -> None:
    _reassess(tx, installs.c.server_id == server.id, judge)


def reassess_device(
    tx: Transaction, device_id: str, judge: Judge = UNLIMITED, only: Collection[str] | None = None
) -> None:
    """`only` names the servers to keep to."""
    # Given a server's id, SQLite would walk that server's installs on every laptop.
    kept = sa.true() if only is None else (installs.c.server_id + "").in_(only)
    _reassess(tx, (installs.c.device_id == device_id) & kept, judge)


def reassess_unapproved(tx: Transaction, server: Server, judge: Judge = UNLIMITED) -> None:
    """Enough after an approval has only grown, and no dearer for the installs that it covered."""
    _reassess(tx, (installs.c.unapproved == sa.true()) & (installs.c.server_id == server.id), judge)


def settle_install(
    reconciler: Reconciler,
    subject: Subject,
    held: Sequence[Row],
    tracked: Tracked,
    context: Context,
) -> None:
    reconciler.settle(subject, held, with_carried(conditions(tracked, context), held))


def _reassess(tx: Transaction, which: sa.ColumnElement[bool], judge: Judge) -> None:
    reconciler = Reconciler(tx)
    for page in present_installs(tx, which):
        servers = load_servers(tx, {row.server_id for row, _ in page})
        held = held_by_install(tx, [row.id for row, _ in page])
        moved = {}
        for row, tracked in page:
            context = Context(
                server=servers[row.server_id],
                person=row.person,
                person_left=row.person_left,
                now=tx.now,
                judge=judge,
            )
            subject = Subject(row.server_id, row.device_id, row.id)
            settle_install(reconciler, subject, held[row.id], tracked, context)
            if is_unapproved(tracked, context) != row.unapproved:
                moved[row.id] = {"unapproved": not row.unapproved}
        update_installs(tx, moved)
        refresh_statuses(tx, {row.server_id for row, _ in page if row.id in moved})
        reconciler.flush()
