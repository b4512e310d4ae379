"""The links between two schemes' digests."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_table(
        "digest_links",
        sa.Column("former", sa.Text(), nullable=False),
        sa.Column("latter", sa.Text(), nullable=False),
        sa.Column("carries", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("former", "latter", name=op.f("pk_digest_links")),
    )
    op.create_index(op.f("ix_digest_links_latter"), "digest_links", ["latter"])
