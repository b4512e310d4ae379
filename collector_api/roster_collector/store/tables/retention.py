"""How long things are kept. It is stored, so that every replica prunes by the same rules."""

import sqlalchemy as sa
from sqlalchemy import JSON, BigInteger, Text

from roster_collector.store.tables.core import key, metadata, required

# One row.
retention = sa.Table(
    "retention",
    metadata,
    key("id", Text),
    # Only what an admin has set. See `operations.retention.PERIODS`.
    required("days", JSON),
    required("due_at", BigInteger),
)
