"""What is kept beside a server's own row: its other names, probes, attestations and survey."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Text

from roster_collector.store.tables.core import key, metadata, optional, required

# These two are kept apart so that finding a server reads no installs.
# Every package through which a laptop has reached a server that is not itself a package.
bridges = sa.Table(
    "bridges", metadata, key("server_id", Text), key("ecosystem", Text), key("package", Text)
)

# What people have called it in their configs, unless that is part of its identity.
entry_names = sa.Table("entry_names", metadata, key("server_id", Text), key("name", Text))


# What reviewers hand in for the hard gate. See `roster_audit.gate.attestations.Attestations`.
exhibits = sa.Table("exhibits", metadata, key("server_id", Text), required("document", Text))


# No row means that the server is never contacted.
probes = sa.Table(
    "probes",
    metadata,
    key("server_id", Text),
    required("url", Text),
    required("allow_private", Boolean),
    required("every_seconds", BigInteger),
    required("due_at", BigInteger, index=True),
    optional("probed_at", BigInteger),
    optional("error", Text),
    # The outcome, findings and coverage of the last probe that reached the server.
    optional("result", sa.JSON),
    # See `fleet.probes.observation.Observed`.
    required("sight", Text),
)


# What the last survey found of each server.
surveys = sa.Table(
    "surveys",
    metadata,
    key("server_id", Text),
    required("at", BigInteger),
    # See `admin.governance.traits.Traits`.
    required("traits", Text),
)


# Servers whose package is one slip away from an approved one.
look_alikes = sa.Table("look_alikes", metadata, key("server_id", Text), required("resembles", Text))
