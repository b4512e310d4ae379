"""The sections of a server's page for its terms and its scheduled probe."""

from starlette.responses import Response

from roster_audit.gate.attestations import MAX_CAPTURE_BYTES, MAX_LISTING_BYTES
from roster_cli.errors import CommandError
from roster_collector.admin.review import probes, terms
from roster_collector.admin.review.compliance import compliance_document
from roster_collector.admin.review.subjects import find_server
from roster_collector.rules.model import Server
from roster_collector.store.database import Transaction
from roster_collector.web.console.serving.request import Form, PageRequest


def terms_section(request: PageRequest, tx: Transaction, server: Server) -> object:
    return compliance_document(tx, server)


def probe_section(request: PageRequest, tx: Transaction, server: Server) -> object:
    if not probes.is_remote(server):
        return None
    return {"probe": next(iter(probes.probe_documents(tx, server.id)), None)}


def set_terms(request: PageRequest) -> Response:
    file = request.upload("file")
    with request.deciding() as tx:
        terms.set_terms(tx, request.actor, find_server(tx, request.path()), file)
    return request.done("The terms are set.")


def clear_terms(request: PageRequest) -> Response:
    with request.deciding() as tx:
        terms.set_terms(tx, request.actor, find_server(tx, request.path()), None)
    return request.done("The terms are taken away.")


def capture(request: PageRequest) -> Response:
    terms.hand_in_capture(
        request.site.database, request.actor, request.path(), request.upload("file")
    )
    return request.done("The capture is compared. Only its hosts and counts are kept.")


def read_only(request: PageRequest) -> Response:
    file = request.upload("file")
    terms.hand_in_read_only(request.site.database, request.actor, request.path(), file)
    return request.done("The tool list is recorded.")


def probe_on(request: PageRequest) -> Response:
    try:
        hours = float(request.field("hours"))
    except ValueError:
        raise CommandError("give the hours as a number, like 24.") from None
    private = bool(request.field("allow_private"))
    with request.deciding() as tx:
        server = find_server(tx, request.path())
        probes.turn_on(tx, request.actor, server, request.field("url"), hours, private)
    return request.done("It will be probed shortly. Load this page again for the result.")


def probe_off(request: PageRequest) -> Response:
    with request.deciding() as tx:
        probes.turn_off(tx, request.actor, find_server(tx, request.path()))
    return request.done("It is no longer probed.")


PAGES = [
    Form("/servers/{id}/terms", set_terms),
    Form("/servers/{id}/terms/clear", clear_terms),
    Form("/servers/{id}/terms/capture", capture, max_bytes=MAX_CAPTURE_BYTES),
    Form("/servers/{id}/terms/read-only-tools", read_only, max_bytes=MAX_LISTING_BYTES),
    Form("/servers/{id}/probe", probe_on),
    Form("/servers/{id}/probe/off", probe_off),
]
