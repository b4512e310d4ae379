"""What code was found to do, and what it depends on.

Each `id` is our own digest of the row, so equal rows are stored once for the fleet, and no laptop
can put facts under another's.
"""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Text

from roster_collector.store.tables.core import key, metadata, required

# A `PackageFacts`, or the `ToolList` of a reading.
fact_sets = sa.Table("fact_sets", metadata, key("id", Text), required("document", Text))

readings = sa.Table(
    "readings",
    metadata,
    key("id", Text),
    required("sha256", Text, index=True),
    # Empty where only the artifact's own files were read.
    required("dependencies_sha256", Text),
    required("former_sha256", Text, index=True),
    required("former_dependencies_sha256", Text),
    required("analyser", BigInteger),
    required("first_seen", BigInteger),
)

# A reading's packages from position 0 on, and its tools at -1.
reading_parts = sa.Table(
    "reading_parts",
    metadata,
    key("reading_id", Text),
    sa.Column("position", BigInteger, primary_key=True, autoincrement=False),
    required("fact_set_id", Text, index=True),
)

# Who gave each reading: a device's id, or `registry`.
readers = sa.Table(
    "readers",
    metadata,
    key(),
    required("reading_id", Text),
    required("reader", Text),
    required("at", BigInteger),
    sa.UniqueConstraint("reading_id", "reader"),
)

dependency_lists = sa.Table(
    "dependency_lists", metadata, key("id", Text), required("document", Text)
)

# Every version that a laptop has had under a server, for advisories to be matched against.
server_dependencies = sa.Table(
    "server_dependencies",
    metadata,
    key("server_id", Text),
    key("ecosystem", Text),
    key("package", Text),
    key("version", Text),
)
