"""The state of the background assessment."""

import sqlalchemy as sa
from sqlalchemy import Text

from roster_collector.store.tables.core import key, metadata, required

# Servers whose package is one slip away from an approved one.
look_alikes = sa.Table("look_alikes", metadata, key("server_id", Text), required("resembles", Text))

# Devices that wait for `fleet.jobs.risk`.
unassessed = sa.Table("unassessed", metadata, key("device_id", Text))
