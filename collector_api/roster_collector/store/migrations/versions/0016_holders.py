"""Whose rights a token or link acts on, and who is behind an address at the OpenID provider."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("api_tokens", sa.Column("holder", sa.Text()))
    op.add_column("api_tokens", sa.Column("stopped_at", sa.BigInteger()))
    op.add_column("sign_in_links", sa.Column("holder", sa.Text()))
    op.create_table(
        "sso_users",
        sa.Column("email", sa.Text(), nullable=False),
        sa.Column("provider", sa.Text()),
        sa.Column("subject", sa.Text()),
        sa.Column("removed", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("email", name=op.f("pk_sso_users")),
    )
    _replay_the_log(op.get_bind())


def _replay_the_log(connection: sa.Connection) -> None:
    """Find each token's holder, and stop those whose holder has lost access since."""
    names = ("id", "at", "actor", "action", "reason")
    log = sa.table("decisions", *map(sa.column, names), sa.column("detail", sa.JSON))
    actions = ("api-token-create", "user-add", "user-remove", "left")
    by_actor: dict[str, str | None] = {}
    tokens: dict[str, dict[str, object]] = {}
    for row in connection.execute(sa.select(log).where(log.c.action.in_(actions)).order_by("id")):
        if row.action == "api-token-create":
            is_person = "@" in row.actor and not row.actor.startswith(("cli:", "token:"))
            holder = row.actor if is_person else by_actor.get(row.actor)
            by_actor[f"token:{row.reason}"] = holder
            tokens[row.detail["token"]] = {"holder": holder, "at": None}
        elif row.detail.get("role") != "admin":
            person = row.detail.get("account") or row.detail.get("person")
            for token in tokens.values():
                if token["holder"] == person and token["at"] is None:
                    token["at"] = row.at
    update = sa.text("UPDATE api_tokens SET holder = :holder, stopped_at = :at WHERE id = :id")
    for token_id, token in tokens.items():
        connection.execute(update, token | {"id": token_id})
