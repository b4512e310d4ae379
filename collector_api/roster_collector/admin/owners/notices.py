"""What people are told. An owner may not read alerts, so a notice has words of its own."""

import sqlalchemy as sa

from roster_collector.admin.access.accounts import ADMIN, list_accounts
from roster_collector.admin.owners.addressing import DAY, mailbox_of
from roster_collector.admin.queries.selection import Row
from roster_collector.admin.queries.servers import EXPIRING_DAYS
from roster_collector.rules.alert_kinds import URGENT
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import events, servers
from roster_collector.store.tables.owners import notices
from roster_collector.values import iso

_CHANGES = {
    "rug-pull": "Its code or its tools changed on a laptop.",
    "fleet-outlier": "One laptop has other code than the rest.",
    "config-drift": "Someone changed how it is started.",
    "new": "A laptop runs a version that its approval does not cover.",
}
# The events that may be news to an owner.
NEWS = events.c.type.in_(("alert.opened", "alert.escalated", "decision"))


def tell(
    tx: Transaction, email: str | None, about: str, subject: str, text: str, *, urgent: bool = False
) -> None:
    """Each `about` is told to a person once. A subject holds nobody's words but ours."""
    if address := mailbox_of(tx, email):
        row = {"email": address, "about": about, "subject": subject, "text": text}
        tx.insert_missing(notices, [row | {"urgent": urgent, "created_at": tx.now}])


def tell_admins(tx: Transaction, about: str, subject: str, text: str) -> None:
    for account in list_accounts(tx):
        if account.role == ADMIN:
            tell(tx, account.email, about, subject, text)


def named(label: str) -> str:
    """Laptops choose labels, so one should not arrive as a link."""
    return label.rpartition("://")[2]


def tell_owner(tx: Transaction, event: Row) -> None:
    server = tx.execute(sa.select(servers).filter_by(id=event.server_id)).first()
    if not (server and server.owner):
        return
    name, data = named(server.label), event.data
    if data.get("action") == "block":
        text = f"{name}, which you own, is blocked ({data['detail']['subject']}): {data['reason']}"
        subject = "An MCP server that you own is blocked"
        tell(tx, server.owner, f"block {event.id}", subject, text, urgent=True)
    elif (kind := data.get("kind")) in _CHANGES and (kind != "new" or server.status == "changed"):
        grave = event.severity in URGENT
        advice = "Ask the security team before you use it." if grave else "It waits for a review."
        text = f"{name}, which you own, has changed. {_CHANGES[kind]} {advice}"
        about = f"change {server.id} {grave} {event.at // DAY}"
        tell(tx, server.owner, about, "An MCP server that you own has changed", text, urgent=grave)


def tell_of_due_reviews(tx: Transaction) -> None:
    near = servers.c.expires_at.between(tx.now - EXPIRING_DAYS * DAY, tx.now + EXPIRING_DAYS * DAY)
    query = sa.select(*servers.c["id", "label", "owner", "expires_at"]).where(
        near, servers.c.devices > 0, servers.c.owner.is_not(None), servers.c.status != "blocked"
    )
    for server in tx.execute(query).all():
        text = (
            f"{named(server.label)}, which you own, is due for review on "
            f"{str(iso(server.expires_at))[:10]}. Tell the security team if it is still needed."
        )
        subject = "An MCP server that you own is due for review"
        tell(tx, server.owner, f"due {server.id} {server.expires_at}", subject, text)
