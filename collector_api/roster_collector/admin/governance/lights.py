"""Green, amber or red: may someone who is no engineer install this? Pure."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from roster_audit.gate.scopes import is_omnibus
from roster_collector.admin.governance.rules import Rules, Trait, matches
from roster_collector.admin.governance.traits import Traits
from roster_collector.rules.model import Review

Colour = Literal["green", "amber", "red"]

_UNAPPROVED = {
    "unreviewed": "unreviewed",
    "baseline": "unreviewed",
    "expired": "its approval has expired",
    "blocked": "blocked",
}
# Kinds of alert that, until someone has dealt with them, outweigh an approval.
DOUBTS = {"rug-pull": "it has changed since its review", "advisory": "an advisory covers it"}


@dataclass(frozen=True)
class Light:
    colour: Colour
    # These go to every laptop, so they name no host, path or person.
    reasons: tuple[str, ...]
    review_due: int | None = None


def light_of(
    identity: str, review: Review, traits: Traits, doubts: Collection[str], rules: Rules, now: int
) -> Light:
    status, approval = review.status(now), review.approval
    red = [_UNAPPROVED[status]] if status in _UNAPPROVED else []
    if not red and _is_all_blocked(review):
        red.append("every approved version is blocked")
    red += [words for kind, words in DOUBTS.items() if kind in doubts]
    if traits.broad_access or any(map(is_omnibus, traits.scopes)):
        red.append("it has the broadest scope")
    if traits.unsigned and not matches(rules.known_publishers, [identity]):
        red.append("unsigned, from an unknown publisher")
    red += _found(rules.red, identity, traits)
    if red or approval is None:
        return Light("red", tuple(red))

    amber = _found(rules.amber, identity, traits)
    if not traits.tools or traits.is_cut:
        amber.append("its tools are not known")
    elif not amber and any(tool.writes for tool in traits.tools):
        amber.append("it can change things")
    if traits.unpinned and not review.versions:
        amber.append("no version is approved to pin")
    if not amber:
        return Light("green", ("reviewed and read-only",))
    due = min(approval.at + rules.review_days * 86_400, approval.expires_at)
    if due <= now:
        return Light("red", ("its review is overdue", *amber), due)
    return Light("amber", tuple(amber), due)


def _is_all_blocked(review: Review) -> bool:
    approval = review.approval
    if approval is None or review.versions:
        return False
    # A local server has builds and no version.
    blocked = [review.is_blocked(item.version, item.sha256) for item in approval.fingerprints]
    return bool(approval.versions or blocked) and all(blocked)


def _found(named: dict[str, Trait], identity: str, traits: Traits) -> list[str]:
    texts = {
        "tools": [tool.name for tool in traits.tools],
        "effects": {effect for tool in traits.tools for effect in tool.effects},
        "credentials": traits.credentials,
        "hosts": traits.hosts,
        "scopes": traits.scopes,
        "servers": [identity],
    }
    return [
        name
        for name, trait in named.items()
        if any(matches(patterns, texts[field]) for field, patterns in trait)
    ]
