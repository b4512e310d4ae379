"""Reading servers and their installs."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from roster_collector.admin.queries.installs import (
    InstallFilter,
    install_documents,
    select_installs,
)
from roster_collector.admin.queries.servers import (
    ServerFilter,
    select_servers,
    server_documents,
    server_summary,
    suggested_owner,
)
from roster_collector.admin.review.approvals import newest_evidence
from roster_collector.admin.review.subjects import find_server
from roster_collector.values import Document
from roster_collector.web.api.operation import Call, Operation, Text
from roster_collector.web.api.paging import Page, Paged, PagedAbout, next_rows, page_of

Status = Literal["unreviewed", "baseline", "approved", "changed", "expired", "blocked"]


class ServerParams(Paged):
    search: Annotated[
        Text,
        Field(description="Its names, status, versions, digests, owner, users or hostnames."),
    ] = ""
    flag: Annotated[
        Text,
        Field(description="`no-owner`, `expiring`, `unopened`, or an unresolved alert kind."),
    ] = ""
    status: Status | None = None
    owner: Text | None = None
    in_fleet: bool | None = None
    to_review: Annotated[bool | None, Field(description="Whether it waits for a decision.")] = None
    has_block: Annotated[
        bool | None, Field(description="Whether all of it, a version or a digest is blocked.")
    ] = None


class ServerSummary(BaseModel):
    id: str
    identity: str
    label: str
    status: Status
    owner: str | None
    first_seen: str
    in_fleet: bool
    device_count: int


class Approval(BaseModel):
    reason: str
    by: str
    at: str
    expires_at: str


class Block(BaseModel):
    reason: str
    by: str
    at: str
    version: str | None
    digest: str | None
    matches: Annotated[bool, Field(description="Whether any laptop has what it blocks.")]


class Build(BaseModel):
    id: str
    version: str | None
    platform_tag: str | None
    sha256: str
    devices: int
    approved: bool


class Server(ServerSummary):
    names: list[str]
    clients: list[str]
    owner_left: bool
    suggested_owner: str | None
    developer: str | None
    approval: Approval | None
    blocks: list[Block]
    fingerprints: list[Build]
    alerts: Annotated[list[str], Field(description="The kinds of its open alerts.")]
    seen: int


class Install(BaseModel):
    id: int
    server: str
    device: str
    user: str
    client: str
    name: str
    config_path: str
    project: str | None
    pin: str
    enabled: bool
    running: bool | None
    unopened: Annotated[bool, Field(description="In a clone that no client has opened.")]
    version: str | None
    sha256: str | None
    first_seen: str
    reported: Annotated[
        dict[str, Any], Field(description="The redacted entry, its code and its tools.")
    ]


def list_servers(call: Call, args: ServerParams) -> Document:
    """List servers, also those that have left the fleet."""
    wanted = ServerFilter(
        search=args.search,
        flag=args.flag,
        status=args.status,
        owner=args.owner and args.owner.lower(),
        in_fleet=args.in_fleet,
        to_review=args.to_review,
        has_block=args.has_block,
    )
    return page_of(args, map(server_summary, next_rows(args, select_servers(call.tx, wanted))))


def get_server(call: Call) -> Document:
    """Show a server with its review and the fingerprints that the fleet runs."""
    tx = call.tx
    # First, so that it claims nothing that the rest does not show.
    seen = newest_evidence(tx)
    server_id = find_server(tx, call.path["server"]).id
    rows = select_servers(tx, ServerFilter(id=server_id)).rows()
    (found,) = server_documents(tx, rows, device_ids=False)
    return found | {"suggested_owner": suggested_owner(tx, server_id), "seen": seen}


def list_installs(call: Call, args: PagedAbout) -> Document:
    """List the config entries that laptops have now."""
    found = select_installs(call.tx, InstallFilter(**args.ids(call.tx)))
    return page_of(args, install_documents(call.tx, next_rows(args, found)))


OPERATIONS = [
    Operation("GET", "/servers", list_servers, Page[ServerSummary]),
    Operation("GET", "/servers/{server}", get_server, Server),
    Operation("GET", "/installs", list_installs, Page[Install]),
]
