"""The install list: every server that is in use or approved, with its light."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from roster_collector.admin.governance.lights import DOUBTS, Colour, Light, light_of
from roster_collector.admin.governance.rules import parse_rules, rules_text
from roster_collector.admin.governance.survey import load_traits
from roster_collector.admin.governance.traits import Traits
from roster_collector.fleet.inventory.servers import review
from roster_collector.rules.model import Review
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import alerts, servers
from roster_collector.values import iso

_ORDER = ("green", "amber", "red")


class Classed(NamedTuple):
    id: str
    identity: str
    label: str
    devices: int
    review: Review
    traits: Traits
    light: Light

    @property
    def versions(self) -> list[str]:
        """The approved versions that are not blocked."""
        blocked = {block.version for block in self.review.blocks}
        approval = self.review.approval
        return [item for item in (approval.versions if approval else ()) if item not in blocked]


@dataclass(frozen=True, kw_only=True)
class Listed:
    server: str
    label: str
    light: Colour
    reasons: tuple[str, ...]
    versions: list[str]
    owner: str | None
    justification: str | None
    review_due: str | None
    devices: int


def classed(tx: Transaction, *, decided_only: bool = False) -> Iterator[Classed]:
    rules, known = parse_rules(rules_text(tx)), load_traits(tx)
    doubts = defaultdict(list)
    pending = sa.select(alerts.c.server_id, alerts.c.kind).where(
        alerts.c.state.in_(("open", "snoozed")),
        alerts.c.kind.in_(DOUBTS),
        alerts.c.severity.not_in(("info", "low")),
    )
    for alert in tx.execute(pending):
        doubts[alert.server_id].append(alert.kind)
    wanted = servers.c.status != "unreviewed"
    query = sa.select(servers).where(wanted if decided_only else wanted | (servers.c.devices > 0))
    for row in tx.execute(query.order_by(servers.c.label)):
        decided, traits = review(row.review), known.get(row.id, Traits())
        light = light_of(row.identity, decided, traits, doubts[row.id], rules, tx.now)
        yield Classed(row.id, row.identity, row.label, row.devices, decided, traits, light)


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
                versions=item.versions if approval else [],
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
        item.id: {"light": item.light.colour, "reasons": item.light.reasons}
        for item in classed(tx, decided_only=True)
    }
