"""A round of the watch: every package of the fleet, asked of the registry that it came from."""

import logging
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from urllib.parse import parse_qs

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.admin.queries.requests import REQUESTED
from roster_collector.admin.review.routine import accept_by_rule
from roster_collector.fleet.inventory.builds import builds_of
from roster_collector.fleet.inventory.installs import load_tracked
from roster_collector.fleet.inventory.releases import save_standings
from roster_collector.fleet.inventory.servers import load_servers
from roster_collector.fleet.jobs.releases import (
    REFUSING,
    flag_differing,
    settle_outages,
    settle_releases,
)
from roster_collector.integrations.registries.client import (
    Client,
    DownError,
    MissingError,
    RefusedError,
    RegistryError,
)
from roster_collector.integrations.registries.ecosystems import LISTINGS
from roster_collector.integrations.registries.packages import Lookup
from roster_collector.integrations.registries.settings import load_registries, place, serving
from roster_collector.rules.model import Server
from roster_collector.rules.releases import Standing, gap
from roster_collector.store import settings
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.core import alerts, builds, decisions, installs, servers
from roster_collector.store.tables.owners import requests
from roster_collector.store.tables.registries import confirmations, registries, registry_rounds
from roster_inventory.records.install import Install

log = logging.getLogger(__name__)

EVERY_SECONDS = 900
# A replica that dies in a round holds the others up this long.
LEASE_SECONDS = 900
# Of a server's installs, how many are asked where they get it from.
_SAMPLE = 100
_DECISIONS = ("approve", "baseline", "block", "unblock", "accept", "request")
_PACKAGES = sa.select(servers.c.id).where(
    sa.or_(*(servers.c.identity.startswith(f"pkg:{name}/") for name in LISTINGS)),
    servers.c.package.is_not(None),
)

_WATCHED = (servers.c.devices > 0) | servers.c.id.in_(REQUESTED)

Progress = Callable[[str, int], None]


def check(database: Database, progress: Progress = lambda *_: None) -> int:
    """One whole round, now. Returns how many packages a registry answered for."""
    with database.write() as tx:
        if not settings.change(
            tx, registry_rounds, **_caught_up(tx), due_at=tx.now + EVERY_SECONDS
        ):
            raise CommandError("no registry is named; name one with `registry add npm|pypi URL`.")
        in_use = _PACKAGES.where(_WATCHED).order_by(servers.c.devices.desc())
        ids = tx.execute(in_use).scalars().all()
        left = tx.execute(_left_the_fleet()).scalars().all()
        for server in load_servers(tx, left).values():
            settle_releases(tx, server, (), ())
    checked = _Round(database).run(ids, progress, whole=True)
    accept_by_rule(database, checked)
    return len(checked)


def watch_when_due(database: Database) -> None:
    """The background job. Between rounds it looks up only what is new."""
    with database.read() as tx:
        state = settings.load(tx, registry_rounds)
        if state is None or state.busy_until > tx.now:
            return
        news = _news(tx, state.caught_up_at, state.decision_id)
    if state.due_at > tx.now and not news:
        flag_differing(database)
        return
    with database.write() as tx:
        same = (registry_rounds.c[name] == value for name, value in state._asdict().items())
        if not settings.change(tx, registry_rounds, *same, busy_until=tx.now + LEASE_SECONDS):
            return
        news = _news(tx, state.caught_up_at, state.decision_id)
        settings.change(tx, registry_rounds, **_caught_up(tx))

    def renew(*_: object) -> None:
        with database.write() as tx:
            settings.change(tx, registry_rounds, busy_until=tx.now + LEASE_SECONDS)

    try:
        if state.due_at <= tx.now:
            check(database, renew)
        else:
            _Round(database).run(news, renew, whole=False)
    finally:
        with database.write() as tx:
            settings.change(tx, registry_rounds, busy_until=0)


def _caught_up(tx: Transaction) -> dict[str, int]:
    newest = tx.execute(sa.select(sa.func.max(decisions.c.id))).scalar()
    return {"caught_up_at": tx.now, "decision_id": newest or 0}


def _news(tx: Transaction, since: int, decision_id: int) -> Sequence[str]:
    unasked = sa.select(builds.c.server_id).where(
        builds.c.devices > 0,
        builds.c.published,
        ~sa.exists().where(confirmations.c.build_id == builds.c.id),
    )
    decided = sa.select(decisions.c.server_id).where(
        decisions.c.id > decision_id, decisions.c.action.in_(_DECISIONS)
    )
    new = servers.c.id.in_(unasked) | servers.c.id.in_(decided) | (servers.c.first_seen > since)
    return tx.execute(_PACKAGES.where(_WATCHED, new)).scalars().all()


