"""Bring the fleet's alerts into line with what registries publish."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import sqlalchemy as sa

from roster_collector.fleet.alerts.reconciler import Reconciler, Row, Subject, held_by_install
from roster_collector.fleet.inventory.installs import load_tracked
from roster_collector.fleet.inventory.releases import release_notes, releases_of
from roster_collector.fleet.inventory.servers import load_servers
from roster_collector.rules import releases as rules
from roster_collector.rules.alert_kinds import State
from roster_collector.rules.code import rug_pull
from roster_collector.rules.model import Evidence, Fingerprint, Server
from roster_collector.store import settings
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.core import alerts, builds, evidence, installs
from roster_collector.store.tables.registries import confirmations, registries, registry_rounds

# Of the laptops that will fetch one release, how many get a row of evidence.
MAX_NAMED = 1000
_PAGE = 500

# Its packages have a gap each, so the registry gets none.
REFUSING = "refuses every package (is its token right?)"
_OURS = (
    sa.select(evidence, alerts.c.server_id)
    .join(alerts, alerts.c.id == evidence.c.alert_id)
    .where(
        alerts.c.resolved_at.is_(None),
        evidence.c.state != State.RESOLVED,
        (alerts.c.kind == "release")
        | ((alerts.c.kind == "coverage-gap") & (evidence.c.reason == "registry")),
    )
)
_UNFLAGGED = (
    sa.select(installs.c.id, installs.c.device_id, confirmations.c.state)
    .add_columns(*builds.c["server_id", "version", "platform_tag", "sha256"])
    .select_from(confirmations)
    .join(builds, builds.c.id == confirmations.c.build_id)
    .join(installs, installs.c.server_id == builds.c.server_id)
    .where(
        confirmations.c.state.in_(("differs", "unsure")),
        installs.c.present == sa.true(),
        installs.c.build_id == builds.c.id,
        ~sa.exists().where(
            evidence.c.install_id == installs.c.id,
            evidence.c.cause == "published " + builds.c.sha256,
        ),
    )
)


class Upcoming(NamedTuple):
    version: str
    # The approved version that it is compared with.
    base: str | None
    # The hostname of each device that will fetch it next.
    laptops: Mapping[str, str]


def settle_releases(
    tx: Transaction, server: Server, upcoming: Iterable[Upcoming] | None, gaps: Iterable[Evidence]
) -> None:
    """With `upcoming` None, the server's `release` alert is left as it is."""
    if upcoming is None:
        _settle(tx, server.id, {"": list(gaps)}, alerts.c.kind != "release")
        return
    known, wanted = releases_of(tx, server.id), defaultdict[str, list[Evidence]](list)
    wanted[""] += gaps
    wanted[""] += [rules.republished(server, each) for each in known.values() if each.republished]
    for version, base, laptops in upcoming:
        if version in known:
            notes = release_notes(tx, known.get(base or ""), known[version])
            item = rules.upcoming(server, base, version, notes, sorted(laptops.values()))
            for device_id in sorted(laptops)[:MAX_NAMED] or [""]:
                wanted[device_id].append(item)
    _settle(tx, server.id, wanted)


def settle_outages(tx: Transaction) -> None:
    """A registry that is down is one gap, however many servers it holds."""
    rows = tx.execute(sa.select(registries).where(registries.c.error != REFUSING))
    told = "so its packages are not being checked"
    gaps = [rules.gap(f"The registry {r.url} {r.error}, {told}.", f"registry {r.id}") for r in rows]
    _settle(tx, "", {"": gaps})


def end_watch(tx: Transaction) -> None:
    """What was found stays on record, but nothing will keep these alerts current."""
    settings.clear(tx, registry_rounds)
    for server_id in {row.server_id for row in tx.execute(_OURS)}:
        _settle(tx, server_id, {})


def _settle(
    tx: Transaction,
    server_id: str,
    wanted: Mapping[str, Sequence[Evidence]],
    *where: sa.ColumnElement[bool],
) -> None:
    held: dict[str, list[Row]] = defaultdict(list)
    for row in tx.execute(_OURS.where(alerts.c.server_id == server_id, *where)).all():
        held[row.device_id].append(row)
    reconciler = Reconciler(tx)
    for device_id in sorted({*held, *wanted}):
        reconciler.settle(Subject(server_id, device_id), held[device_id], wanted.get(device_id, ()))
    reconciler.flush()


def flag_differing(database: Database) -> None:
    """Raise each install of bytes that are not the publisher's, once."""
    with database.read() as tx:
        rows = tx.execute(_UNFLAGGED).all()
        servers = load_servers(tx, {row.server_id for row in rows})
        rows = [row for row in rows if not _is_named(servers[row.server_id], row.sha256)]
        unsure = load_tracked(tx, [row.id for row in rows if row.state == "unsure"])
    # The laptop compared its files with the tarball that it installed, and found only additions.
    excused = {i for i, t in unsure.items() if t.artifact and t.artifact.integrity == "verified"}
    rows = [row for row in rows if row.id not in excused]
    for start in range(0, len(rows), _PAGE):
        page = rows[start : start + _PAGE]
        with database.write() as tx:
            reconciler, held = Reconciler(tx), held_by_install(tx, [row.id for row in page])
            known = {each: releases_of(tx, each) for each in {row.server_id for row in page}}
            for row in page:
                if release := known[row.server_id].get(row.version):
                    build = Fingerprint(row.version, row.platform_tag, row.sha256)
                    item = rules.not_as_published(servers[row.server_id], build, release)
                    subject = Subject(row.server_id, row.device_id, row.id)
                    reconciler.record(subject, held[row.id], [item])
            reconciler.flush()


def _is_named(server: Server, sha256: str) -> bool:
    return server.review.approval is not None and sha256 in server.review.approval.named


def raise_upgrades(
    tx: Transaction, server: Server, build: Fingerprint, old: rules.Release, new: rules.Release
) -> None:
    """An upgrade from a new publisher is not routine, whatever its code does."""
    if not (notes := list(rules.concerns(old.dossier, new.dossier))):
        return
    summary = f"{server.label} went from {old.version} to {build}. {rules.told(notes)}"
    item = replace(
        rug_pull("silent-upgrade", "medium", summary, f"dossier {build.sha256}", []),
        digest=build.sha256,
        version=build.version,
        detail=rules.detail(old.version, build.version, notes),
    )
    query = (
        sa.select(*evidence.c["install_id", "device_id", "cause"])
        .join(installs, installs.c.id == evidence.c.install_id)
        .where(installs.c.server_id == server.id, installs.c.build_id == build.build_id(server.id))
        .where(evidence.c.reason == "silent-upgrade", evidence.c.digest == build.sha256)
    )
    rows = tx.execute(query).all()
    told = {row.install_id for row in rows if row.cause == item.cause}
    reconciler = Reconciler(tx)
    for device_id, install_id in {
        (r.device_id, r.install_id) for r in rows if r.install_id not in told
    }:
        reconciler.add(Subject(server.id, device_id, install_id), item)
    reconciler.flush()
