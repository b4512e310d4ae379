"""`ownerless-grant`: what outlived its person or its server, until someone attests its end.

A leaver's laptop is often wiped already, so their items come from what was last known. Losing a
token's file, or the laptop, revokes nothing, so it closes no item.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.fleet.alerts.reconciler import Reconciler, Subject, unresolved_alerts
from roster_collector.fleet.inventory.devices import COUNTING
from roster_collector.fleet.inventory.grants import subject_id
from roster_collector.fleet.inventory.installs import load_tracked
from roster_collector.fleet.inventory.servers import load_servers
from roster_collector.rules.alert_kinds import State
from roster_collector.rules.model import Evidence
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.core import devices, evidence, installs, leavers
from roster_collector.store.tables.grants import grants, listed_devices, revocations
from roster_collector.values import NotFoundError, brief, checked_reason
from roster_inventory.codec import parse
from roster_inventory.records.grants import Grant

KIND = "ownerless-grant"
# What was removed this long before someone left may still work.
RECENT_SECONDS = 90 * 86_400
MAX_PER_DEVICE = 2000

Row = sa.Row[Any]
# The subject, the server's id, and what to revoke.
Item = tuple[str, str, str]

_INSERT = revocations.insert().returning(revocations.c.id)
_UNLISTED = (
    sa.select(devices.c.id, devices.c.person)
    .join(leavers, leavers.c.email == devices.c.person)
    .where(~sa.exists().where(listed_devices.c.device_id == devices.c.id))
)
_ORPHANS = (
    sa.select(grants, devices.c.person)
    .join(devices, devices.c.id == grants.c.device_id)
    .where(grants.c.orphaned == sa.true(), devices.c.status.in_(COUNTING))
)
_NEW_ORPHANS = _ORPHANS.where(~sa.exists().where(revocations.c.subject == grants.c.id))
# The person is back, or the laptop is someone else's.
_RETURNED = sa.select(listed_devices.c.device_id).where(
    ~sa.exists().where(
        leavers.c.email == listed_devices.c.person,
        devices.c.id == listed_devices.c.device_id,
        devices.c.person == listed_devices.c.person,
    )
)
# The person is back, or the grant is in use again.
_MOOT = sa.select(revocations).where(
    revocations.c.subject != "",
    sa.case(
        (
            revocations.c.reason == "leaver",
            ~sa.exists().where(leavers.c.email == revocations.c.person),
        ),
        else_=sa.exists().where(
            grants.c.id == revocations.c.subject, grants.c.gone_at.is_(None), ~grants.c.orphaned
        ),
    ),
)


def update_checklist(database: Database) -> None:
    # With how many rows are taken at once. A leaver's laptop has an item for each credential.
    steps = (
        (_MOOT, _withdraw, 50),
        (_RETURNED, _forget, 200),
        (_UNLISTED, _list_leavers, 1),
        (_NEW_ORPHANS, _list_orphans, 20),
    )
    for query, act, size in steps:
        # Looking needs no lock, and there is nearly always nothing to do.
        with database.read() as tx:
            keys = tx.execute(query).scalars().all()
        batches = (keys[start : start + size] for start in range(0, len(keys), size))
        database.in_turns(batches, partial(_if_still_due, query, act))


def _if_still_due(
    query: sa.Select[Any],
    act: Callable[[Transaction, Sequence[Row]], None],
    tx: Transaction,
    keys: Sequence[object],
) -> None:
    """`keys` are of the query's first column. Another replica may have been quicker."""
    if rows := tx.execute(query.where(query.selected_columns[0].in_(keys))).all():
        act(tx, rows)


def attest(tx: Transaction, actor: str, item_id: int, note: str) -> None:
    """Record that a person says that it is revoked. Nothing here can check that."""
    which = revocations.c.id == item_id
    item = tx.execute(sa.select(revocations).where(which)).first() if 0 < item_id < 2**63 else None
    if item is None:
        raise NotFoundError(f"the checklist has no item {item_id}; `grants checklist` lists them.")
    if item.attested_at:
        raise CommandError(f"item {item_id} is already attested, by {item.attested_by}.")
    values = {"attested_at": tx.now, "attested_by": actor, "note": checked_reason(note)}
    tx.execute(revocations.update().where(which), values)
    where = {"server_id": item.server_id or None, "device_id": item.device_id}
    log_decision(tx, actor, "attest-revoked", str(values["note"]), **where, item=item.summary)
    _close(tx, [item])


