"""What an admin sets for the whole fleet. Each table has at most one row; see `store.settings`."""

import sqlalchemy as sa
from sqlalchemy import JSON, BigInteger, Integer, LargeBinary, Text

from roster_collector.store.tables.core import key, metadata, optional, required

# Stored, so that every replica prunes by the same rules.
retention = sa.Table(
    "retention",
    metadata,
    key("id", Text),
    # Only what an admin has set. See `admin.operations.retention.PERIODS`.
    required("days", JSON),
    required("due_at", BigInteger),
)


# Nobody sets this one. See `fleet.jobs.clock`.
clock = sa.Table(
    "clock",
    metadata,
    key("seen_at", BigInteger),
    # Where it stood when it was last set back, so that its return is no jump.
    optional("left_at", BigInteger),
    # Each stretch of time that nobody saw pass, as its start and end, oldest first.
    required("jumps", JSON),
)


policy_terms = sa.Table(
    "policy_terms",
    metadata,
    key("mode", Text),
    optional("rate", Integer),
    required("contact", Text),
    # Violations that are enforced although the mode is `report`, with spaces between.
    optional("enforced", Text),
)


# The rules file as it was given.
install_rules = sa.Table("install_rules", metadata, key("sha256", Text), required("file", Text))


# The rules file as it was given.
team_rules = sa.Table("team_rules", metadata, key("sha256", Text), required("file", LargeBinary))


# No row means that nothing is fetched.
advisory_feed = sa.Table(
    "advisory_feed",
    metadata,
    key("url", Text),
    required("due_at", BigInteger),
    optional("fetched_at", BigInteger),
    optional("error", Text),
    # The ETag of each ecosystem's archive, as last imported.
    required("etags", JSON),
)
