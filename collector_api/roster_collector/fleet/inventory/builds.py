"""How many devices have each fingerprint, and the outliers among them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import sqlalchemy as sa

from roster_collector.fleet.alerts.reconciler import Reconciler, Subject, held_by_install
from roster_collector.rules.code import is_published
from roster_collector.rules.model import Fingerprint, Server, Tracked
from roster_collector.rules.outliers import Build, outlier_evidence, outliers
from roster_collector.store.database import Transaction
from roster_collector.store.prepared import Prepared
from roster_collector.store.tables.core import builds, installs

# Of one version, how many builds that nobody has any more are kept. Every arrival reads them all.
MAX_BYGONE = 100

_INSERT = Prepared(builds.insert())
_DELETE = Prepared(builds.delete().where(builds.c.id == sa.bindparam("build")))
_UPDATE = Prepared(builds.update().where(builds.c.id == sa.bindparam("build")))
_OF_VERSIONS = Prepared(
    sa.select(builds).where(
        builds.c.server_id.in_(sa.bindparam("servers", expanding=True)),
        builds.c.version.in_(sa.bindparam("versions", expanding=True)),
    )
)


def builds_of(tx: Transaction, server_id: str) -> list[Build]:
    query = sa.select(builds).where(builds.c.server_id == server_id)
    rows = tx.execute(query.order_by(builds.c.first_seen, builds.c.ordinal))
    return [Build(**row._asdict()) for row in rows]


def move_builds(
    reconciler: Reconciler,
    servers: Mapping[str, Server],
    arrivals: Mapping[Subject, Tracked],
    departures: set[tuple[str, Fingerprint]],
    had: set[str],
) -> None:
    """Count one device's builds in and out, and raise outliers.

    `arrivals` are its installs with a new build, `departures` the builds that it no longer has
    at all, and `had` the ids of those that it had before.
    """
    tx = reconciler.tx
    arrived = {
        subject: _first_sight(tx, subject.server_id, tracked)
        for subject, tracked in arrivals.items()
    }
    touched = {(build.server_id, build.version) for build in arrived.values()}
    touched |= {(server_id, fingerprint.version) for server_id, fingerprint in departures}
    if not touched:
        return
    server_ids, versions = zip(*touched, strict=True)
    rows = tx.run(_OF_VERSIONS, servers=server_ids, versions=versions)
    before = {r.id: Build(**r._asdict()) for r in rows if (r.server_id, r.version) in touched}
    after = dict(before)
    for server_id, fingerprint in departures:
        build = after[fingerprint.build_id(server_id)]
        after[build.id] = replace(build, devices=build.devices - 1)
    known: dict[tuple[str, ...], int] = defaultdict(int)
    for build in before.values():
        known[build.release] = max(known[build.release], build.ordinal + 1)
    for seen in {build.id: build for build in arrived.values() if build.id not in had}.values():
        build = after.get(seen.id) or replace(seen, ordinal=known[seen.release])
        known[seen.release] += seen.id not in after
        after[build.id] = replace(
            build,
            devices=build.devices + 1,
            peak=max(build.peak, build.devices + 1),
            modified=build.modified and seen.modified,
        )
    tx.execute_many(_INSERT, [vars(b) for b in after.values() if b.id not in before])
    tx.execute_many(
        _UPDATE,
        [
            {"build": b.id, "devices": b.devices, "peak": b.peak, "modified": b.modified}
            for b in after.values()
            if before.get(b.id, b) is not b
        ],
    )
    if len(after) > MAX_BYGONE:
        tx.execute_many(_DELETE, [{"build": build.id} for build in _surplus(after.values())])

    was, now = _outliers(before.values(), servers), _outliers(after.values(), servers)
    for build_id, norm in now.items():
        build = after[build_id]
        if not (item := outlier_evidence(servers[build.server_id], build, norm)):
            continue
        came = [subject for subject, seen in arrived.items() if seen.id == build_id]
        subjects = came if build_id in was else _installs_with(tx, build)
        held = held_by_install(tx, [subject.install_id for subject in subjects])
        for subject in subjects:
            rows = held[subject.install_id]
            if subject in came or all(row.cause != item.cause for row in rows):
                reconciler.record(subject, rows, [item])


def _outliers(known: Iterable[Build], servers: Mapping[str, Server]) -> dict[str, Build]:
    by_server = defaultdict(list)
    for build in known:
        by_server[build.server_id].append(build)
    found = (outliers(its, servers[server_id]) for server_id, its in by_server.items())
    return {build_id: norm for one in found for build_id, norm in one.items()}


def _surplus(known: Iterable[Build]) -> Iterator[Build]:
    """The bygone builds that are the least likely ever to count as the usual one."""
    bygone = defaultdict(list)
    for build in sorted(known, key=lambda b: (b.modified, -b.peak, b.ordinal)):
        if not build.devices:
            bygone[build.release].append(build)
    for ranked in bygone.values():
        yield from ranked[MAX_BYGONE:]


def _first_sight(tx: Transaction, server_id: str, tracked: Tracked) -> Build:
    artifact = tracked.install.artifact
    assert artifact is not None  # noqa: S101 - an arrival is an install with code
    fingerprint = Fingerprint.of(artifact)
    return Build(
        **vars(fingerprint),
        id=fingerprint.build_id(server_id),
        server_id=server_id,
        kind=artifact.kind,
        published=is_published(tracked.install, artifact),
        modified=artifact.integrity == "modified",
        devices=0,
        peak=0,
        ordinal=0,
        first_seen=tx.now,
    )


def _installs_with(tx: Transaction, build: Build) -> list[Subject]:
    query = sa.select(installs.c.server_id, installs.c.device_id, installs.c.id).where(
        installs.c.server_id == build.server_id,
        installs.c.present == sa.true(),
        installs.c.build_id == build.id,
    )
    return [Subject(*row) for row in tx.execute(query)]
