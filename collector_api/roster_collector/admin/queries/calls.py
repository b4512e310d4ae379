"""Calls, newest first, as the command, the console and the API show them."""

from dataclasses import dataclass

import sqlalchemy as sa

from roster_collector.admin.operations.retention import kept_days
from roster_collector.admin.queries.search import matching, shown_as
from roster_collector.admin.queries.selection import Row, Selection, equal
from roster_collector.rules.call_chain import FAULTS
from roster_collector.store.database import Transaction
from roster_collector.store.tables.calls import calls
from roster_collector.store.tables.core import devices, servers
from roster_collector.values import Document, iso

_OF_A_CALL = (None, "unclear-message", "unapproved-tool", "rate-limit", "hook-fault")
_SHOWN = """id person user client tool outcome count milliseconds violation version sha256 path hash
    chain missing hostname""".split()  # noqa: SIM905
_TOLD = (
    *calls.c["tool", "outcome", "violation", "server", "version", "client", "person", "user"],
    *calls.c["sha256", "path"],
    devices.c.hostname,
    servers.c.label,
)
_LABELS = {
    "Damaged log": calls.c.chain != "intact",
    "Server start": (calls.c.tool == "") & calls.c.violation.not_in(_OF_A_CALL[1:]),
}


@dataclass(frozen=True, kw_only=True)
class CallFilter:
    # By tool, outcome, violation, server, code, client, person or hostname.
    search: str = ""
    server: str | None = None
    device: str | None = None
    # Only the calls at which a chain is not intact.
    damaged: bool = False
    # Only those older than the call with this time and id.
    before: tuple[int, int] | None = None


def select_calls(tx: Transaction, wanted: CallFilter) -> Selection:
    query = (
        sa.select(calls, devices.c.hostname, servers.c.label)
        .join(devices, devices.c.id == calls.c.device_id)
        .outerjoin(servers, servers.c.id == calls.c.server_id)
        .where(*equal(calls, server_id=wanted.server or None, device_id=wanted.device or None))
        .where(matching(wanted.search, *_TOLD, also=lambda word: shown_as(word, _LABELS)))
    )
    if wanted.damaged:
        # Spelt as its index is, or SQLite would not use that.
        query = query.where(sa.text("chain != 'intact'"))
    if wanted.before:
        query = query.where(sa.tuple_(calls.c.at, calls.c.id) < wanted.before)
    return Selection(tx, query.order_by(calls.c.at.desc(), calls.c.id.desc()))


def asked_for(tool: str, violation: str | None) -> str:
    """A server that the policy refuses to start is logged as a call without a tool."""
    return tool or ("(no tool)" if violation in _OF_A_CALL else "(server start)")


def call_document(row: Row) -> Document:
    return {name: row._mapping[name] for name in _SHOWN} | {
        "at": iso(row.at),
        "device": row.device_id,
        "server": row.server_id,
        "server_name": row.label or row.server,
    }


def chain_fault(row: Row) -> str | None:
    fault = FAULTS.get(row.chain)
    return f"{fault} ({row.missing:,} lost)" if fault and row.missing else fault


def retention_sentence(tx: Transaction) -> str:
    days = kept_days(tx).get("calls")
    return f"Calls are kept {f'for {days:,} days' if days else 'for ever'}."