def _withdraw(tx: Transaction, items: Sequence[Row]) -> None:
    """An attestation stays on record, but says nothing of a token that is issued later."""
    which = revocations.c.id.in_([item.id for item in items])
    tx.execute(revocations.delete().where(which, revocations.c.attested_at.is_(None)))
    tx.execute(revocations.update().where(which), {"subject": ""})
    _close(tx, items)


def _forget(tx: Transaction, rows: Sequence[Row]) -> None:
    ids = [row.device_id for row in rows]
    tx.execute(listed_devices.delete().where(listed_devices.c.device_id.in_(ids)))


def _list_leavers(tx: Transaction, found: Sequence[Row]) -> None:
    for device in found:
        tx.execute(listed_devices.insert(), {"device_id": device.id, "person": device.person})
        held = tx.execute(sa.select(revocations).where(revocations.c.device_id == device.id)).all()
        # An earlier person's items are their own to revoke.
        held = [item for item in held if item.reason != "leaver" or item.person == device.person]
        known = {item.subject for item in held if item.reason == "leaver" or item.attested_at}
        items = {item[0]: item for item in _last_known(tx, device.id) if item[0] not in known}
        # These would close if their entry returned. As a leaver's, they must not.
        _withdraw(tx, [item for item in held if item.subject in items])
        wanted = list(items.values())[: max(0, MAX_PER_DEVICE - len(known))]
        _open(tx, wanted, "leaver", device.id, device.person, f"{device.person} has left")


def _list_orphans(tx: Transaction, found: Sequence[Row]) -> None:
    for row in found:
        _open(tx, [_of_grant(row)], "server-gone", row.device_id, row.person, "Its server is gone")


def _last_known(tx: Transaction, device_id: str) -> Iterator[Item]:
    last_seen = sa.select(devices.c.last_seen).where(devices.c.id == device_id).scalar_subquery()
    since = last_seen - RECENT_SECONDS
    recent = grants.c.gone_at.is_(None) | (grants.c.gone_at >= since)
    yield from map(
        _of_grant, tx.execute(sa.select(grants).where(grants.c.device_id == device_id, recent))
    )
    query = sa.select(installs.c.id, installs.c.server_id).where(
        installs.c.device_id == device_id, installs.c.present | (installs.c.changed_at >= since)
    )
    places = {row.id: row.server_id for row in tx.execute(query)}
    servers = load_servers(tx, set(places.values()))
    for install_id, tracked in load_tracked(tx, places).items():
        server = servers[places[install_id]]
        for name in tracked.install.launch.credentials:
            what = f"the credential {brief(name)} for {server.label}"
            yield subject_id(device_id, server.id, name), server.id, what


def _of_grant(row: Row) -> Item:
    grant = parse(Grant, row.record)
    what = (
        f"the OAuth grant that {brief(grant.client)} keeps for {brief(grant.server or grant.name)}"
    )
    return row.id, row.server_id, what


def _open(
    tx: Transaction, items: list[Item], reason: str, device_id: str, person: str | None, why: str
) -> None:
    reconciler, servers = Reconciler(tx), load_servers(tx, {item[1] for item in items})
    shared = {"reason": reason, "person": person, "device_id": device_id, "opened_at": tx.now}
    for subject, named, what in items:
        # A grant can name a server that no config ever did.
        server_id, summary = named if named in servers else "", f"{why}: revoke {what}."
        row = shared | {"subject": subject, "server_id": server_id, "summary": summary}
        cause = str(tx.execute(_INSERT, row).scalar_one())
        found = Evidence(kind=KIND, reason=reason, severity="medium", summary=summary, cause=cause)
        reconciler.add(Subject(server_id, device_id), found)
    reconciler.flush()


def _close(tx: Transaction, items: Sequence[Row]) -> None:
    reconciler, causes = Reconciler(tx), [str(item.id) for item in items]
    for alert in unresolved_alerts(tx, {item.server_id for item in items}):
        if alert.kind == KIND:
            reconciler.mark(alert, State.RESOLVED, evidence.c.cause.in_(causes))
    reconciler.flush()
