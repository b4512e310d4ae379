"""Bearer tokens for the API and SCIM."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Text

from roster_collector.store.tables.core import key, metadata, optional, required

api_tokens = sa.Table(
    "api_tokens",
    metadata,
    key("id", Text),
    required("sha256", Text, unique=True),
    required("name", Text),
    # admin, read or scim
    required("role", Text),
    required("created_by", Text),
    required("created_at", BigInteger),
    required("expires_at", BigInteger),
    optional("revoked_at", BigInteger),
)
