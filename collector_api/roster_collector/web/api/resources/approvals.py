"""Deciding on servers."""

from typing import Annotated

from pydantic import BaseModel, Field

from roster_collector.admin.review import approvals, servers
from roster_collector.admin.review.subjects import find_server
from roster_collector.rules.model import Fingerprint, Server
from roster_collector.values import Document, iso, seconds_in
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
        Texts, Field(description="Outliers and modified packages are approved only by digest.")
    ] = ()
    seen: Seen = None


class Baseline(Input):
    reason: Reason
    days: Annotated[
        tuple[Days, ...],
        Field(min_length=1, max_length=24, description="When each stage falls due."),
    ] = approvals.BASELINE_STAGES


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
    expires_at: str
    covered: list[Fingerprint]
    left_out: list[Fingerprint]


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
    expires_at = iso(call.tx.now + seconds_in(args.days))
    return {"expires_at": expires_at, "covered": result.covered, "left_out": result.left_out}


def accept_baseline(call: Call, args: Baseline) -> Document:
    """Accept every unreviewed server for now, with reviews falling due in stages."""
    steps = approvals.accept_baseline(call.database, call.actor, args.reason, args.days)
    return {"servers": sum(1 for _ in steps)}


def set_owner(call: Call, args: Address) -> None:
    """Name the server's owner."""
    servers.own(call.tx, call.actor, _server(call), args.email)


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
