"""What an answer from history leaves out, so that an empty one is not taken for "nobody ran it"."""

from collections.abc import Iterator, Mapping

import sqlalchemy as sa

from roster_cli.output import counted
from roster_collector.admin.history.dates import end_of, start_of
from roster_collector.admin.history.spans import Where, question, servers_named
from roster_collector.admin.operations.retention import DAY, kept_days
from roster_collector.admin.queries.people import find_person
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import devices, sightings
from roster_collector.values import iso, some

Asked = Mapping[str, str | None]
_VERSIONS = 10


def limits_of(tx: Transaction, asked: Asked, *, is_empty: bool) -> list[str]:
    """Sentences. `asked` is what `question` was given, and took."""
    found = [*_of_time(tx, asked, is_empty), *_of_code(tx, asked, is_empty)]
    if (person := asked["person"]) and "@" not in person and is_empty:
        found.append(f"The person was taken to be {some(find_person(tx, person))}.")
    return found


def _of_time(tx: Transaction, asked: Asked, is_empty: bool) -> Iterator[str]:
    since = start_of(asked["since"], tx.now) if asked["since"] else None
    until = end_of(asked["until"], tx.now) if asked["until"] else None
    began = tx.execute(sa.select(sa.func.min(devices.c.enrolled_at))).scalar() or tx.now
    if (since or until or tx.now) < began or (is_empty and since is None):
        yield f"History begins on {str(iso(began))[:10]}, and for each laptop when it enrolled."
    days = kept_days(tx)["history"]
    if days and max(since or 0, began) < (kept_from := tx.now - days * DAY):
        yield f"What ended before {str(iso(kept_from))[:10]} is not kept: see `retention`."


def _of_code(tx: Transaction, asked: Asked, is_empty: bool) -> Iterator[str]:
    ids, version = (
        servers_named(tx, text) if (text := (asked["server"] or "").strip()) else ([], None)
    )
    if ids and (asked["digest"] or version or asked["version"]):
        its = sightings.c.server_id.in_(ids)
        rest = question(tx, **{**asked, "server": None, "version": None, "digest": None})
        told = "digest" if asked["digest"] else "version"
        unread = (sightings.c.sha256 if asked["digest"] else sightings.c.version).is_(None)
        if count := _devices(tx, [its, unread, *rest]):
            yield (
                f"{counted(count, 'device')} had it with no known {told}, and may have run this "
                f"one. Leave the {told} out to list them."
            )
        latest = sa.select(sightings.c.version).where(its, sightings.c.version.is_not(None))
        latest = latest.group_by(sightings.c.version).order_by(sa.func.max(sightings.c.id).desc())
        if is_empty and (versions := tx.execute(latest).scalars().all()):
            yield f"Laptops have reported it as {some(versions, _VERSIONS)}."
    if is_empty and asked["digest"]:
        yield (
            "A digest is that of a server's own files, as its page shows it. An archive's "
            "checksum, or the digest of one file or of a dependency, matches nothing."
        )


def _devices(tx: Transaction, where: Where) -> int:
    query = sa.select(sa.func.count(sightings.c.device_id.distinct())).where(*where)
    return int(tx.execute(query).scalar_one())
