"""Aliases and successions of servers."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.create_table(
        "server_aliases",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("scheme", sa.Integer(), nullable=False),
        sa.Column("server_id", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", "scheme", name=op.f("pk_server_aliases")),
    )
    op.create_index(op.f("ix_server_aliases_server_id"), "server_aliases", ["server_id"])
    op.create_table(
        "successions",
        sa.Column("former_id", sa.Text(), nullable=False),
        sa.Column("server_id", sa.Text(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("approved", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("former_id", "server_id", name=op.f("pk_successions")),
    )
