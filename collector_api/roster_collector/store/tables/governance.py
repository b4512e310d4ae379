"""What the last survey found of each server."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Text

from roster_collector.store.tables.core import key, metadata, required

surveys = sa.Table(
    "surveys",
    metadata,
    key("server_id", Text),
    required("at", BigInteger),
    # See `admin.governance.traits.Traits`.
    required("traits", Text),
)
