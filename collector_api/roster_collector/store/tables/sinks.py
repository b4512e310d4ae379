"""Where events go, and the messages that are on their way."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Integer, Text

from roster_collector.store.tables.core import key, metadata, optional, required

sinks = sa.Table(
    "sinks",
    metadata,
    key("id", Text),
    required("kind", Text),
    required("label", Text),
    # Both are secrets.
    required("url", Text),
    required("secret", Text),
    required("min_severity", Text),
    required("created_at", BigInteger),
    # Events up to this id have been made into messages, or passed over.
    required("position", BigInteger),
    # The hour in UTC. A sink without one gets each event as it happens.
    optional("digest_hour", Integer),
    # Where and when the last digest ended.
    required("digest_position", BigInteger),
    required("digested_at", BigInteger),
    optional("leased_to", Text),
    required("leased_until", BigInteger, default=0),
    required("retry_at", BigInteger, default=0),
    # In a row.
    required("failures", Integer, default=0),
    required("disabled", Boolean, default=False),
    required("dropped", BigInteger, default=0),
    optional("last_sent_at", BigInteger),
    optional("last_error", Text),
    optional("last_error_at", BigInteger),
)

# A message is stored before it is sent, so that every try has the same id and bytes.
messages = sa.Table(
    "sink_messages",
    metadata,
    key(),
    required("sink_id", Text),
    required("body", Text),
    # For a webhook: an urgent message goes first, and takes its alert's earlier ones along.
    optional("alert_id", BigInteger),
    required("routine", Boolean, server_default="1"),
    # How often the sink answered that this very message is at fault.
    required("refusals", Integer, default=0),
    # Both are set once it has been put aside to let later messages pass.
    optional("aside_at", BigInteger),
    optional("retry_at", BigInteger),
    sa.Index(None, "sink_id", "routine", "id"),
    sqlite_autoincrement=True,
)
