"""Look one server's package up in its registry. No transaction is open while one is waited for."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from roster_audit.code.results import VERSION
from roster_collector.fleet.alerts.reconciler import Reconciler
from roster_collector.fleet.inventory.builds import builds_of
from roster_collector.fleet.inventory.installs import load_tracked
from roster_collector.fleet.inventory.readings import REGISTRY, store_reading
from roster_collector.fleet.inventory.releases import (
    forget_releases,
    reading_of,
    releases_of,
    save_release,
    save_standings,
)
from roster_collector.fleet.inventory.servers import load_servers
from roster_collector.fleet.inventory.sources import pack
from roster_collector.fleet.inventory.verdicts import rejudge
from roster_collector.fleet.jobs.releases import Upcoming, raise_upgrades, settle_releases
from roster_collector.integrations.registries.analysis import analyse
from roster_collector.integrations.registries.client import Client, DownError, RegistryError
from roster_collector.integrations.registries.dependencies import confirm_dependencies
from roster_collector.integrations.registries.listing import Archive, Listing
from roster_collector.integrations.registries.reading import fetch, with_archive
from roster_collector.rules.model import Server
from roster_collector.rules.outliers import Build
from roster_collector.rules.releases import Published, Release, Standing, fits, gap, standing
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.core import devices, installs, sightings
from roster_collector.store.tables.owners import requests

# Of one server. A laptop can claim any number of versions, and a publisher can release them.
MAX_VERSIONS = 200
MAX_UPCOMING = 10
# How many of one version's wheels are fetched for a build whose platform is not known.
MAX_WHEELS = 12
_BYGONE = 3


@dataclass(frozen=True)
class Lookup:
    database: Database
    client: Client
    listing: Listing
    server: Server

    def run(self) -> None:
        with self.database.read() as tx:
            builds = [build for build in builds_of(tx, self.server.id) if build.published]
            known, pinned = releases_of(tx, self.server.id), _pinned(tx, self.server.id)
            coming = self._upcoming(tx, self.server, builds)
        present = sorted((b for b in builds if b.devices), key=lambda b: -b.devices)[:MAX_VERSIONS]
        bygone = [build for build in builds if not build.devices][-_BYGONE:]
        bases = {build: self._base(build, builds) for build in present}
        wanted = [b.version for b in (*present, *bygone)] + [*bases.values(), *pinned]
        wanted += [version for each in coming for version in (each.version, each.base)]
        if not (present or pinned):
            wanted.append(self.listing.resolve(None))
        found, standings = {}, dict[str, Standing]()
        for version in dict.fromkeys(filter(None, wanted)):
            its = [build for build in (*present, *bygone) if build.version == version]
            release = found[version] = self._release(version, known.get(version), its)
            standings |= {
                b.id: standing(b.fingerprint, release, self._is_whole(release, b)) for b in its
            }
        beyond = Standing("unchecked", f"The fleet has over {MAX_VERSIONS} builds of it.")
        standings = {build.id: beyond for build in builds if build.devices} | standings
        needed = {build.version for build in present} | {each.version for each in coming}
        gaps = [
            gap(f"{self.server.label} {v} is not checked: {r.registry} {r.problem}.", v)
            for v, r in found.items()
            if r.problem and v in needed | pinned
        ]
        with self.database.write() as tx:
            # People and laptops may have moved on meanwhile.
            server = load_servers(tx, [self.server.id])[self.server.id]
            forget_releases(tx, server.id, known.keys() - found.keys())
            save_standings(tx, server.id, standings)
            settle_releases(tx, server, self._upcoming(tx, server, builds_of(tx, server.id)), gaps)
            for build, base in bases.items():
                if base and build.version not in _approved(server):
                    raise_upgrades(tx, server, build.fingerprint, found[base], found[build.version])
        confirm_dependencies(self.database, self.client, server)

    def _place(self, version: str) -> int:
        """Its place in the registry's order, or -1."""
        return self.listing.places.get(self.listing.spelling(version), -1)

    def _approved_before(self, server: Server, version: str) -> str | None:
        ordered = sorted(_approved(server), key=self._place)
        older = [each for each in ordered if 0 <= self._place(each) < self._place(version)]
        return next(reversed(older or ordered), None)

    def _base(self, build: Build, builds: Sequence[Build]) -> str | None:
        """The version that a build is a change from."""
        if build.version in _approved(self.server):
            return None
        before = [b.version for b in builds[: builds.index(build)] if b.version != build.version]
        return self._approved_before(self.server, build.version) or next(reversed(before), None)

    def _upcoming(self, tx: Transaction, server: Server, builds: Sequence[Build]) -> list[Upcoming]:
        approved = _approved(server)
        if not approved or server.review.status(tx.now) == "blocked":
            return []
        laptops, newest = self._fetchers(tx), max(map(self._place, approved))
        newer = [v for v in self.listing.stable if self._place(v) > newest >= 0][-MAX_UPCOMING:]
        decided = {*approved, *(b.version for b in server.review.blocks if b.version)}
        had = {self.listing.spelling(v) for v in (*decided, *(build.version for build in builds))}
        versions = sorted({*newer, *list(laptops)[:MAX_UPCOMING]} - had, key=self._place)
        return [Upcoming(v, self._approved_before(server, v), laptops.get(v, {})) for v in versions]

    def _fetchers(self, tx: Transaction) -> dict[str, dict[str, str]]:
        """For each version, the unpinned laptops whose next start would fetch it."""
        query = (
            sa.select(installs.c.id, installs.c.device_id, devices.c.hostname)
            .join(devices, devices.c.id == installs.c.device_id)
            .where(installs.c.server_id == self.server.id, installs.c.present == sa.true())
            .where(installs.c.pin == "unpinned", installs.c.enabled == sa.true())
        )
        rows, found = tx.execute(query).all(), defaultdict[str, dict[str, str]](dict)
        resolved: dict[str | None, str | None] = {}
        for start in range(0, len(rows), 500):
            tracked = load_tracked(tx, [row.id for row in rows[start : start + 500]])
            for row in rows[start : start + 500]:
                package = tracked[row.id].install.package
                asked = package.requested if package else None
                if asked not in resolved:
                    resolved[asked] = self.listing.resolve(asked)
                if version := resolved[asked]:
                    found[version][row.device_id] = row.hostname
        return found

    def _candidates(self, build: Build) -> list[Archive]:
        """The archives that a build could be from. None means that it was built on the laptop."""
        listed = self.listing.versions.get(self.listing.spelling(build.version), [])
        anywhere = [archive for archive in listed if not archive.tags]
        if not build.platform_tag:
            return anywhere or listed
        fitting = [archive for archive in listed if fits(archive.tags, build.platform_tag)]
        # An installer takes a wheel where one fits, so claiming another platform excuses nothing.
        has_source = self.listing.spelling(build.version) in self.listing.with_source
        return fitting or anywhere or ([] if has_source else listed[:1])

    def _is_whole(self, release: Release, build: Build) -> bool:
        read, candidates = {each.integrity for each in release.archives}, self._candidates(build)
        if release.archives and (release.republished or not self._is_listed(release.version)):
            # What was fetched earlier still speaks for the publisher.
            return any(not a.tags or fits(a.tags, build.platform_tag) for a in release.archives)
        return bool(candidates) and all(archive.integrity in read for archive in candidates)

    def _is_listed(self, version: str) -> bool:
        return self._place(version) >= 0

    def _release(self, version: str, old: Release | None, builds: Sequence[Build]) -> Release:
        url = self.client.registry.url
        release = (
            replace(old, registry=url, problem=None)
            if old
            else Release(version=version, registry=url)
        )
        if self._is_listed(version):
            release = self._fetched(self._described(release), builds)
        else:
            gone = (
                "no longer has that version" if release.archives else "does not have that version"
            )
            release = replace(release, problem=gone)
        if release != old:
            with self.database.write() as tx:
                save_release(tx, self.server.id, release)
        return release

    def _described(self, release: Release) -> Release:
        listing, old = self.listing, release.dossier
        version = listing.spelling(release.version)
        dossier, earlier = listing.dossier(version), release.earlier
        dossier = replace(
            dossier,
            repository=dossier.repository or old.repository,
            licence=dossier.licence or old.licence,
        )
        before = [each for each in listing.stable if self._place(each) < self._place(version)]
        if before and not earlier:
            earlier = listing.dossier(before[-1])
        now = listing.versions[version]
        replaced = any(_is_replaced(each.integrity, each.tags, now) for each in release.archives)
        return replace(release, dossier=dossier, earlier=earlier, republished=replaced)

    def _fetched(self, release: Release, builds: Sequence[Build]) -> Release:
        if release.republished:
            return release
        listed = self.listing.versions[self.listing.spelling(release.version)]
        wanted = [(a, b) for b in builds for a in self._candidates(b)[:MAX_WHEELS]]
        first = [(archive, None) for archive in sorted(listed, key=lambda a: bool(a.tags))[:1]]
        try:
            for archive, build in wanted or first:
                matches = [a for a in release.archives if build and build.sha256 in a.digests]
                had = [a for a in release.archives if a.integrity == archive.integrity]
                if not (self._is_read(had[0]) if had else matches):
                    release = self._read(release, archive)
        except DownError:
            raise
        except RegistryError as error:
            return replace(release, problem=str(error))
        return release

    def _is_read(self, archive: Published) -> bool:
        with self.database.read() as tx:
            reading = reading_of(tx, archive)
        return reading is not None and reading.analyser == VERSION

    def _read(self, release: Release, archive: Archive) -> Release:
        files = fetch(self.client, archive)
        sources = None if release.archives else pack(files)
        release = with_archive(release, self.client.registry.ecosystem, archive, files)
        digests = next(a.digests for a in release.archives if a.integrity == archive.integrity)
        reading = analyse(digests[0], files)
        with self.database.write() as tx:
            save_release(tx, self.server.id, release, sources)
            for digest in digests:
                store_reading(tx, REGISTRY, replace(reading, sha256=digest))
                rejudge(Reconciler(tx), [self.server.id], digest)
        return release


def _is_replaced(integrity: str, tags: Sequence[str], listed: Sequence[Archive]) -> bool:
    """Hashes of two kinds, as after a move to another mirror, cannot be compared."""
    kind = integrity.partition(":")[0]
    alike = [a.integrity for a in listed if a.tags == set(tags) and a.integrity.startswith(kind)]
    return bool(alike) and integrity not in alike


def _approved(server: Server) -> set[str]:
    approval = server.review.approval
    if approval is None:
        return set()
    return {*approval.versions, *(each.version for each in approval.fingerprints)} - {""}


def _pinned(tx: Transaction, server_id: str) -> set[str]:
    """Versions that entries or people ask for, and that their laptops have not downloaded yet."""
    query = sa.select(sightings.c.version).where(
        sightings.c.server_id == server_id,
        sightings.c.ended_at.is_(None),
        sightings.c.sha256.is_(None),
        sightings.c.version.is_not(None),
    )
    asked = sa.select(requests.c.version).filter_by(server_id=server_id, state="open")
    both = sa.union(query, asked.where(requests.c.version != ""))
    return set(tx.execute(both.limit(MAX_UPCOMING)).scalars())
