"""What reviewers hand in for the hard gate. The terms themselves are part of a server's review."""

import sqlalchemy as sa
from sqlalchemy import Text

from roster_collector.store.tables.core import key, metadata, required

# See `roster_audit.gate.attestations.Attestations`.
exhibits = sa.Table("exhibits", metadata, key("server_id", Text), required("document", Text))
