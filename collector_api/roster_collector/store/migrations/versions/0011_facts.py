"""Facts read from code, and lists of dependencies."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text(), nullable=False) for name in names]


def upgrade() -> None:
    for name in ("fact_sets", "dependency_lists"):
        op.create_table(
            name, *_texts("id", "document"), sa.PrimaryKeyConstraint("id", name=op.f(f"pk_{name}"))
        )
    op.create_table(
        "readings",
        *_texts("id", "sha256", "dependencies_sha256"),
        *_texts("former_sha256", "former_dependencies_sha256"),
        sa.Column("analyser", sa.BigInteger(), nullable=False),
        sa.Column("first_seen", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_readings")),
    )
    for name in ("sha256", "former_sha256"):
        op.create_index(op.f(f"ix_readings_{name}"), "readings", [name])
    op.create_table(
        "reading_parts",
        *_texts("reading_id"),
        sa.Column("position", sa.BigInteger(), nullable=False, autoincrement=False),
        *_texts("fact_set_id"),
        sa.PrimaryKeyConstraint("reading_id", "position", name=op.f("pk_reading_parts")),
    )
    op.create_index(op.f("ix_reading_parts_fact_set_id"), "reading_parts", ["fact_set_id"])
    op.create_table(
        "readers",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        *_texts("reading_id", "reader"),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_readers")),
        sa.UniqueConstraint("reading_id", "reader", name=op.f("uq_readers_reading_id_reader")),
    )
    columns = ("server_id", "ecosystem", "package", "version")
    op.create_table(
        "server_dependencies",
        *_texts(*columns),
        sa.PrimaryKeyConstraint(*columns, name=op.f("pk_server_dependencies")),
    )
    op.add_column("installs", sa.Column("dependency_list_id", sa.Text()))
    op.create_index(op.f("ix_installs_dependency_list_id"), "installs", ["dependency_list_id"])
