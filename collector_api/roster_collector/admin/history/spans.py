"""Ask the history. A span is a time in which one install had one version, digest and secrets."""

import re
from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.admin.history.dates import end_of, start_of
from roster_collector.admin.queries.people import find_person
from roster_collector.admin.queries.selection import Row, Selection
from roster_collector.admin.queries.servers import ServerFilter, select_servers
from roster_collector.admin.review.subjects import find_device, find_server
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.core import devices, installs, servers, sightings
from roster_collector.store.tables.schemes import digest_links
from roster_collector.store.tables.servers import bridges
from roster_collector.values import Document, NotFoundError, brief, iso
from roster_inventory.identity import package_name

_PAGE = 1000
_SUGGESTED = 3
# What people put between a package and its version.
_WITH_VERSION = re.compile(r"(.+?)(?:@|==| )(v?\d[^\s@]*)")
# Not a range, a list, a wildcard or a tag.
_EXACT = re.compile(r"(?=.*\d)\w[\w.+!:-]*(?<!\.[xX])(?<!\.)")
_MAX_TEXT = 500
_PLAIN = ("version", "sha256", "hostname", "user", "client", "name", "pin", "enabled", "edit")

Where = list[sa.ColumnElement[bool]]

# A laptop is often given its person after its first reports.
_PERSON = sa.func.coalesce(sightings.c.person, devices.c.person)
_SPANS = (
    sa.select(sightings, _PERSON.label("who"), devices.c.hostname)
    .add_columns(servers.c.label, servers.c.identity, servers.c.owner, servers.c.status)
    .join(devices, devices.c.id == sightings.c.device_id)
    .join(servers, servers.c.id == sightings.c.server_id)
)


def question(
    tx: Transaction,
    *,
    server: str | None = None,
    version: str | None = None,
    digest: str | None = None,
    person: str | None = None,
    device: str | None = None,
    since: str | None = None,
    until: str | None = None,
) -> Where:
    """The conditions for `span_documents`, from what a person typed. Blanks ask nothing."""
    for text in filter(None, (server, version, digest, person, device)):
        if len(text) > _MAX_TEXT or not text.strip().isprintable():
            raise CommandError(f"ask with plain text of at most {_MAX_TEXT} characters.")
    where = _during(tx, since, until)
    if server := (server or "").strip():
        ids, typed_version = servers_named(tx, server)
        where += [sightings.c.server_id.in_(ids), *_at_version(tx, typed_version)]
    where += _at_version(tx, version)
    if digest:
        digest = digest.strip().lower().removeprefix("sha256:")
        if not re.fullmatch(r"[0-9a-f]{8,64}", digest):
            raise CommandError("that is not a digest; give its first 8 hex digits or more.")
        # A laptop may print one scheme's digest, where history keeps the other's.
        former, latter = digest_links.c["former", "latter"]
        twins = sa.union(
            sa.select(former).where(latter.startswith(digest)),
            sa.select(latter).where(former.startswith(digest)),
        )
        where.append(sightings.c.sha256.startswith(digest) | sightings.c.sha256.in_(twins))
    if person:
        emails = find_person(tx, person)
        # The same as asking of _PERSON, which would look up a device for every span.
        theirs = sightings.c.device_id.in_(
            sa.select(devices.c.id).where(devices.c.person.in_(emails))
        )
        where.append(sightings.c.person.in_(emails) | (sightings.c.person.is_(None) & theirs))
    if device:
        its = installs.c.device_id == find_device(tx, device.strip()).id
        where.append(sightings.c.install_id.in_(sa.select(installs.c.id).where(its)))
    return where


def moment(tx: Transaction, as_of: str | None) -> int:
    """The time that a typed date stands for: the end of that day, and no later than now."""
    return min(end_of(as_of, tx.now), tx.now) if as_of else tx.now


def present_at(at: int) -> Where:
    """The spans that made up the inventory at that time."""
    lasting = sa.or_(sightings.c.ended_at.is_(None), sightings.c.ended_at > at)
    return [sightings.c.started_at <= at, lasting]


def select_spans(tx: Transaction, where: Where) -> Selection:
    """Newest first."""
    bare = sa.select(sightings).where(*where)
    return Selection(tx, _SPANS.where(*where).order_by(sightings.c.id.desc()), bare)


