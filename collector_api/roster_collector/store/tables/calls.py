"""Tool calls, and where each user's log has got to."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Text

from roster_collector.store.tables.core import key, metadata, optional, required

calls = sa.Table(
    "calls",
    metadata,
    key(),
    required("device_id", Text),
    # The device's person when the call arrived.
    optional("person", Text),
    required("user", Text),
    required("client", Text),
    # A wrapper can run a server that no config lists, so `servers` may lack this id.
    required("server_id", Text),
    required("server", Text),
    required("tool", Text),
    # By the laptop's clock, but never after `received_at`.
    required("at", BigInteger),
    required("received_at", BigInteger),
    required("outcome", Text),
    required("milliseconds", BigInteger),
    required("count", BigInteger),
    optional("violation", Text),
    optional("version", Text),
    optional("sha256", Text),
    optional("path", Text),
    required("hash", Text),
    # See `rules.call_chain`.
    required("chain", Text),
    required("missing", BigInteger),
    # The other violations that held, with spaces between.
    optional("also", Text),
    sa.UniqueConstraint("device_id", "hash"),
    sa.Index(None, "at", "id"),
    sa.Index(None, "server_id", "at", "id"),
    sa.Index(None, "device_id", "at", "id"),
    sa.Index(
        "ix_calls_damaged",
        "at",
        "id",
        sqlite_where=sa.text("chain != 'intact'"),
        postgresql_where=sa.text("chain != 'intact'"),
    ),
    sqlite_autoincrement=True,
)

call_logs = sa.Table(
    "call_logs",
    metadata,
    key("device_id", Text),
    key("user", Text),
    # The last link.
    required("log", Text),
    required("number", BigInteger),
    required("hash", Text),
)
