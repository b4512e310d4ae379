"""Indexes for pages that read a few rows among millions."""

import sqlalchemy as sa
from alembic import op

revision = "0023"
down_revision = "0022"

_INDEXES = (
    (
        "ix_installs_unfingerprinted",
        "installs",
        "device_id",
        "build_id IS NULL AND enabled AND pin != 'remote' AND present",
    ),
    ("ix_evidence_rug_pulls", "evidence", "alert_id", "kind = 'rug-pull'"),
)
# So that a page of an alert, or a count of a server's laptops, reads no other rows.
_WIDENED = (
    ("evidence", ("alert_id", "state", "rank"), "id"),
    ("installs", ("server_id", "present", "id"), "device_id"),
    # Or SQLite would think the one above as good, and walk the approved installs too.
    ("installs", ("unapproved", "server_id"), "present"),
)


def upgrade() -> None:
    for name, table, column, condition in _INDEXES:
        only = sa.text(condition)
        op.create_index(name, table, [column], sqlite_where=only, postgresql_where=only)
    for table, columns, added in _WIDENED:
        name = "_".join(("ix", table, *columns))
        op.drop_index(name, table)
        op.create_index(f"{name}_{added}", table, [*columns, added])