def newest_spans(tx: Transaction, where: Where, limit: int, offset: int) -> Sequence[Row]:
    """Only ids are sorted, since one server may have a span on every laptop."""
    ids = sa.select(sightings.c.id).where(*where).order_by(sightings.c.id.desc())
    page = tx.execute(ids.limit(limit).offset(offset)).scalars().all()
    return select_spans(tx, [sightings.c.id.in_(page)]).rows()


def span_documents(tx: Transaction, where: Where, *, after: int = 0, limit: int) -> list[Document]:
    """One page, oldest first. The next begins `after` the last one's id."""
    return [_document(row) for row in select_spans(tx, where).after(after, limit)]


def all_spans(database: Database, where: Where) -> Iterator[list[Document]]:
    """Every page. No connection is held between pages, however slowly they are taken."""
    after = 0
    while True:
        with database.read() as tx:
            page = span_documents(tx, where, after=after, limit=_PAGE)
        if not page:
            return
        yield page
        after = page[-1]["id"]


def _document(row: Row) -> Document:
    return {
        "id": row.id,
        "server": row.server_id,
        "label": row.label,
        "identity": row.identity,
        "device": row.device_id,
        "person": row.who,
        **{name: getattr(row, name) for name in _PLAIN},
        "started_at": iso(row.started_at),
        "ended_at": iso(row.ended_at),
        "seen_running": row.seen_running,
        "credentials": row.credentials,
        "current_owner": row.owner,
        "current_status": row.status,
    }


def _during(tx: Transaction, since: str | None, until: str | None) -> Where:
    first = start_of(since, tx.now) if since else None
    last = end_of(until, tx.now) if until else None
    if first and last and first > last:
        raise CommandError("the period ends before it begins; swap the two dates.")
    where: Where = [sightings.c.started_at <= last] if last else []
    if first:
        where.append(sa.or_(sightings.c.ended_at.is_(None), sightings.c.ended_at >= first))
    return where


def _at_version(tx: Transaction, version: str | None) -> Where:
    bare = (version or "").strip().lstrip("=vV")
    # To Python, 1.0 and 1.0.0 are one version.
    same = (bare, f"{bare}.0", bare.removesuffix(".0") if bare.count(".") == 2 else bare)
    if not bare:
        return []
    is_it = sightings.c.version.in_((*same, f"v{bare}", version))
    if not (_EXACT.fullmatch(bare) or tx.execute(sa.select(sa.exists().where(is_it))).scalar()):
        raise CommandError(
            f"{str(version)[:80]!r} is not one exact version; give one like 1.0.16, "
            "or leave it out to see them all."
        )
    return [is_it]


def servers_named(tx: Transaction, text: str) -> tuple[list[str], str | None]:
    """A package may be several servers: from two registries, or as the bridge to many URLs."""
    readings: list[tuple[str, str | None]] = [(text, None)]
    if split := _WITH_VERSION.fullmatch(text):
        readings.append((split[1], split[2]))
    for name, version in readings:
        columns = (servers.c.id, servers.c.identity, servers.c.label, servers.c.package)
        named = sa.or_(*(sa.func.lower(column) == sa.func.lower(name) for column in columns))
        named |= sa.and_(
            servers.c.ecosystem == "pypi", servers.c.package == package_name("pypi", name)
        )
        bridged = sa.func.lower(bridges.c.package).in_((name.lower(), package_name("pypi", name)))
        named |= servers.c.id.in_(sa.select(bridges.c.server_id).where(bridged))
        if ids := list(tx.execute(sa.select(servers.c.id).where(named)).scalars()):
            return ids, version
    try:
        return [find_server(tx, text).id], None
    except NotFoundError:
        name = readings[-1][0]
        # People also type an entry's name, or a URL's host.
        close = select_servers(tx, ServerFilter(search=name.rstrip("/"))).rows(_SUGGESTED)
        advice = "check its spelling against `servers`."
        if close:
            advice = f"did you mean {' or '.join(brief(row.label) for row in close)}?"
        raise NotFoundError(f"no server is named {name[:80]!r}; {advice}") from None
