"""Deciding on servers."""

from typing import Annotated

from pydantic import BaseModel, Field

from roster_collector.admin.review import approvals, baselines, servers
from roster_collector.admin.review.doubts import Doubt
from roster_collector.admin.review.owner_checks import owner_warning
from roster_collector.admin.review.subjects import find_server
from roster_collector.rules.model import Fingerprint, Server
from roster_collector.values import Document, iso
from roster_collector.web.api.operation import Call, Days, Input, Operation, Reason, Seen, Text

Texts = Annotated[tuple[Text, ...], Field(max_length=1000)]
Fingerprints = Annotated[
    Texts | None,
    Field(description="The ids of those that you reviewed. Default: all that the fleet runs."),
]


class Approve(Input):
    reason: Reason
    days: Days = approvals.DEFAULT_DAYS
    fingerprints: Fingerprints = None
    digests: Annotated[
        Texts, Field(description="What is in doubt is approved only by its digest.")
    ] = ()
    seen: Seen = None


class Baseline(Input):
    reason: Reason
    days: Annotated[
        tuple[Days, ...],
        Field(min_length=1, max_length=24, description="When each stage falls due."),
    ] = baselines.BASELINE_STAGES
    seen: Seen = None


class Address(Input):
    email: Text


class OptionalAddress(Input):
    email: Text | None


class Part(Input):
    version: Text | None = None
    digest: Text | None = None


class NewBlock(Part):
    reason: Reason


class Approved(BaseModel):
    expires_at: Annotated[str | None, Field(description="Null if all of it was left out.")]
    covered: list[Fingerprint]
    left_out: list[Fingerprint]
    left_open: Annotated[list[Doubt], Field(description="What waits to be named in `digests`.")]
    other_alerts: Annotated[list[int], Field(description="High alerts that no approval answers.")]


class Accepted(BaseModel):
    servers: int


def approve_server(call: Call, args: Approve) -> Document:
    """Approve the bytes that the fleet runs.

    To approve only what you have read, pass on the `fingerprints` ids and `seen` of the server.
    """
    result = approvals.approve(
        call.tx,
        call.actor,
        _server(call),
        args.reason,
        args.days,
        shown=args.fingerprints,
        named=args.digests,
        seen=args.seen,
    )
    return {name: getattr(result, name) for name in ("covered", "left_out", "left_open")} | {
        "expires_at": iso(result.expires_at),
        "other_alerts": [alert.id for alert in result.other_alerts],
    }


def accept_baseline(call: Call, args: Baseline) -> Document:
    """Accept every unreviewed server for now, with reviews falling due in stages."""
    steps = baselines.accept_baseline(call.database, call.actor, args.reason, args.days, args.seen)
    return {"servers": max((accepted for accepted, _ in steps), default=0)}


def set_owner(call: Call, args: Address) -> None:
    """Name the server's owner.

    For a leaver or an unknown address, the answer has a `Warning` header that says so.
    """
    servers.own(call.tx, call.actor, _server(call), args.email)
    call.warning = owner_warning(call.tx, args.email)


def set_developer(call: Call, args: OptionalAddress) -> None:
    """Let one person edit a local server without alerts. Null ends that."""
    servers.develop(call.tx, call.actor, _server(call), args.email)


def block_server(call: Call, args: NewBlock) -> None:
    """Block the server, or only one version or digest of it."""
    servers.block(call.tx, call.actor, _server(call), **args.model_dump())


def unblock_server(call: Call, args: Part) -> None:
    """Lift the block that has exactly this version and digest."""
    servers.unblock(call.tx, call.actor, _server(call), **args.model_dump())


def _server(call: Call) -> Server:
    return find_server(call.tx, call.path["server"])


OPERATIONS = [
    Operation("POST", "/servers/{server}/approve", approve_server, Approved),
    Operation("POST", "/servers/{server}/block", block_server),
    Operation("POST", "/servers/{server}/unblock", unblock_server),
    Operation("PUT", "/servers/{server}/owner", set_owner),
    Operation("PUT", "/servers/{server}/developer", set_developer),
    Operation("POST", "/baseline", accept_baseline, Accepted),
]
