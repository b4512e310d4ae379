"""One decision on many subjects. Each gets a transaction of its own, so reports flow between."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from roster_cli.errors import CommandError
from roster_collector.admin.review.approvals import Approved, approve
from roster_collector.fleet.alerts.reconciler import unresolved_alerts
from roster_collector.rules.alert_kinds import URGENT
from roster_collector.rules.model import Server
from roster_collector.store.database import Database, Transaction

Subject = TypeVar("Subject")
Result = TypeVar("Result")


@dataclass
class Outcome(Generic[Result]):
    """By the name that each subject was given as."""

    done: dict[str, Result] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)


def decide_each(
    database: Database,
    names: Iterable[str],
    find: Callable[[Transaction, str], Subject],
    decide: Callable[[Transaction, Subject], Result],
) -> Outcome[Result]:
    """An unknown name changes nothing. A subject that refuses is skipped, unless all do."""
    with database.read() as tx:
        known = {name: find(tx, name) for name in names}
    outcome: Outcome[Result] = Outcome()
    for name in known:
        try:
            with database.write() as tx:
                outcome.done[name] = decide(tx, find(tx, name))
        except CommandError as error:
            outcome.skipped[name] = str(error)
    if outcome.skipped and not outcome.done:
        raise CommandError(next(iter(outcome.skipped.values())))
    return outcome


def approve_routine(
    tx: Transaction,
    actor: str,
    server: Server,
    reason: str,
    days: float,
    *,
    shown: Collection[str] | None,
    seen: int | None,
) -> Approved:
    """Approve from a list, where no before and after is shown. So it answers nothing grave."""
    if any(a.severity in URGENT or a.reason == "tools" for a in unresolved_alerts(tx, [server.id])):
        raise CommandError(
            f"{server.label} has changed tools or a grave alert; decide on it by itself."
        )
    result = approve(tx, actor, server, reason, days, shown=shown, seen=seen)
    if result.expires_at is None:
        raise CommandError(
            f"all of {server.label} is blocked, in doubt or not shown; decide on it by itself."
        )
    return result
