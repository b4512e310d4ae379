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


def upgrade() -> None:
    for name, table, column, condition in _INDEXES:
        only = sa.text(condition)
        op.create_index(name, table, [column], sqlite_where=only, postgresql_where=only)
    # Without the id, PostgreSQL reads all of an alert's rows to show the first page.
    op.drop_index("ix_evidence_alert_id_state_rank", "evidence")
    op.create_index(
        "ix_evidence_alert_id_state_rank_id", "evidence", ["alert_id", "state", "rank", "id"]
    )
