"""Calls, newest first, as the command, the console and the API show them."""

from typing import Any

import sqlalchemy as sa

from roster_collector.admin.operations.retention import kept_days
from roster_collector.rules.call_chain import FAULTS
from roster_collector.store.database import Transaction
from roster_collector.store.tables.calls import calls
from roster_collector.store.tables.core import devices, servers
from roster_collector.values import Document, iso

Row = sa.Row[Any]

_SHOWN = """id person user client tool outcome count milliseconds violation version sha256 path hash
    chain missing hostname""".split()  # noqa: SIM905


def newest_calls(
    *, server: str | None = None, device: str | None = None, damaged: bool = False
) -> sa.Select[Any]:
    """`damaged` keeps only the calls at which a chain is not intact."""
    query = (
        sa.select(calls, devices.c.hostname, servers.c.label)
        .join(devices, devices.c.id == calls.c.device_id)
        .outerjoin(servers, servers.c.id == calls.c.server_id)
        .order_by(calls.c.at.desc(), calls.c.id.desc())
    )
    wanted = ((calls.c.server_id, server), (calls.c.device_id, device))
    query = query.where(*(column == value for column, value in wanted if value))
    # Spelt as its index is, or SQLite would not use that.
    return query.where(sa.text("chain != 'intact'")) if damaged else query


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
