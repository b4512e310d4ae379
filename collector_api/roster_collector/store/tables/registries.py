"""The registries that an admin named, and what they publish of the fleet's servers."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, LargeBinary, Text

from roster_collector.store.tables.core import key, metadata, optional, required

# No row means that no registry is contacted.
registries = sa.Table(
    "registries",
    metadata,
    key("id", Text),
    required("ecosystem", Text),
    required("url", Text),
    required("token", Text),
    required("proxy", Text),
    # PEM. Empty for the system's trust store.
    required("ca", Text),
    # Whether it also stands for the ecosystem's default registry.
    required("mirror", Boolean),
    required("added_at", BigInteger),
    optional("checked_at", BigInteger),
    optional("error", Text),
)

# One row, once a registry is named. The replica that moves `busy_until` does the round.
registry_rounds = sa.Table(
    "registry_rounds",
    metadata,
    key("due_at", BigInteger),
    required("busy_until", BigInteger),
    # Between rounds, only servers that arrived or were decided on since these are looked up.
    required("caught_up_at", BigInteger, default=0),
    required("decision_id", BigInteger, default=0),
)

releases = sa.Table(
    "releases",
    metadata,
    key("server_id", Text),
    key("version", Text),
    # See `rules.releases.Release`.
    required("document", Text),
    # See `fleet.inventory.sources`.
    optional("sources", LargeBinary),
)

# What the registry said of a build: see `rules.releases.Standing`.
confirmations = sa.Table(
    "confirmations",
    metadata,
    key("build_id", Text),
    required("server_id", Text, index=True),
    required("state", Text),
    required("note", Text),
)

# Of dependencies: the digests of each version that was fetched, and of its native libraries.
published_digests = sa.Table(
    "published_digests", metadata, key("digest", Text), key("package", Text)
)

# At most one row. None means that only people accept routine releases.
routine_rule = sa.Table(
    "routine_rule", metadata, key("wait_seconds", BigInteger), required("set_by", Text)
)

# A tool list that someone attached to a server. See `roster_inventory.records.tools.ToolList`.
attached_tools = sa.Table(
    "attached_tools",
    metadata,
    key("server_id", Text),
    required("document", Text),
    required("attached_by", Text),
    required("attached_at", BigInteger),
)
