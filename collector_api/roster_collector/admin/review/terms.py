"""Setting a server's terms, and handing in evidence for them. Each is logged."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from roster_audit.documents import InvalidDocumentError
from roster_audit.gate.attestations import Attestations, compare_capture, listed_tools
from roster_audit.gate.terms import Terms, parse_terms
from roster_cli.errors import CommandError
from roster_collector.admin.review.compliance import attestations_of
from roster_collector.admin.review.servers import revise
from roster_collector.admin.review.subjects import find_server
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.fleet.probes.alerts import settle_probed
from roster_collector.fleet.probes.observation import observed_of
from roster_collector.rules.model import Server
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.servers import exhibits
from roster_inventory.codec import serialize


def set_terms(tx: Transaction, actor: str, server: Server, file: bytes | None) -> Server:
    """None takes the terms away."""
    with _reading("the terms"):
        terms = None if file is None else parse_terms(file)
    if _destinations(terms) != _destinations(server.review.terms):
        # Its paths were not kept, so a capture cannot be compared with other hosts.
        _keep(tx, server, replace(attestations_of(tx, server.id), traffic=None) if terms else None)
    log_decision(tx, actor, "terms", server_id=server.id, terms=json.loads(serialize(terms)))
    server = revise(tx, server, terms=terms)
    settle_probed(tx, server, observed_of(tx, server.id))
    return server


def hand_in_capture(database: Database, actor: str, name: str, file: bytes) -> Server:
    """The file is read before the write lock is taken, as it may be large."""
    with database.read() as tx:
        terms = _terms_of(find_server(tx, name))
    with _reading("the capture"):
        traffic = compare_capture(file, terms)
    with database.write() as tx:
        server = find_server(tx, name)
        if server.review.terms != terms:
            raise CommandError("the terms have just changed; hand the capture in again.")
        _keep(tx, server, replace(attestations_of(tx, server.id), traffic=traffic))
        groups = [vars(group) for group in traffic]
        log_decision(tx, actor, "capture", server_id=server.id, traffic=groups)
    return server


def hand_in_read_only(database: Database, actor: str, name: str, file: bytes) -> Server:
    with _reading("the tool list"):
        rows = listed_tools(file)
    with database.write() as tx:
        server = find_server(tx, name)
        _terms_of(server)
        _keep(tx, server, replace(attestations_of(tx, server.id), read_only=rows))
        log_decision(tx, actor, "read-only-tools", server_id=server.id, tools=len(rows))
    return server


def _terms_of(server: Server) -> Terms:
    if server.review.terms is None:
        raise CommandError(f"{server.label} has no terms to compare it with; set them first.")
    return server.review.terms


def _destinations(terms: Terms | None) -> object:
    return terms and (set(terms.hosts or ()), terms.authorization_server)


def _keep(tx: Transaction, server: Server, handed_in: Attestations | None) -> None:
    tx.execute(exhibits.delete().where(exhibits.c.server_id == server.id))
    if handed_in:
        document = serialize(handed_in).decode()
        tx.execute(exhibits.insert(), {"server_id": server.id, "document": document})


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except InvalidDocumentError as error:
        raise CommandError(f"{what} cannot be used: {error}; correct the file.") from None
