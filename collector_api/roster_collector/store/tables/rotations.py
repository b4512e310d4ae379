"""What proves a device's later keys."""

import sqlalchemy as sa
from sqlalchemy import LargeBinary, Text

from roster_collector.store.tables.core import key, metadata, required

# Each change of key as it arrived, signed by the old key and by the new one.
rotations = sa.Table(
    "rotations", metadata, key("public_key", Text), required("envelope", LargeBinary)
)
