"""No row means that the server is never contacted."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Text

from roster_collector.store.tables.core import key, metadata, optional, required

probes = sa.Table(
    "probes",
    metadata,
    key("server_id", Text),
    required("url", Text),
    required("allow_private", Boolean),
    required("every_seconds", BigInteger),
    required("due_at", BigInteger, index=True),
    optional("probed_at", BigInteger),
    optional("error", Text),
    # The outcome, findings and coverage of the last probe that reached the server.
    optional("result", sa.JSON),
    # See `fleet.probes.observation.Observed`.
    required("sight", Text),
)
