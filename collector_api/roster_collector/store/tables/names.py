"""What else a server goes by, kept apart so that finding it reads no installs."""

import sqlalchemy as sa
from sqlalchemy import Text

from roster_collector.store.tables.core import key, metadata

# Every package through which a laptop has reached a server that is not itself a package.
bridges = sa.Table(
    "bridges", metadata, key("server_id", Text), key("ecosystem", Text), key("package", Text)
)

# What people have called it in their configs, unless that is part of its identity.
entry_names = sa.Table("entry_names", metadata, key("server_id", Text), key("name", Text))
