"""Who works here, and which laptops the MDM manages."""

import sqlalchemy as sa
from sqlalchemy import JSON, BigInteger, Boolean, Text

from roster_collector.store.tables.core import key, metadata, optional, required

people = sa.Table(
    "people",
    metadata,
    key(),
    # The address to show. Empty for a SCIM user who has none.
    required("email", Text),
    required("name", Text),
    required("has_left", Boolean),
    # Who spoke of them last: csv or scim.
    required("source", Text),
    sqlite_autoincrement=True,
)

# Every address that a person has had: laptops and owners go on using the old ones.
addresses = sa.Table(
    "addresses", metadata, key("email", Text), required("person_id", BigInteger, index=True)
)

scim_users = sa.Table(
    "scim_users",
    metadata,
    key("id", Text),
    required("person_id", BigInteger, unique=True),
    # In lower case.
    required("user_name", Text, unique=True),
    optional("external_id", Text, index=True),
    # The attributes of `scim.schema`, as they were sent.
    required("resource", JSON),
    required("created_at", BigInteger),
    required("updated_at", BigInteger),
)

# The rows of device exports. See `matching` for the keys.
managed_devices = sa.Table(
    "managed_devices",
    metadata,
    key("id", Text),
    required("serial_key", Text),
    required("host_key", Text, index=True),
    required("serial", Text),
    required("hostname", Text),
    required("platform", Text),
    optional("person", Text),
    # jamf, intune or csv
    required("source", Text),
    required("imported_at", BigInteger),
)

# Which of those rows an enrolled device is.
device_matches = sa.Table(
    "device_matches", metadata, key("device_id", Text), required("managed_id", Text, index=True)
)
