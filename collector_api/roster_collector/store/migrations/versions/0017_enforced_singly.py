"""Violations that are enforced one by one, and all those that held for a call."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.add_column("policy_terms", sa.Column("enforced", sa.Text()))
    op.add_column("policy_holders", sa.Column("enforced", sa.Text()))
    op.add_column("calls", sa.Column("also", sa.Text()))
