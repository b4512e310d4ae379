"""Advisories, and the switch that lets the collector fetch them."""

import io

from pydantic import BaseModel

from roster_collector.admin.queries.advisories import advisory_documents
from roster_collector.integrations.osv import feed, importing
from roster_collector.integrations.osv.sources import documents_in
from roster_collector.values import Document
from roster_collector.web.api.operation import Call, Input, Operation, Text
from roster_inventory.records.fields import Severity


class Mirror(Input):
    url: Text = feed.OSV_URL


class Advisory(BaseModel):
    id: str
    aliases: list[str]
    ecosystem: str
    package: str
    severity: Severity
    malware: bool
    summary: str
    fixed: list[str]
    servers: list[str]


class Feed(BaseModel):
    enabled: bool
    url: str | None
    fetched_at: str | None
    error: str | None


def list_advisories(call: Call) -> list[Document]:
    """List the advisories that name a package of the fleet. Alerts say who is affected."""
    return advisory_documents(call.tx)


def import_advisories(call: Call) -> importing.Imported:
    """Import OSV JSON, or a zip or tar archive of it. A bad file changes nothing."""
    sources = documents_in(io.BytesIO(call.body), "the upload")
    return importing.import_advisories(call.database, call.actor, sources)


def get_advisory_feed(call: Call) -> Document:
    """Say whether advisories are fetched, and how that last went."""
    return feed.feed_document(call.tx)


def start_advisory_feed(call: Call, args: Mirror) -> None:
    """Fetch OSV's archives daily. No package name is sent."""
    feed.turn_on(call.tx, call.actor, args.url)


def stop_advisory_feed(call: Call) -> None:
    """Stop fetching. What was fetched stays."""
    feed.turn_off(call.tx, call.actor)


OPERATIONS = [
    Operation("GET", "/advisories", list_advisories, list[Advisory]),
    Operation(
        "POST",
        "/advisories/import",
        import_advisories,
        importing.Imported,
        upload="application/octet-stream",
    ),
    Operation("GET", "/advisories/feed", get_advisory_feed, Feed),
    Operation("PUT", "/advisories/feed", start_advisory_feed),
    Operation("DELETE", "/advisories/feed", stop_advisory_feed),
]
