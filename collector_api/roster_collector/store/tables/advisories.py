"""Published advisories."""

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
    # See `rules.advisories.Advisory`. A withdrawn advisory keeps one row with no package and no
    # document, so that an older copy cannot bring it back.
    optional("document", Text),
    sa.Index(None, "package", "ecosystem"),
)
