"""The sections of a server's page for its terms and its scheduled probe."""

from starlette.responses import Response

from roster_audit.gate.attestations import MAX_CAPTURE_BYTES, MAX_LISTING_BYTES
from roster_cli.errors import CommandError
from roster_collector.admin.review import probes, terms
from roster_collector.admin.review.compliance import compliance_document
from roster_collector.admin.review.subjects import find_server
from roster_collector.rules.model import Server
from roster_collector.store.database import Transaction
from roster_collector.web.console.serving.request import Form, Visit


def terms_section(visit: Visit, tx: Transaction, server: Server) -> object:
    return compliance_document(tx, server)


def probe_section(visit: Visit, tx: Transaction, server: Server) -> object:
    if not probes.is_remote(server):
        return None
    return {"probe": next(iter(probes.probe_documents(tx, server.id)), None)}


def set_terms(visit: Visit) -> Response:
    file = visit.upload("file")
    with visit.deciding() as tx:
        terms.set_terms(tx, visit.actor, find_server(tx, visit.path()), file)
    return visit.done("The terms are set.")


def clear_terms(visit: Visit) -> Response:
    with visit.deciding() as tx:
        terms.set_terms(tx, visit.actor, find_server(tx, visit.path()), None)
    return visit.done("The terms are taken away.")


def capture(visit: Visit) -> Response:
    terms.hand_in_capture(visit.site.database, visit.actor, visit.path(), visit.upload("file"))
    return visit.done("The capture is compared. Only its hosts and counts are kept.")


def read_only(visit: Visit) -> Response:
    file = visit.upload("file")
    terms.hand_in_read_only(visit.site.database, visit.actor, visit.path(), file)
    return visit.done("The tool list is recorded.")


def probe_on(visit: Visit) -> Response:
    try:
        hours = float(visit.field("hours"))
    except ValueError:
        raise CommandError("give the hours as a number, like 24.") from None
    private = bool(visit.field("allow_private"))
    with visit.deciding() as tx:
        server = find_server(tx, visit.path())
        probes.turn_on(tx, visit.actor, server, visit.field("url"), hours, private)
    return visit.done("It will be probed shortly. Load this page again for the result.")


def probe_off(visit: Visit) -> Response:
    with visit.deciding() as tx:
        probes.turn_off(tx, visit.actor, find_server(tx, visit.path()))
    return visit.done("It is no longer probed.")


PAGES = [
    Form("/servers/{id}/terms", set_terms),
    Form("/servers/{id}/terms/clear", clear_terms),
    Form("/servers/{id}/terms/capture", capture, max_bytes=MAX_CAPTURE_BYTES),
    Form("/servers/{id}/terms/read-only-tools", read_only, max_bytes=MAX_LISTING_BYTES),
    Form("/servers/{id}/probe", probe_on),
    Form("/servers/{id}/probe/off", probe_off),
]
