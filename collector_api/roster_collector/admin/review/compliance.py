"""How a server stands against its terms, and whether that lets it be approved."""

import sqlalchemy as sa

from roster_audit.gate.attestations import Attestations
from roster_audit.gate.conditions import Condition, hard_gate, listed, statements
from roster_cli.errors import CommandError
from roster_collector.fleet.probes.observation import observed_of
from roster_collector.rules.model import Server
from roster_collector.store.database import Transaction
from roster_collector.store.tables.servers import exhibits
from roster_collector.values import Document
from roster_inventory.codec import parse


def attestations_of(tx: Transaction, server_id: str) -> Attestations:
    query = sa.select(exhibits.c.document).where(exhibits.c.server_id == server_id)
    return parse(Attestations, tx.execute(query).scalar() or "{}")


def compliance_document(tx: Transaction, server: Server) -> Document:
    terms, handed_in = server.review.terms, attestations_of(tx, server.id)
    conditions: list[Condition] = []
    if terms and terms.gate:
        conditions = hard_gate(terms, handed_in, observed_of(tx, server.id).uses)
    traffic = handed_in.traffic or ()
    obstacles = [
        f"{group.requests:,} captured requests are denied, as {group.name} ({listed(group.hosts)})"
        for group in traffic
        if not group.allowed
    ]
    obstacles += [f"{one.name}: {one.standing} ({one.detail})" for one in conditions if not one.met]
    return {
        "terms": terms,
        "traffic": traffic,
        "gate": conditions,
        "statements": statements(terms.attested) if terms else [],
        "obstacles": obstacles,
    }


def require_terms_met(tx: Transaction, server: Server) -> None:
    if server.review.terms and (obstacles := compliance_document(tx, server)["obstacles"]):
        raise CommandError(
            f"{server.label} does not meet its terms: {'; '.join(obstacles)}; settle that first."
        )
