"""Which reports each device should have, and what the collector has seen of its clock."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"

_NO_REPORT = "0" * 32
_DAY = 86_400
_ITS = "FROM reports WHERE reports.device_id = devices.id"


def upgrade() -> None:
    for name in ("latest_report", "pruned_report"):
        op.add_column(
            "devices", sa.Column(name, sa.Text(), nullable=False, server_default=_NO_REPORT)
        )
    op.add_column(
        "devices", sa.Column("reports_held", sa.BigInteger(), nullable=False, server_default="0")
    )
    op.create_table(
        "clock",
        sa.Column("seen_at", sa.BigInteger(), nullable=False),
        sa.Column("left_at", sa.BigInteger()),
        sa.Column("jumps", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("seen_at", name=op.f("pk_clock")),
    )
    connection = op.get_bind()
    connection.exec_driver_sql(
        f"UPDATE devices SET reports_held = (SELECT count(*) {_ITS}), latest_report = "  # noqa: S608
        f"(SELECT payload_digest {_ITS} ORDER BY sequence DESC LIMIT 1) "
        f"WHERE EXISTS (SELECT 1 {_ITS})"
    )
    maybe_pruned = sa.text(
        "UPDATE devices SET pruned_report = '' "  # noqa: S608
        f"WHERE enrolled_at < :before AND (SELECT min(sequence) {_ITS}) > 1"
    )
    connection.execute(maybe_pruned, {"before": _pruned_before(connection)})


def _pruned_before(connection: sa.Connection) -> int:
    """No pruning so far can have reached a report that is newer than this."""
    log = sa.table("decisions", sa.column("action"), sa.column("detail", sa.JSON))
    chosen = connection.execute(sa.select(log.c.detail).where(log.c.action == "retention"))
    days = min([90, *(detail["days"].get("reports") or 90 for detail in chosen.scalars())])
    heard = connection.exec_driver_sql("SELECT max(last_seen) FROM devices").scalar() or 0
    return int(max(time.time(), heard) - days * _DAY)
