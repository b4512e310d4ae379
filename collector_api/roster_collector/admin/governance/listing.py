"""The install list: every server that is in use or approved, with its light."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import sqlalchemy as sa

from roster_collector.admin.governance.lights import Colour, Light, light_of
from roster_collector.admin.governance.rules import parse_rules, rules_text
from roster_collector.admin.governance.survey import load_traits
from roster_collector.admin.governance.traits import Traits
from roster_collector.fleet.inventory.judging import UNLIMITED
from roster_collector.fleet.inventory.servers import load_servers, review
from roster_collector.rules.alert_kinds import State
from roster_collector.rules.model import Review
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import alerts, evidence, installs, servers
from roster_collector.values import iso
from roster_inventory.records.install import Package

_ORDER = ("green", "amber", "red")
_MILD, _PENDING = ("info", "low"), ("open", "snoozed")


class Classed(NamedTuple):
    id: str
    identity: str
    label: str
    devices: int
    review: Review
    traits: Traits
    light: Light
    # For an entry that is pinned to each approved version that is not blocked.
    by_version: dict[str, Light]

    @property
    def versions(self) -> list[str]:
        """Those that may be installed."""
        return [version for version, light in self.by_version.items() if light.colour != "red"]


@dataclass(frozen=True, kw_only=True)
class Listed:
    server: str
    label: str
    light: Colour
    reasons: tuple[str, ...]
    # Those that may be installed, pinned, even where `light` is red.
    versions: list[str]
    version_lights: dict[str, Colour]
    owner: str | None
    justification: str | None
    review_due: str | None
    devices: int


def classed(tx: Transaction, *, decided_only: bool = False) -> Iterator[Classed]:
    rules, known = parse_rules(rules_text(tx)), load_traits(tx)
    pulled, advised = _pulled(tx), _advised(tx)
    wanted = servers.c.status != "unreviewed"
    query = sa.select(servers).where(wanted if decided_only else wanted | (servers.c.devices > 0))
    for row in tx.execute(query.order_by(servers.c.label)):
        decided, traits = review(row.review), known.get(row.id, Traits())
        doubts = {"rug-pull": row.id in pulled, "advisory": row.id in advised}
        light = light_of(row.identity, decided, traits, _held(doubts), rules, tx.now)
        # What happened to another version says nothing against this one.
        reviewed, by_version = replace(traits, tools=traits.approved_tools or traits.tools), {}
        for version in decided.versions:
            its = {
                "rug-pull": not pulled.get(row.id, set()).isdisjoint(("", version)),
                "advisory": row.id in advised and _may_cover(row, version),
            }
            by_version[version] = light_of(
                row.identity, decided, reviewed, _held(its), rules, tx.now
            )
        yield Classed(
            row.id, row.identity, row.label, row.devices, decided, traits, light, by_version
        )


def _held(doubts: dict[str, bool]) -> list[str]:
    return [kind for kind, holds in doubts.items() if holds]


def _pulled(tx: Transaction) -> dict[str, set[str]]:
    """The versions that a rug pull is about: unanswered, or acknowledged and still running."""
    notable = (evidence.c.kind == "rug-pull") & evidence.c.severity.not_in(_MILD)
    waiting = (
        sa.select(alerts.c.server_id, evidence.c.version)
        .join(evidence, evidence.c.alert_id == alerts.c.id)
        .where(alerts.c.state.in_(_PENDING), alerts.c.kind == "rug-pull")
        .where(notable, evidence.c.state < State.ACKNOWLEDGED)
    )
    found = defaultdict(set)
    for row in tx.execute(waiting.distinct()):
        found[row.server_id].add(row.version)
    running = (
        sa.select(installs.c.server_id, evidence.c.version, evidence.c.digest)
        .join(evidence, evidence.c.install_id == installs.c.id)
        .where(installs.c.unapproved == sa.true(), notable, evidence.c.state == State.RESOLVED)
        .where(installs.c.tracked.contains(evidence.c.digest))
    )
    rows = tx.execute(running.distinct()).all()
    decided = load_servers(tx, {row.server_id for row in rows})
    approved = {k: s.review.approval.digests for k, s in decided.items() if s.review.approval}
    for one in rows:
        if one.digest not in approved.get(one.server_id, ()):
            found[one.server_id].add(one.version)
    return dict(found)


def _advised(tx: Transaction) -> set[str]:
    query = sa.select(alerts.c.server_id).where(
        alerts.c.state.in_(_PENDING), alerts.c.kind == "advisory", alerts.c.severity.not_in(_MILD)
    )
    return set(tx.execute(query).scalars())


def _may_cover(server: sa.Row[Any], version: str) -> bool:
    """A version is clear only of advisories that are all about the server's own package."""
    if not (server.package and server.identity.startswith("pkg:")):
        return True
    stored = tuple(json.loads(server.advisories))
    package = Package(ecosystem=server.ecosystem, name=server.package)
    own = UNLIMITED.advisories(stored, package, None)
    return len(own) < len(stored) or bool(UNLIMITED.advisories(stored, package, version))


def install_list(tx: Transaction) -> list[Listed]:
    found = []
    for item in sorted(classed(tx), key=lambda item: _ORDER.index(item.light.colour)):
        approval = item.review.approval if item.light.colour != "red" else None
        found.append(
            Listed(
                server=item.id,
                label=item.label,
                light=item.light.colour,
                reasons=item.light.reasons,
                versions=item.versions,
                version_lights={name: one.colour for name, one in item.by_version.items()},
                owner=item.review.owner,
                justification=approval.reason if approval else None,
                review_due=iso(item.light.review_due),
                devices=item.devices,
            )
        )
    return found


def lights(tx: Transaction) -> dict[str, dict[str, Any]]:
    """What the policy tells laptops of each server that someone has decided on."""
    return {
        item.id: {
            "light": item.light.colour,
            "reasons": item.light.reasons,
            "lights": {name: (one.colour, one.reasons) for name, one in item.by_version.items()},
        }
        for item in classed(tx, decided_only=True)
    }
