"""Fetch OSV's archives daily, once an admin turns that on.

Whole ecosystems are downloaded and matched here, so no package name leaves the collector.
"""

import tempfile
import time
from contextlib import suppress
from typing import IO

import httpx

from roster_audit.net import is_loopback, tls_context
from roster_cli.errors import CommandError
from roster_cli.output import printable
from roster_collector.fleet.alerts.decision_log import COLLECTOR, log_decision
from roster_collector.integrations.osv.importing import Progress, import_advisories
from roster_collector.integrations.osv.sources import documents_in
from roster_collector.rules.advisories import ECOSYSTEMS
from roster_collector.store import settings
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.settings import advisory_feed
from roster_collector.values import Document, iso

OSV_URL = "https://osv-vulnerabilities.storage.googleapis.com"
MAX_ARCHIVE_BYTES = 2 * 2**30
EVERY_SECONDS = 86_400
RETRY_SECONDS = 3600
# All four archives get less than the wait before another replica tries.
_DOWNLOAD_SECONDS = 600


def turn_on(tx: Transaction, actor: str, url: str = OSV_URL) -> None:
    """`url` is OSV's bucket, or a mirror that has `<ecosystem>/all.zip` below it."""
    url = _checked(url)
    settings.save(tx, advisory_feed, url=url, due_at=tx.now, etags={})
    log_decision(tx, actor, "advisory-fetch-on", url=url)


def turn_off(tx: Transaction, actor: str) -> None:
    if settings.clear(tx, advisory_feed):
        log_decision(tx, actor, "advisory-fetch-off")


def feed_document(tx: Transaction) -> Document:
    row = settings.load(tx, advisory_feed)
    return {
        "enabled": row is not None,
        "url": row and row.url,
        "fetched_at": row and iso(row.fetched_at),
        "error": row and row.error,
    }


def fetch_when_due(database: Database) -> None:
    """The background job. Of several replicas, the one that moves the due time does the work."""
    with database.read() as tx:
        if (feed := settings.load(tx, advisory_feed)) is None or feed.due_at > tx.now:
            return
    with database.write() as tx:
        due = advisory_feed.c.due_at <= tx.now
        claimed = settings.change(tx, advisory_feed, due, due_at=tx.now + RETRY_SECONDS)
    if claimed:
        fetch(database)


def fetch(database: Database, progress: Progress = lambda *_: None) -> bool:
    """Fetch now, and return whether that worked. `feed_document` tells of what did not."""
    with database.read() as tx:
        feed = settings.load(tx, advisory_feed)
    if feed is None:
        raise CommandError("fetching is off; turn it on with `advisory fetch on`.")
    etags, errors, failed = dict(feed.etags), [], False
    for name in ECOSYSTEMS.values():
        url = f"{feed.url}/{name}/all.zip"
        try:
            with tempfile.TemporaryFile() as archive:
                etag = _download(url, etags.get(name), archive, progress)
                if etag is not None:
                    sources = documents_in(archive, url)
                    # One odd record must not hold back the rest of the day's news.
                    result = import_advisories(
                        database, COLLECTOR, sources, skip_bad=True, progress=progress
                    )
                    errors += [f"skipped: {problem}." for problem in result.problems[:1]]
                    etags[name] = etag
        except (CommandError, httpx.HTTPError, OSError) as error:
            errors.append(f"{name}: {str(error) or type(error).__name__}")
            failed = True
    with database.write() as tx:
        values = {
            "etags": etags,
            "error": printable(" ".join(errors)) or None,
            "due_at": tx.now + (RETRY_SECONDS if failed else EVERY_SECONDS),
            "fetched_at": feed.fetched_at if failed else tx.now,
        }
        settings.change(tx, advisory_feed, advisory_feed.c.url == feed.url, **values)
    return not failed


def _download(url: str, etag: str | None, archive: IO[bytes], progress: Progress) -> str | None:
    """Return the new ETag, empty if the server gave none, or None if the archive is unchanged."""
    headers = {"Accept-Encoding": "identity"} | ({"If-None-Match": etag} if etag else {})
    trust = tls_context()
    # Plain HTTP is for loopback, which no proxy should see.
    deadline, proxied = time.monotonic() + _DOWNLOAD_SECONDS, url.startswith("https:")
    with httpx.stream(
        "GET", url, headers=headers, verify=trust, timeout=30, trust_env=proxied
    ) as response:
        if response.status_code == 304:
            return None
        if response.status_code != 200:
            raise CommandError(f"{url} answered {response.status_code}; check the address.")
        for chunk in response.iter_raw():
            archive.write(chunk)
            progress("Downloaded MiB", archive.tell() // 2**20)
            if archive.tell() > MAX_ARCHIVE_BYTES or time.monotonic() > deadline:
                raise CommandError(f"{url} is too large or too slow; import it as a file.")
        archive.seek(0)
        tag: str = response.headers.get("etag", "")
        return tag if tag.isascii() else ""


def _checked(text: str) -> str:
    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(text.strip())
        plain = url.host and len(text) <= 500 and not (url.userinfo or url.query or url.fragment)
        if plain and (url.scheme == "https" or (url.scheme == "http" and is_loopback(url.host))):
            return str(url).rstrip("/")
    raise CommandError("give the mirror as an https:// address, with no password or query.")
