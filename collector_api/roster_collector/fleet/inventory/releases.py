"""Load and save what registries publish."""

from collections.abc import Collection, Mapping

import sqlalchemy as sa

from roster_collector.fleet.inventory.readings import Held, held, packages_of
from roster_collector.rules.releases import Facts, Note, Published, Release, Standing, compare
from roster_collector.store.database import Transaction
from roster_collector.store.tables.registries import confirmations, published_digests, releases
from roster_inventory.codec import encode, parse


def releases_of(tx: Transaction, server_id: str) -> dict[str, Release]:
    query = sa.select(releases.c.version, releases.c.document)
    rows = tx.execute(query.where(releases.c.server_id == server_id))
    return {row.version: parse(Release, row.document) for row in rows}


def reading_of(tx: Transaction, archive: Published) -> Held | None:
    """The watch's own latest, whatever laptops say of the same bytes."""
    found = [each for each in held(tx, archive.digests[0]) if each.by_registry]
    return max(found, key=lambda each: (each.analyser, each.first_seen), default=None)


def with_facts(tx: Transaction, release: Release) -> tuple[Release, Facts]:
    reading = reading_of(tx, release.archives[0]) if release.archives else None
    return release, packages_of(tx, reading.id) if reading else ()


def release_notes(tx: Transaction, old: Release | None, new: Release) -> list[Note]:
    return compare(with_facts(tx, old) if old else None, with_facts(tx, new))


def sources_of(tx: Transaction, server_id: str, version: str) -> bytes | None:
    return tx.execute(sa.select(releases.c.sources).where(*_one(server_id, version))).scalar()


def save_release(
    tx: Transaction, server_id: str, release: Release, sources: bytes | None = None
) -> None:
    """Without `sources`, those that were kept before stay."""
    values: dict[str, object] = {"document": encode(release).decode()}
    if sources:
        values["sources"] = sources
    if not tx.execute(releases.update().where(*_one(server_id, release.version)), values).rowcount:
        tx.execute(releases.insert(), values | {"server_id": server_id, "version": release.version})


def forget_releases(tx: Transaction, server_id: str, versions: Collection[str]) -> None:
    tx.execute_many(
        releases.delete().where(
            releases.c.server_id == server_id, releases.c.version == sa.bindparam("gone")
        ),
        [{"gone": version} for version in versions],
    )


def standings_of(tx: Transaction, server_id: str) -> dict[str, Standing]:
    rows = tx.execute(sa.select(confirmations).where(confirmations.c.server_id == server_id))
    return {row.build_id: Standing(row.state, row.note) for row in rows}


def save_standings(tx: Transaction, server_id: str, found: Mapping[str, Standing]) -> None:
    """By build id. Not being able to check now takes back nothing that was found before."""
    known = standings_of(tx, server_id)
    for build_id, new in found.items():
        old = known.get(build_id)
        if old == new or (old and old.state != "unchecked" and new.state == "unchecked"):
            continue
        tx.execute(confirmations.delete().where(confirmations.c.build_id == build_id))
        row = {"build_id": build_id, "server_id": server_id}
        tx.execute(confirmations.insert(), row | new._asdict())


def is_published(tx: Transaction, package: str, digest: str) -> bool:
    query = sa.select(published_digests).filter_by(package=package, digest=digest)
    return tx.execute(query).first() is not None


def _one(server_id: str, version: str | None) -> tuple[sa.ColumnElement[bool], ...]:
    return releases.c.server_id == server_id, releases.c.version == version
