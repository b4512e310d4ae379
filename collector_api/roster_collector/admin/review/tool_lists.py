"""Attaching a saved tool list to a server, for a reviewer to read. It approves nothing."""

import hashlib
import json
from typing import Any, NamedTuple

import sqlalchemy as sa

from roster_audit.offering import name_of
from roster_audit.saved import as_offering, messages
from roster_cli.errors import CommandError
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.rules.model import Server
from roster_collector.store.database import Transaction
from roster_collector.store.tables.registries import attached_tools
from roster_inventory.codec import encode, fit, parse
from roster_inventory.records.fields import MAX_DOCUMENT, MAX_ITEMS
from roster_inventory.records.tools import Tool, ToolList

MAX_FILE_BYTES = 4 * 2**20
ATTACHED = "attached"


class Attached(NamedTuple):
    tools: ToolList
    by: str
    at: int


def tool_record(definition: Any) -> Tool:
    text = json.dumps(definition, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
    data = text.encode(errors="backslashreplace")
    return Tool(
        name=name_of(definition),
        sha256=hashlib.sha256(data).hexdigest(),
        definition=data.decode(),
        shortened=len(data.decode()) > MAX_DOCUMENT,
    )


def saved_tools(file: bytes) -> ToolList:
    """Takes whatever `mcp-roster audit` takes for a saved listing."""
    if len(file) > MAX_FILE_BYTES:
        raise CommandError(
            f"the tool list is over {MAX_FILE_BYTES >> 20} MiB; attach only its tools."
        )
    offering = as_offering(messages(file) or [])
    if not (offering and offering.tools and all(map(name_of, offering.tools))):
        raise CommandError("that file lists no named tools; give a saved `tools/list` result.")
    if not offering.complete:
        raise CommandError("that list has a next page; save every page into the one file.")
    if len(offering.tools) > MAX_ITEMS:
        raise CommandError(f"that file lists over {MAX_ITEMS:,} tools; attach one server's.")
    try:
        tools = tuple(map(tool_record, offering.tools))
    except RecursionError:
        raise CommandError("a tool in that file is nested too deep to be read.") from None
    return fit(ToolList(source=ATTACHED, tools=tools, instructions=offering.instructions))


def attach(tx: Transaction, actor: str, server: Server, tools: ToolList | None) -> None:
    """It replaces the one before. None only takes that away."""
    had = tx.execute(
        attached_tools.delete().where(attached_tools.c.server_id == server.id)
    ).rowcount
    if tools:
        row = {"server_id": server.id, "attached_by": actor, "attached_at": tx.now}
        tx.execute(attached_tools.insert(), row | {"document": encode(tools).decode()})
        log_decision(tx, actor, "tools-attach", server_id=server.id, tools=len(tools.tools))
    elif had:
        log_decision(tx, actor, "tools-detach", server_id=server.id)


def attached_to(tx: Transaction, server_id: str) -> Attached | None:
    row = tx.execute(sa.select(attached_tools).filter_by(server_id=server_id)).first()
    return row and Attached(parse(ToolList, row.document), row.attached_by, row.attached_at)
