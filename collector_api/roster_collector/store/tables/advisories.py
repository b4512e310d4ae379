"""Advisories, and the setting that lets the collector fetch them."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Text

from roster_collector.store.tables.core import key, metadata, optional, required

# One row for each package that an advisory names.
advisories = sa.Table(
    "advisories",
    metadata,
    key("id", Text),
    key("ecosystem", Text),
    key("package", Text),
    required("modified", BigInteger),
    # See `advisories.model.Advisory`. A withdrawn advisory keeps one row with no package and no
    # document, so that an older copy cannot bring it back.
    optional("document", Text),
    sa.Index(None, "package", "ecosystem"),
)

# No row means that nothing is fetched.
advisory_feed = sa.Table(
    "advisory_feed",
    metadata,
    key("url", Text),
    required("due_at", BigInteger),
    optional("fetched_at", BigInteger),
    optional("error", Text),
    # The ETag of each ecosystem's archive, as last imported.
    required("etags", sa.JSON),
)
