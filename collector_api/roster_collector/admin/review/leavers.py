"""When someone leaves or returns, what they own or installed follows at once."""

import sqlalchemy as sa

from roster_collector.admin.access.tokens import end_delegations
from roster_collector.admin.review.servers import revise
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.fleet.inventory.devices import has_left, set_person
from roster_collector.fleet.inventory.servers import load_servers
from roster_collector.store.database import Transaction
from roster_collector.store.tables.access import accounts, sign_in_links
from roster_collector.store.tables.core import devices, leavers, servers
from roster_collector.store.tables.owners import personal_links


def set_left(tx: Transaction, actor: str, email: str, *, left: bool) -> None:
    """`email` is in lower case. Saying what is already known changes and logs nothing."""
    if has_left(tx, email) == left:
        return
    if left:
        tx.execute(leavers.insert(), {"email": email, "left_at": tx.now})
    else:
        tx.execute(leavers.delete().where(leavers.c.email == email))
    log_decision(tx, actor, "left" if left else "returned", person=email)
    if left:
        end_delegations(tx, email)
        tx.execute(sign_in_links.delete().where(sign_in_links.c.email == email))
    else:
        # Both were refused meanwhile. The address may now be a namesake's, or they were stolen.
        tx.execute(personal_links.delete().where(personal_links.c.email == email))
        tx.execute(accounts.update().where(accounts.c.email == email).values(password_hash=None))
    owned = tx.execute(sa.select(servers.c.id).where(servers.c.owner == email)).scalars().all()
    for server in load_servers(tx, owned).values():
        revise(tx, server, owner_left=left)
    for device in tx.execute(sa.select(devices).where(devices.c.person == email)).all():
        set_person(tx, device, assigned=device.assigned_person, reported=device.reported_person)
