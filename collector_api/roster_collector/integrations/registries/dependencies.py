"""Compare a changed dependency with its publisher's bytes, where a verdict or the rule needs it."""

from collections.abc import Iterator

from roster_audit.code.results import digest_of
from roster_collector.admin.review.routine import new_dependencies, waiting_changes
from roster_collector.fleet.alerts.reconciler import Reconciler
from roster_collector.fleet.inventory.readings import known_of
from roster_collector.fleet.inventory.releases import is_published, standings_of
from roster_collector.fleet.inventory.verdicts import rejudge
from roster_collector.integrations.registries.client import Client, DownError, RegistryError
from roster_collector.integrations.registries.ecosystems import LISTINGS
from roster_collector.integrations.registries.reading import dependency_digests, fetch
from roster_collector.rules.advisories import package_key
from roster_collector.rules.model import Server
from roster_collector.rules.releases import fits
from roster_collector.store import settings
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.registries import published_digests, routine_rule
from roster_inventory.records.code import Dependency

# For one server in one round. The rest wait for the next.
MAX_FETCHED = 200


def confirm_dependencies(database: Database, client: Client, server: Server) -> None:
    with database.read() as tx:
        wanted = [
            each
            for each in dict.fromkeys(_wanted(tx, server))
            if each.published
            and each.ecosystem == client.registry.ecosystem
            and not is_published(tx, each.name, _fetched(each))
        ]
    rows = []
    for dependency in wanted[:MAX_FETCHED]:
        try:
            digests = [*_published(client, dependency), _fetched(dependency)]
        except DownError:
            raise
        except RegistryError:
            continue  # It stays unconfirmed, and so waits for a person.
        rows += [{"package": dependency.name, "digest": digest} for digest in digests]
    if rows:
        with database.write() as tx:
            tx.insert_missing(published_digests, rows)
            rejudge(Reconciler(tx), [server.id])


def _wanted(tx: Transaction, server: Server) -> Iterator[Dependency]:
    has_rule, standings = settings.load(tx, routine_rule) is not None, standings_of(tx, server.id)
    for row, change, tracked in waiting_changes(tx, server, ("low", "medium")):
        artifact, build = tracked.artifact, tracked.fingerprint
        standing = standings.get(build.build_id(server.id)) if build else None
        # Only the publisher's own package is known to name dependencies of this registry.
        if not (artifact and standing and standing.state == "confirmed"):
            continue
        if row.severity == "low":
            found = new_dependencies(server, tracked) if has_rule else []
        else:
            verdict = known_of(tx, change, row.device_id).verdict
            gains = verdict.gains if verdict else ()
            names = {gain.fact.package for gain in gains if gain.fact.value == "native"}
            found = [
                each
                for each in artifact.dependencies
                if each.name in {package_key(each.ecosystem, name) for name in names} | names
            ]
        # One that the entry adds, as with `uvx --with`, may have a private name.
        typed = package_key("pypi", " ".join(tracked.install.launch.args))
        own = package_key("pypi", server.package or "")
        added = typed.replace(own, "")
        yield from (each for each in found if package_key("pypi", each.name) not in added)


def _published(client: Client, dependency: Dependency) -> Iterator[str]:
    listing = LISTINGS[dependency.ecosystem](client, dependency.name)
    archives = listing.versions.get(listing.spelling(dependency.version), [])
    fitting = [each for each in archives if fits(each.tags, dependency.platform_tag)]
    for archive in (fitting or [each for each in archives if not each.tags])[:2]:
        files = fetch(client, archive)
        yield from dependency_digests(dependency.ecosystem, files)
        yield from (digest_of(content) for content in files.values() if b"\0" in content[:8000])


def _fetched(dependency: Dependency) -> str:
    """Stored among the digests, so that it is not fetched again."""
    return f"fetched {dependency.ecosystem} {dependency.version} {dependency.platform_tag}"[:500]
