"""Installs that only came with a clone. A stored one is marked when its record next changes."""

import sqlalchemy as sa
from alembic import op

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    op.add_column(
        "installs", sa.Column("unopened", sa.Boolean(), nullable=False, server_default="0")
    )
    only = sa.text("unopened AND present")
    op.create_index(
        "ix_installs_unopened", "installs", ["server_id"], sqlite_where=only, postgresql_where=only
    )
