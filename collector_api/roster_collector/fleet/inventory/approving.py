"""Add to a standing approval by rule. A person's approval is `admin.review.approvals`."""

from collections.abc import Collection
from dataclasses import replace

from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.fleet.inventory.reassess import reassess_unapproved
from roster_collector.fleet.inventory.servers import load_servers, save_review
from roster_collector.rules.coverage import including
from roster_collector.rules.model import Fingerprint, Server, Tracked
from roster_collector.store.database import Transaction


def widen(
    tx: Transaction,
    actor: str,
    action: str,
    server: Server,
    reason: str,
    installs: Collection[Tracked] = (),
    builds: Collection[Fingerprint] = (),
) -> Server:
    """Cover these too. The expiry stays, and no evidence is answered."""
    earlier = server.review.approval
    if earlier is None or (approval := including(earlier, installs, builds)) == earlier:
        return server
    known = set(earlier.fingerprints)
    added = [vars(item) for item in approval.fingerprints if item not in known]
    log_decision(tx, actor, action, reason, server_id=server.id, fingerprints=added)
    server = replace(server, review=replace(server.review, approval=approval))
    save_review(tx, server)
    reassess_unapproved(tx, server)
    return load_servers(tx, [server.id])[server.id]
