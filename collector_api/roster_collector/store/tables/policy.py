"""The policy's terms that each device last fetched."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Integer, Text

from roster_collector.store.tables.core import key, metadata, optional, required

policy_holders = sa.Table(
    "policy_holders",
    metadata,
    key("device_id", Text),
    required("mode", Text),
    optional("rate", Integer),
    required("fetched_at", BigInteger),
)
