"""One decision on many servers, alerts or devices."""

from collections.abc import Callable
from typing import Annotated

from pydantic import BaseModel, Field

from roster_collector.admin.review import alerts, devices, servers
from roster_collector.admin.review.approvals import DEFAULT_DAYS
from roster_collector.admin.review.bulk import Subject, approve_routine, decide_each
from roster_collector.admin.review.doubts import Doubt
from roster_collector.admin.review.owner_checks import owner_warning
from roster_collector.admin.review.subjects import find_alert, find_device, find_server
from roster_collector.store.database import Transaction
from roster_collector.values import Document
from roster_collector.web.api.operation import Call, Days, Input, Operation, Reason, Seen, Text
from roster_collector.web.api.resources.alerts import Acknowledge, Snooze
from roster_collector.web.api.resources.approvals import Address, Fingerprints
from roster_collector.web.api.resources.devices import Why

MAX_SUBJECTS = 50


class Many(Input):
    ids: Annotated[tuple[Text, ...], Field(min_length=1, max_length=MAX_SUBJECTS)]


class ManyAlerts(Input):
    ids: Annotated[tuple[int, ...], Field(min_length=1, max_length=MAX_SUBJECTS)]


class ApproveMany(Many):
    reason: Reason
    days: Days = DEFAULT_DAYS
    fingerprints: Fingerprints = None
    seen: Seen = None


class BlockMany(Many):
    reason: Reason


class OwnMany(Many, Address): ...


class RetireMany(Many, Why): ...


class AcknowledgeMany(ManyAlerts, Acknowledge): ...


class SnoozeMany(ManyAlerts, Snooze): ...


class Decided(BaseModel):
    done: list[str]
    skipped: Annotated[dict[str, str], Field(description="Why, by id.")]


class OwnedMany(Decided):
    warning: Annotated[str | None, Field(description="For a leaver, or an unknown address.")]


class ApprovedMany(Decided):
    left_open: Annotated[dict[str, list[Doubt]], Field(description="What is in doubt, by id.")]


def approve_servers(call: Call, args: ApproveMany) -> Document:
    """Approve servers, skipping any with a block, changed tools or a grave alert."""
    terms = {"shown": args.fingerprints, **args.model_dump(include={"reason", "days", "seen"})}
    outcome = decide_each(
        call.database,
        args.ids,
        find_server,
        lambda tx, server: approve_routine(tx, call.actor, server, **terms),
    )
    left = {name: result.left_open for name, result in outcome.done.items() if result.left_open}
    return {"done": list(outcome.done), "skipped": outcome.skipped, "left_open": left}


def block_servers(call: Call, args: BlockMany) -> Document:
    """Block every version of these servers."""
    return _each(call, args, find_server, servers.block, reason=args.reason)


def own_servers(call: Call, args: OwnMany) -> Document:
    """Name one owner for these servers."""
    outcome = _each(call, args, find_server, servers.own, email=args.email)
    with call.database.read() as tx:
        return outcome | {"warning": owner_warning(tx, args.email)}


def acknowledge_alerts(call: Call, args: AcknowledgeMany) -> Document:
    """Acknowledge the evidence that these alerts hold."""
    return _each(call, args, find_alert, alerts.acknowledge, **args.model_dump(exclude={"ids"}))


def snooze_alerts(call: Call, args: SnoozeMany) -> Document:
    """Put the evidence that these alerts hold aside for some days."""
    return _each(call, args, find_alert, alerts.snooze, **args.model_dump(exclude={"ids"}))


def reopen_alerts(call: Call, args: ManyAlerts) -> Document:
    """Undo the snooze or acknowledgement of these alerts."""
    return _each(call, args, find_alert, alerts.reopen)


def retire_devices(call: Call, args: RetireMany) -> Document:
    """Stop counting these laptops."""
    return _each(call, args, find_device, devices.retire, reason=args.reason)


def _each(
    call: Call,
    args: Many | ManyAlerts,
    find: Callable[[Transaction, str], Subject],
    decide: Callable[..., object],
    **terms: object,
) -> Document:
    outcome = decide_each(
        call.database, map(str, args.ids), find, lambda tx, it: decide(tx, call.actor, it, **terms)
    )
    return {"done": list(outcome.done), "skipped": outcome.skipped}


OPERATIONS = [
    Operation("POST", "/bulk/approve", approve_servers, ApprovedMany),
    Operation("POST", "/bulk/block", block_servers, Decided),
    Operation("POST", "/bulk/own", own_servers, OwnedMany),
    Operation("POST", "/bulk/acknowledge", acknowledge_alerts, Decided),
    Operation("POST", "/bulk/snooze", snooze_alerts, Decided),
    Operation("POST", "/bulk/reopen", reopen_alerts, Decided),
    Operation("POST", "/bulk/retire", retire_devices, Decided),
]
