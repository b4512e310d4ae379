"""Reading servers and their installs."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field

from roster_collector.admin.queries.directory import suggested_owner
from roster_collector.admin.queries.filters import servers_flagged, servers_matching
from roster_collector.admin.queries.fleet import server_documents
from roster_collector.admin.review.approvals import newest_evidence
from roster_collector.admin.review.subjects import find_device, find_server
from roster_collector.fleet.inventory.installs import load_tracked
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import installs, servers
from roster_collector.values import Document, iso
from roster_collector.web.api.operation import Call, Operation, Text
from roster_collector.web.api.paging import Page, Paged, filtered, page_by_id

Status = Literal["unreviewed", "baseline", "approved", "expired", "blocked"]


class ServerFilter(Paged):
    search: Annotated[
        Text, Field(description="Part of its name, an entry's name or its owner; or a digest.")
    ] = ""
    flag: Annotated[
        Text, Field(description="`no-owner`, `expiring`, or the kind of an unresolved alert.")
    ] = ""
    status: Status | None = None
    owner: Text | None = None
    in_fleet: bool | None = None


class InstallFilter(Paged):
    server: Text | None = None
    device: Text | None = None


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
    version: str | None
    sha256: str | None
    first_seen: str
    reported: Annotated[
        dict[str, Any], Field(description="The redacted entry, its code and its tools.")
    ]


def list_servers(call: Call, args: ServerFilter) -> Document:
    """List servers, also those that have left the fleet."""
    query = sa.select(*servers.c["id", "identity", "label", "status", "owner", "first_seen"])
    query = query.add_columns(servers.c.devices, (servers.c.devices > 0).label("in_fleet"))
    owner = args.owner and args.owner.lower()
    query = filtered(query, status=args.status, owner=owner, in_fleet=args.in_fleet)
    query = query.where(servers_matching(args.search), servers_flagged(args.flag, call.tx.now))
    return page_by_id(call.tx, args, query, _summaries)


def get_server(call: Call) -> Document:
    """Show a server with its review and the fingerprints that the fleet runs."""
    tx = call.tx
    # First, so that it claims nothing that the rest does not show.
    seen = newest_evidence(tx)
    server_id = find_server(tx, call.path["server"]).id
    query = sa.select(servers).where(servers.c.id == server_id)
    (found,) = server_documents(tx, query, device_ids=False)
    return found | {"suggested_owner": suggested_owner(tx, server_id), "seen": seen}


def list_installs(call: Call, args: InstallFilter) -> Document:
    """List the config entries that laptops have now."""
    query = filtered(
        sa.select(installs),
        present=True,
        server_id=args.server and find_server(call.tx, args.server).id,
        device_id=args.device and find_device(call.tx, args.device).id,
    )
    return page_by_id(call.tx, args, query, _installs)


def _summaries(tx: Transaction, query: sa.Select[Any]) -> Iterator[Document]:
    for row in tx.execute(query):
        found = row._asdict() | {"first_seen": iso(row.first_seen)}
        found["device_count"] = found.pop("devices")
        yield found


def _installs(tx: Transaction, query: sa.Select[Any]) -> Iterator[Document]:
    rows = tx.execute(query).all()
    tracked = load_tracked(tx, [row.id for row in rows])
    plain = ("id", "user", "client", "name", "config_path", "pin", "enabled", "running")
    for row in rows:
        code = tracked[row.id].artifact
        yield {name: getattr(row, name) for name in plain} | {
            "server": row.server_id,
            "device": row.device_id,
            "project": row.project or None,
            "version": tracked[row.id].version,
            "sha256": code and code.sha256,
            "first_seen": iso(row.first_seen),
            "reported": tracked[row.id].install,
        }


OPERATIONS = [
    Operation("GET", "/servers", list_servers, Page[ServerSummary]),
    Operation("GET", "/servers/{server}", get_server, Server),
    Operation("GET", "/installs", list_installs, Page[Install]),
]
