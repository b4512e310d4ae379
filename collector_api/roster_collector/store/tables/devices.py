"""What is kept beside a device's own row."""

import sqlalchemy as sa
from sqlalchemy import JSON, BigInteger, Boolean, Integer, LargeBinary, Text

from roster_collector.store.tables.core import key, metadata, optional, required

# Each change of key as it arrived, signed by the old key and by the new one.
rotations = sa.Table(
    "rotations", metadata, key("public_key", Text), required("envelope", LargeBinary)
)


# The policy's terms that each device last fetched.
policy_holders = sa.Table(
    "policy_holders",
    metadata,
    key("device_id", Text),
    required("mode", Text),
    optional("rate", Integer),
    required("fetched_at", BigInteger),
    # As in `policy_terms`. None if the agent goes by the mode alone.
    optional("enforced", Text),
)


# What each device's agent last said that it stops. See `records.enforcement`.
enforcements = sa.Table(
    "enforcements",
    metadata,
    key("device_id", Text),
    required("enforce", Boolean),
    required("revision", BigInteger),
    required("stops", JSON),
    required("received_at", BigInteger),
)


# Devices that wait for `fleet.jobs.risk`.
unassessed = sa.Table("unassessed", metadata, key("device_id", Text))
