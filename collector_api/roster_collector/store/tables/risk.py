"""The team's rules, and the state of the background assessment."""

import sqlalchemy as sa
from sqlalchemy import LargeBinary, Text

from roster_collector.store.tables.core import key, metadata, required

# At most one row: the rules file as it was given.
team_rules = sa.Table("team_rules", metadata, key("sha256", Text), required("file", LargeBinary))

# Servers whose package is one slip away from an approved one.
look_alikes = sa.Table("look_alikes", metadata, key("server_id", Text), required("resembles", Text))

# Devices that wait for `risk.assessment`.
unassessed = sa.Table("unassessed", metadata, key("device_id", Text))