def _left_the_fleet() -> sa.Select[str]:
    watched = sa.select(alerts.c.server_id).where(
        alerts.c.resolved_at.is_(None), alerts.c.kind.in_(("release", "coverage-gap"))
    )
    return _PACKAGES.where(~_WATCHED, servers.c.id.in_(watched))


def _origins(tx: Transaction, server: Server) -> set[str | None]:
    """Where its laptops get it from. None is the ecosystem's default registry."""
    if named := parse_qs(server.identity.partition("?")[2]).get("repository_url"):
        return {named[0]}
    its = sa.select(installs.c.id).where(
        installs.c.server_id == server.id, installs.c.present == sa.true()
    )
    ids = tx.execute(its.order_by(installs.c.id).limit(_SAMPLE)).scalars().all()
    found = (tracked.install for tracked in load_tracked(tx, ids).values())
    if not ids:
        asked = sa.select(requests.c.origin).filter_by(server_id=server.id, state="open")
        return {origin or None for origin in tx.execute(asked).scalars()}
    return {origin for each in found for origin in _origin(each)}


def _origin(install: Install) -> set[str | None]:
    """Empty if it is not known: an agent that read no settings, or settings that name several."""
    if named := (install.package and install.package.registry) or install.launch.registry:
        return {named}
    configured = install.installers_registry or install.launch.configured_registry
    if configured is None:
        return set()
    # Each address is followed by its file's name.
    addresses = [each.partition(" (")[0] for each in configured.split("), ")]
    if not configured:
        return {None}
    return {addresses[0]} if len(set(map(place, addresses))) == 1 else set()


class _Round:
    def __init__(self, database: Database) -> None:
        self.database = database
        with database.read() as tx:
            self.registries = load_registries(tx)
        self.clients: dict[str, Client] = {}
        self.asked: set[str] = set()
        # By registry, why it is down.
        self.down: dict[str, str] = {}
        self.refusing: set[str] = set()
        self.answered: set[str] = set()

    def run(self, server_ids: Collection[str], progress: Progress, whole: bool) -> set[str]:
        """Returns those that a registry answered for."""
        checked = set()
        with ExitStack() as stack:
            self.clients = {each.id: stack.enter_context(Client(each)) for each in self.registries}
            for done, server_id in enumerate(server_ids):
                progress("Packages", done)
                checked |= {server_id} if self._look_up(server_id) else set()
        flag_differing(self.database)
        with self.database.write() as tx:
            for registry_id in self.clients if whole else self.asked:
                error = self.down.get(registry_id)
                if whole and registry_id in self.refusing - self.answered:
                    error = error or REFUSING
                values = {"error": error} | (
                    {} if error or registry_id not in self.asked else {"checked_at": tx.now}
                )
                tx.execute(registries.update().where(registries.c.id == registry_id), values)
            settle_outages(tx)
        return checked

    def _look_up(self, server_id: str) -> bool:
        with self.database.read() as tx:
            server = load_servers(tx, [server_id])[server_id]
            origins = _origins(tx, server)
        ecosystem = server.identity.removeprefix("pkg:").partition("/")[0]
        # A registry that one laptop gets it from knows its name already.
        sources = (serving(self.registries, ecosystem, at) for at in sorted(origins, key=bool))
        allowed = list(dict.fromkeys(each for source in sources for each in source))
        problem = None
        for registry in allowed:
            self.asked.add(registry.id)
            try:
                if registry.id in self.down:
                    raise DownError(self.down[registry.id])
                client = self.clients[registry.id]
                listing = LISTINGS[ecosystem](client, server.package or "")
                Lookup(self.database, client, listing, server).run()
                self.answered.add(registry.id)
                return True
            except RegistryError as error:
                problem = f"{registry.url} {error}"
                if isinstance(error, DownError):
                    self.down[registry.id] = str(error)
                elif isinstance(error, RefusedError):
                    self.refusing.add(registry.id)
                else:
                    self.answered.add(registry.id)
                if not isinstance(error, MissingError):
                    break
            except Exception:
                # Publishers choose the input, and one package must not end the round for all.
                log.exception("A package could not be checked.", extra={"task": "registries"})
                problem = "the collector failed on it, and its log says why"
                break
        self._unchecked(server, problem, outage=any(each.id in self.down for each in allowed))
        return False

    def _unchecked(self, server: Server, problem: str | None, outage: bool) -> None:
        note = f"{problem}." if problem else "No registry that is named is known to serve it."
        with self.database.write() as tx:
            found = {build.id: Standing("unchecked", note) for build in builds_of(tx, server.id)}
            save_standings(tx, server.id, found)
            if problem is None:
                settle_releases(tx, server, (), ())
            elif not outage:
                # Not knowing closes nothing: a release that was raised stays raised.
                settle_releases(
                    tx, server, None, [gap(f"{server.label} is not checked: {note}", "")]
                )
