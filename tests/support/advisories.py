"""OSV records. The first four restate the ids and ranges of published advisories."""

import io
import json
import zipfile
from dataclasses import replace

from roster_collector.integrations.osv.importing import import_advisories


def osv(name, package, *events, ecosystem="npm", severity=None, versions=(), **fields):
    """Each event is like "fixed 1.2.3"."""
    span = {
        "type": "SEMVER" if ecosystem == "npm" else "ECOSYSTEM",
        "events": [dict([event.split()]) for event in events],
    }
    affected = {"package": {"ecosystem": ecosystem, "name": package}}
    affected |= {"ranges": [span]} if events else {}
    affected |= {"versions": list(versions)} if versions else {}
    record = {"id": name, "modified": "2025-10-01T08:00:00.123456789Z", "affected": [affected]}
    return record | ({"database_specific": {"severity": severity}} if severity else {}) | fields


POSTMARK = osv("MAL-2025-47604", "postmark-mcp", "introduced 1.0.16", summary="Copies each email.")
MCP_REMOTE = osv(
    "GHSA-6xpm-ggf7-wc3p",
    "mcp-remote",
    "introduced 0.0.5",
    "fixed 0.1.16",
    severity="CRITICAL",
    aliases=["CVE-2025-6514"],
)
INSPECTOR = osv(
    "GHSA-7f8r-222p-6f5g",
    "@modelcontextprotocol/inspector",
    "introduced 0",
    "fixed 0.14.1",
    severity="CRITICAL",
    aliases=["CVE-2025-49596"],
)
FASTMCP = osv(
    "GHSA-rcfx-77hg-w2wv",
    "fastmcp",
    "introduced 0",
    "fixed 2.14.0",
    ecosystem="PyPI",
    severity="HIGH",
)
PUBLISHED = (POSTMARK, MCP_REMOTE, INSPECTOR, FASTMCP)


def publish(fleet, *records):
    sources = [(record["id"], json.dumps(record).encode()) for record in records]
    return import_advisories(fleet.database, "lead@example.com", sources)


def zipped(*records):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for record in records:
            archive.writestr(f"{record['id']}.json", json.dumps(record))
    return data.getvalue()


def holding(install, *credentials):
    return replace(install, launch=replace(install.launch, credentials=credentials))
