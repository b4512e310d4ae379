"""Which digests of scheme 1 and scheme 2 were reported for the same bytes."""

import sqlalchemy as sa
from sqlalchemy import Boolean, Text

from roster_collector.store.tables.core import key, metadata, required

# See `rules.schemes.Link`.
digest_links = sa.Table(
    "digest_links",
    metadata,
    key("former", Text),
    key("latter", Text),
    required("carries", Boolean),
    sa.Index(None, "latter"),
)
