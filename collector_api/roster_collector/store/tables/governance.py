"""The install list's rules, and what the last survey found of each server."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Text

from roster_collector.store.tables.core import key, metadata, required

# At most one row: the rules file as it was given.
install_rules = sa.Table("install_rules", metadata, key("sha256", Text), required("file", Text))

surveys = sa.Table(
    "surveys",
    metadata,
    key("server_id", Text),
    required("at", BigInteger),
    # See `governance.traits.Traits`.
    required("traits", Text),
)
