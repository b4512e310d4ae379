"""Move an install, or what is left of a server, to another, with its history and evidence."""

import json

import sqlalchemy as sa

from roster_collector.fleet.alerts.reconciler import Reconciler, Subject, held_by_install
from roster_collector.fleet.inventory.builds import builds_of, move_builds
from roster_collector.fleet.inventory.installs import load_tracked, remembered
from roster_collector.fleet.inventory.servers import advisories_of, count_devices, refresh_statuses
from roster_collector.rules.alert_kinds import State
from roster_collector.rules.matching import Remembered
from roster_collector.rules.model import Server, Tracked
from roster_collector.store.database import Transaction
from roster_collector.store.secrets import FLEET_KEY
from roster_collector.store.tables.calls import calls
from roster_collector.store.tables.core import (
    alerts,
    builds,
    events,
    installs,
    secrets,
    servers,
    sightings,
)
from roster_collector.store.tables.facts import server_dependencies
from roster_collector.store.tables.grants import grants, revocations
from roster_collector.store.tables.owners import requests
from roster_collector.store.tables.registries import attached_tools, confirmations, releases
from roster_collector.store.tables.servers import (
    bridges,
    entry_names,
    exhibits,
    look_alikes,
    probes,
    surveys,
)
from roster_inventory.identity import remote_identity
from roster_inventory.redaction.names import in_identity


def move_install(
    tx: Transaction, device_id: str, row: Remembered, former: Server, heir: Server
) -> None:
    had = {(item.server_id, item.build_id) for item in remembered(tx, device_id) if item.present}
    tracked = _reassign(tx, device_id, row.id, former, heir)
    has = {(item.server_id, item.build_id) for item in remembered(tx, device_id) if item.present}
    count_devices(tx, {its for its, _ in had}, {its for its, _ in has})
    if row.present and tracked.fingerprint:
        gone = set() if (former.id, row.build_id) in has else {(former.id, tracked.fingerprint)}
        arrivals = {Subject(heir.id, device_id, row.id): tracked}
        known = {build_id for _, build_id in had if build_id}
        # Never flushed: no bytes have changed, so the move itself makes no outlier.
        move_builds(Reconciler(tx), {former.id: former, heir.id: heir}, arrivals, gone, known)
    _share_dependencies(tx, former, heir)
    if all(its != former.id for its, _ in has):
        logged = calls.update().filter_by(server_id=former.id, device_id=device_id)
        tx.execute(logged.values(server_id=heir.id))
    refresh_statuses(tx, [former.id, heir.id])


def _reassign(
    tx: Transaction, device_id: str, install_id: int, former: Server, heir: Server
) -> Tracked:
    tracked = load_tracked(tx, [install_id])[install_id]
    build_id = tracked.fingerprint and tracked.fingerprint.build_id(heir.id)
    tx.execute(
        installs.update().filter_by(id=install_id).values(server_id=heir.id, build_id=build_id)
    )
    tx.execute(sightings.update().filter_by(install_id=install_id).values(server_id=heir.id))
    # People were told of all this already.
    reconciler = Reconciler(tx, hushed=True)
    for item in held_by_install(tx, [install_id])[install_id]:
        if item.sticky or item.state != State.OPEN or heir.review == former.review:
            reconciler.move(item, former.id, heir.id)
        else:  # The report works out afresh what holds under other decisions.
            reconciler.drop(former.id, item)
    reconciler.flush()
    return tracked


def _share_dependencies(tx: Transaction, former: Server, heir: Server) -> None:
    """A report lists an install's dependencies for advisories only when they change."""
    rows = tx.execute(sa.select(server_dependencies).filter_by(server_id=former.id)).all()
    tx.insert_missing(server_dependencies, [row._asdict() | {"server_id": heir.id} for row in rows])
    advisories = json.dumps(advisories_of(tx, heir.id))
    tx.execute(servers.update().filter_by(id=heir.id).values(advisories=advisories))


def merge(tx: Transaction, former: Server, heir: Server) -> None:
    """For a server that no laptop has any more. Its decisions stay under its id."""
    for row in tx.execute(
        sa.select(installs.c.id, installs.c.device_id).filter_by(server_id=former.id)
    ).all():
        _reassign(tx, row.device_id, row.id, former, heir)
    ids = {build.id for build in builds_of(tx, heir.id)}
    for build in builds_of(tx, former.id):
        if (its_id := build.fingerprint.build_id(heir.id)) not in ids:
            tx.execute(builds.update().filter_by(id=build.id).values(id=its_id, server_id=heir.id))
    names = tx.execute(sa.select(entry_names.c.name).filter_by(server_id=former.id)).scalars()
    tx.insert_missing(entry_names, [{"server_id": heir.id, "name": name} for name in names.all()])
    open_kinds = sa.select(alerts.c.kind).filter_by(server_id=heir.id, resolved_at=None)
    clashing = sa.and_(
        alerts.c.resolved_at.is_(None), alerts.c.kind.in_(tx.execute(open_kinds).scalars().all())
    )
    tx.execute(
        alerts.update().filter_by(server_id=former.id).where(~clashing).values(server_id=heir.id)
    )
    for table in (calls, events, grants, revocations, requests):
        tx.execute(table.update().filter_by(server_id=former.id).values(server_id=heir.id))
    for table in (probes, attached_tools):
        if not tx.execute(sa.select(table.c.server_id).filter_by(server_id=heir.id)).first():
            tx.execute(table.update().filter_by(server_id=former.id).values(server_id=heir.id))
    # An alert that a probe raised, and that could not join the heir's, keeps its server.
    if not tx.execute(sa.select(alerts.c.id).filter_by(server_id=former.id)).first():
        for table in (builds, bridges, entry_names, exhibits, look_alikes, probes, surveys):
            tx.execute(table.delete().filter_by(server_id=former.id))
        for table in (server_dependencies, attached_tools, confirmations, releases):
            tx.execute(table.delete().filter_by(server_id=former.id))
        tx.execute(servers.delete().filter_by(id=former.id))


def probe_fits(tx: Transaction, server_id: str, identity: str) -> bool:
    """Whether the server has no probe, or one of the URL that has this identity."""
    url = tx.execute(sa.select(probes.c.url).filter_by(server_id=server_id)).scalar()
    key = url and tx.execute(sa.select(secrets.c.value).filter_by(name=FLEET_KEY)).scalar()
    return (
        not (url and key) or in_identity(remote_identity(url, (), bytes.fromhex(key))) == identity
    )


def share_probe(tx: Transaction, former_id: str, heir: Server, *, with_exhibits: bool) -> None:
    """A probe goes on for the heir whose URL it has, and exhibits and tools go with an approval."""
    wanted = {probes: probe_fits(tx, former_id, heir.identity), exhibits: with_exhibits}
    wanted[attached_tools] = with_exhibits
    for table in filter(wanted.get, wanted):
        rows = tx.execute(sa.select(table).filter_by(server_id=former_id)).all()
        tx.insert_missing(table, [row._asdict() | {"server_id": heir.id} for row in rows])
