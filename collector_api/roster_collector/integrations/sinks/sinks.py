"""Add, list, test and remove sinks. A sink's URL and secret never come back out."""

import secrets
from typing import Any

import httpx
import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.integrations.sinks import webhook
from roster_collector.integrations.sinks.compose import newest_event, news, render
from roster_collector.integrations.sinks.notices import Notice
from roster_collector.integrations.sinks.retries import retry_now
from roster_collector.integrations.sinks.sending import checked_url, send
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.sinks import messages, sinks
from roster_collector.values import Document, NotFoundError, checked_reason, iso
from roster_inventory.records.fields import SEVERITIES

KINDS = ("slack", "teams", "webhook", "splunk")
DEFAULT_DIGEST_HOUR = 8
MAX_SINKS = 50
# Counting further would slow the page that shows a dead sink.
_MAX_COUNTED = 10_000


def add_sink(
    tx: Transaction,
    actor: str,
    kind: str,
    url: str,
    *,
    min_severity: str = "info",
    label: str = "",
    token: str | None = None,
    digest: bool = False,
    digest_hour: int | None = None,
) -> Document:
    """Return its document with `secret`: for a webhook the signing secret, shown only now.

    `token` is Splunk's. `digest`, or an hour for it, makes a webhook behave as chat always does.
    """
    if kind not in KINDS:
        raise CommandError(f"choose a kind of sink from {', '.join(KINDS)}.")
    if min_severity not in SEVERITIES:
        raise CommandError(f"choose a severity from {', '.join(SEVERITIES)}.")
    address = checked_url(url)
    if kind == "splunk" and address.path.rstrip("/") in ("", "/services/collector"):
        address = address.copy_with(path="/services/collector/event")
    if len(tx.execute(sa.select(sinks.c.id)).all()) >= MAX_SINKS:
        raise CommandError(f"there are {MAX_SINKS} sinks already; remove one first.")
    sink_id, secret, position = secrets.token_hex(4), _secret(kind, token), newest_event(tx)
    row = {
        "id": sink_id,
        "kind": kind,
        "label": checked_reason(label, required=False),
        "url": str(address),
        "secret": secret,
        "min_severity": min_severity,
        "digest_hour": _digest_hour(kind, digest, digest_hour),
        "created_at": tx.now,
        "position": position,
        "digest_position": position,
        # So the first digest tells of every open alert.
        "digested_at": 0,
    }
    tx.execute(sinks.insert(), row)
    document = _document(tx, _find(tx, sink_id))
    log_decision(tx, actor, "sink-add", f"{kind} at {document['host']}", sink=sink_id)
    return document | {"secret": secret if kind == "webhook" else None}


def remove_sink(tx: Transaction, actor: str, sink_id: str) -> None:
    sink = _find(tx, sink_id)
    tx.execute(messages.delete().where(messages.c.sink_id == sink.id))
    tx.execute(sinks.delete().where(sinks.c.id == sink.id))
    log_decision(tx, actor, "sink-remove", f"{sink.kind} at {_host(sink)}", sink=sink.id)


def try_sink(database: Database, sink_id: str) -> str | None:
    """Send a test message now, and return what went wrong, if anything did.

    A sink that takes it is switched on again, and what waits for it is retried at once. A
    failure changes nothing: no alert was lost, and nothing would retry the test.
    This blocks on the network: call it from a thread, outside any transaction.
    """
    with database.read() as tx:
        sink = _find(tx, sink_id)
    notice = Notice("test", "mcp-roster: test message", note="Alerts will arrive here.")
    failure = send(sink, secrets.token_hex(8), render(sink, notice, tx.now))
    if failure:
        return failure.reason
    with database.write() as tx:
        this = sinks.update().where(sinks.c.id == sink.id)
        tx.execute(this.values(failures=0, disabled=False, last_sent_at=tx.now))
        retry_now(tx, sinks.c.id == sink.id)
    return None


def sink_documents(tx: Transaction) -> list[Document]:
    query = sa.select(sinks).order_by(sinks.c.created_at, sinks.c.id)
    return [_document(tx, sink) for sink in tx.execute(query).all()]


def _document(tx: Transaction, sink: sa.Row[Any]) -> Document:
    queued = sa.select(messages.c.aside_at).where(messages.c.sink_id == sink.id)
    composed = tx.execute(queued).scalars().all()
    refused = len(composed) - composed.count(None)
    unread = sa.select(sa.func.count()).select_from(news(sink).limit(_MAX_COUNTED).subquery())
    state = "failing" if sink.failures or refused else "ok" if sink.last_sent_at else "new"
    return {
        "id": sink.id,
        "kind": sink.kind,
        "label": sink.label,
        "host": _host(sink),
        "min_severity": sink.min_severity,
        "digest_hour": sink.digest_hour,
        "state": "disabled" if sink.disabled else state,
        "waiting": len(composed) + tx.execute(unread).scalar_one(),
        "refused": refused,
        "dropped": sink.dropped,
        "created_at": iso(sink.created_at),
        "last_sent_at": iso(sink.last_sent_at),
        "last_error": sink.last_error,
        "last_error_at": iso(sink.last_error_at),
        "retry_at": iso(sink.retry_at) if sink.retry_at > tx.now and not sink.disabled else None,
    }


def _host(sink: sa.Row[Any]) -> str:
    return httpx.URL(sink.url).netloc.decode()


def _find(tx: Transaction, sink_id: str) -> sa.Row[Any]:
    query = sa.select(sinks).where(sinks.c.id == sink_id)
    if sink_id.isalnum() and (sink := tx.execute(query).first()):
        return sink
    raise NotFoundError("no sink has that id; `sink list` shows them.")


def _secret(kind: str, token: str | None) -> str:
    token = (token or "").strip().removeprefix("Splunk ")
    if kind != "splunk":
        if token:
            raise CommandError("only a Splunk sink takes a token; leave it out.")
        return webhook.new_secret() if kind == "webhook" else ""
    if not (0 < len(token) <= 200 and token.isascii() and token.isprintable()):
        raise CommandError("Splunk needs its HTTP Event Collector token; give it as the token.")
    return token


def _digest_hour(kind: str, digest: bool, hour: int | None) -> int | None:
    if kind in ("webhook", "splunk") and not digest and hour is None:
        return None
    if kind == "splunk":
        raise CommandError("Splunk gets every event, and no digest; leave that out.")
    if hour is not None and not 0 <= hour <= 23:
        raise CommandError("give the digest's hour from 0 to 23, in UTC.")
    return DEFAULT_DIGEST_HOUR if hour is None else hour
