"""Four axes from 0 to 3, each with its reason and the next step. What is unknown scores low."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from roster_collector.admin.governance.listing import Classed, classed
from roster_collector.admin.governance.rules import adopted_text
from roster_collector.admin.governance.traits import Traits
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import alerts

# For each axis and score: what it means, and the step to the next score.
LADDERS = {
    "Provenance": (
        (
            "We cannot say what code runs.",
            "Close the coverage gaps, and write out what entries run.",
        ),
        ("Servers are listed, but not every call is logged.", "Run `mcp-roster fix --wrap`."),
        (
            "Calls are logged, but not every log has arrived with its code approved.",
            "Approve the code in use, and check that agents ship their call logs.",
        ),
        ("Call logs reach the collector, and the code is approved.", "Keep reviews current."),
    ),
    "Rate limits": (
        ("Nothing stops a runaway loop.", "Run `mcp-roster fix --wrap --rate 60`."),
        ("Only some installs have a rate limit.", "Wrap the rest with a rate."),
        ("Every install has a rate limit that its user can lift.", "Enforce a policy with a rate."),
        ("An enforced policy limits every install.", "Keep the policy enforced."),
    ),
    "Scope": (
        (
            "A credential may reach a whole account and never expire.",
            "Use OAuth grants that expire.",
        ),
        (
            "Credentials are broad, or last up to 90 days.",
            "Narrow the scopes, and expire in 30 days.",
        ),
        ("Grants are narrow and last up to 30 days.", "Issue 24-hour tokens with no refresh."),
        ("Grants are narrow, personal and last a day, with no refresh.", "Keep them so."),
    ),
    "Install list": (
        ("There is no install list.", "Adopt one with `install-list adopt`."),
        ("The list is written, but not every server is reviewed.", "Approve or block the rest."),
        (
            "Every server is classed, but the list is not enforced or a red one is in use.",
            "Remove red installs, wrap the rest, and enforce the policy.",
        ),
        ("The list is enforced, and no red server is in use.", "Keep reviews current."),
    ),
}
# The highest total for each verdict.
_VERDICTS = ((5, "Fix this week."), (9, "Fix this quarter."), (12, "Above 9 is rare: keep it so."))
_UNKNOWN_KEY = "Unknown: it uses a key or a sign-in whose reach and expiry we cannot see."
_BRIDGE = "Reach it through a bridge such as `mcp-remote`, and wrap that with a rate."
_NONE_SEEN = "Unknown: no credential was seen, but one could be in a keychain or a file."


@dataclass(frozen=True)
class Axis:
    name: str
    score: int
    reason: str
    next_step: str


_PARTLY_SEEN = Axis(
    "Provenance",
    1,
    "Unknown: a laptop is silent or could not be read in full, and may run other servers.",
    "Resolve or acknowledge the `coverage-gap` and `device-silent` alerts.",
)


@dataclass(frozen=True, kw_only=True)
class Score:
    server: str | None
    label: str
    total: int
    verdict: str
    axes: tuple[Axis, ...]


@dataclass(frozen=True)
class Scorecard:
    fleet: Score
    # The lowest first.
    servers: list[Score]


def scorecard(tx: Transaction) -> Scorecard:
    written = adopted_text(tx) is not None
    in_use = (item for item in classed(tx) if item.devices and item.traits.installs)
    scores = [_score(item.id, item.label, _axes(item, written, tx.now)) for item in in_use]
    provenance, *others = (_of_fleet(name, scores, written) for name in LADDERS)
    blind = sa.exists().where(
        alerts.c.state == "open", alerts.c.kind.in_(("coverage-gap", "device-silent"))
    )
    if provenance.score > 1 and tx.execute(sa.select(blind)).scalar():
        provenance = _PARTLY_SEEN
    fleet = _score(None, "The fleet", [provenance, *others])
    return Scorecard(fleet, sorted(scores, key=lambda score: score.total))


def _axis(name: str, score: int, reason: str = "") -> Axis:
    meaning, step = LADDERS[name][score]
    return Axis(name, score, reason or meaning, step)


def _rungs(*climbed: object) -> int:
    """A rung counts only if those below it do."""
    return next((index for index, holds in enumerate(climbed) if not holds), len(climbed))


def _axes(item: Classed, written: bool, now: int) -> list[Axis]:
    traits, every = item.traits, item.traits.installs
    decided = item.review.status(now) in ("approved", "blocked")
    enforced = traits.enforced == every and item.light.colour != "red"
    logged = _rungs(not traits.opaque, traits.wrapped == every, traits.accounted_for == every)
    limited = _rungs(traits.capped, traits.capped == every, traits.capped_by_policy == every)
    return [
        _wrapping("Provenance", logged, traits),
        _wrapping("Rate limits", limited, traits),
        _scope(traits),
        _axis("Install list", _rungs(written, decided, enforced)),
    ]


def _wrapping(name: str, score: int, traits: Traits) -> Axis:
    """`fix` leaves a remote entry alone, so it is no next step for one."""
    axis = _axis(name, score)
    needs_bridge = traits.remote and not traits.wrapped and "fix --wrap" in axis.next_step
    return replace(axis, next_step=_BRIDGE) if needs_bridge else axis


def _scope(traits: Traits) -> Axis:
    if traits.credentials or (
        traits.without_grant and (traits.remote or traits.grant_level is not None)
    ):
        return _axis("Scope", 0, _UNKNOWN_KEY)
    if traits.grant_level is None:
        return Axis("Scope", 1, _NONE_SEEN, "Ask its owner which credentials it uses.")
    return _axis("Scope", traits.grant_level)


def _of_fleet(name: str, scores: Sequence[Score], written: bool) -> Axis:
    """The fleet is as good as its weakest server."""
    axes = [(score.label, axis) for score in scores for axis in score.axes if axis.name == name]
    # A server with no sign of a credential says nothing about those that have one.
    axes = [pair for pair in axes if pair[1].reason != _NONE_SEEN] or axes
    if not axes:
        lowest = int(name == "Install list" and written)
        return _axis(name, lowest, "Unknown: no laptop has reported a server yet.")
    label, weakest = min(axes, key=lambda pair: pair[1].score)
    behind = sum(axis.score == weakest.score for _, axis in axes)
    if name == "Rate limits" and weakest.score == 0 and behind < len(axes):
        return _axis(
            name, 1, f"There is no limit on {behind:,} of {len(axes):,} servers, such as {label}."
        )
    if behind == len(axes):
        return weakest
    which = f"That is so for {behind:,} of {len(axes):,} servers, such as {label}."
    return replace(weakest, reason=f"{weakest.reason} {which}")


def _score(server: str | None, label: str, axes: Sequence[Axis]) -> Score:
    total = sum(axis.score for axis in axes)
    verdict = next(words for most, words in _VERDICTS if total <= most)
    return Score(server=server, label=label, total=total, verdict=verdict, axes=tuple(axes))
