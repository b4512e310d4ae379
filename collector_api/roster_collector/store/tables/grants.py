"""Grants as last seen, and the checklist."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Text

from roster_collector.store.tables.core import key, metadata, optional, required

grants = sa.Table(
    "grants",
    metadata,
    key("id", Text),
    required("device_id", Text, index=True),
    # Empty where the server is not known.
    required("server_id", Text, index=True),
    # See `roster_inventory.records.grants.Grant`.
    required("record", Text),
    # Deleting a token's file does not revoke it, so the row stays.
    optional("gone_at", BigInteger),
    # It is on the laptop, and its server is not.
    required("orphaned", Boolean, index=True),
)

revocations = sa.Table(
    "revocations",
    metadata,
    key(),
    # A grant's id, or a digest of a credential's place and name. Empty once outdated.
    required("subject", Text, index=True),
    # leaver or server-gone
    required("reason", Text),
    optional("person", Text),
    required("device_id", Text, index=True),
    required("server_id", Text),
    required("summary", Text),
    required("opened_at", BigInteger),
    optional("attested_at", BigInteger, index=True),
    optional("attested_by", Text),
    optional("note", Text),
    sqlite_autoincrement=True,
)

# Leavers' devices whose grants and credentials are on the checklist.
listed_devices = sa.Table(
    "listed_devices", metadata, key("device_id", Text), required("person", Text)
)
