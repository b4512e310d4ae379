"""How servers outlive a change of identity. See `fleet.inventory.succession`."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Integer, Text

from roster_collector.store.tables.core import key, metadata, required

# Where the id that an identity gives, under that scheme, is not its server's.
server_aliases = sa.Table(
    "server_aliases",
    metadata,
    key("id", Text),
    key("scheme", Integer),
    required("server_id", Text, index=True),
)

# Which server took over from which. One that kept its id under a new identity follows itself.
successions = sa.Table(
    "successions",
    metadata,
    key("former_id", Text),
    key("server_id", Text),
    required("at", BigInteger),
    # Whether the approval went with it.
    required("approved", Boolean),
)
