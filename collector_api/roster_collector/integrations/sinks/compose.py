"""Turn the events past a sink's position into the messages that it is to get."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from roster_collector.integrations.sinks import chat, notices, ocsf, webhook
from roster_collector.rules.alert_kinds import URGENT
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import events
from roster_collector.store.tables.sinks import messages, sinks
from roster_collector.values import Document

DAY = 86_400
# Splunk Cloud takes 1 MB.
MAX_BATCH_BYTES = 500_000
# Events composed under one hold of the write lock. One notice costs the same however many it tells.
_AT_ONCE, _IN_ONE_NOTICE = 50, 5000
# A sink that wants none of the events still moves on, so that looking for news stays cheap.
_MAX_LAG = 1000
_NEWS = ("alert.opened", "alert.escalated")
_IS_URGENT = events.c.type.in_(_NEWS) & events.c.severity.in_(URGENT)

Sink = sa.Row[Any]


def newest_event(tx: Transaction) -> int:
    return tx.execute(sa.select(sa.func.max(events.c.id))).scalar() or 0


def news(sink: Sink) -> sa.Select[Any]:
    """The events that the sink is yet to be told of at once."""
    is_alert = events.c.type.startswith("alert.")
    wanted = is_alert & events.c.severity.in_(notices.at_least(sink.min_severity))
    if sink.digest_hour is not None:
        wanted &= _IS_URGENT
    elif sink.kind == "splunk":
        wanted |= ~is_alert
    return sa.select(events).where(events.c.id > sink.position, wanted)


def is_behind(tx: Transaction, sink: Sink) -> bool:
    lag = newest_event(tx) - sink.position
    if lag >= _MAX_LAG or _digest_is_due(sink, tx.now):
        return True
    return lag > 0 and bool(tx.execute(sa.select(news(sink).exists())).scalar())


def first_urgent(tx: Transaction, sink: Sink, start: int) -> tuple[int, bool]:
    """Look from the id `start` for an urgent event that a webhook has no message for yet.

    Returns where to look from next time, so that a backlog is read once, and whether one waits.
    """
    if sink.kind != "webhook" or sink.digest_hour is not None:
        return start, False
    newest = newest_event(tx)
    query = news(sink).where(events.c.id >= start, _IS_URGENT).order_by(events.c.id)
    found = tx.execute(query.limit(1)).first()
    return (found.id, True) if found else (newest + 1, False)


def catch_up(tx: Transaction, sink: Sink, base_url: str) -> None:
    """`tx` is from `Database.write`, so that no event with a lower id can still appear."""
    limit = _AT_ONCE if sink.digest_hour is None else _IN_ONE_NOTICE
    found = tx.execute(news(sink).order_by(events.c.id).limit(limit)).all()
    newest = max(newest_event(tx), sink.position)
    moved = {"position": found[-1].id if len(found) == limit else newest}
    bodies: list[str] = []
    if sink.kind == "webhook" and sink.digest_hour is None:
        _queue_each(tx, sink, found, base_url)
    elif found:
        bodies += _gathered(tx, sink, found, base_url)
    if _digest_is_due(sink, tx.now):
        moved |= {"digest_position": newest, "digested_at": tx.now}
        if notice := notices.digest(tx, sink, base_url):
            bodies.append(render(sink, notice, tx.now))
    tx.execute_many(messages.insert(), [{"sink_id": sink.id, "body": body} for body in bodies])
    tx.execute(sinks.update().where(sinks.c.id == sink.id), moved)


def render(sink: Sink, notice: notices.Notice, now: int) -> str:
    if sink.kind == "webhook":
        data = {name: getattr(notice, name) for name in ("title", "alerts", "counts", "url")}
        return _json(webhook.payload(notice.type, now, data))
    if sink.kind == "splunk":
        return _json(ocsf.trial(now, notice.title))
    # Teams limits bytes, and an escaped character takes six.
    draw = chat.slack if sink.kind == "slack" else chat.teams
    return json.dumps(draw(notice), ensure_ascii=False, separators=(",", ":"))


def _digest_is_due(sink: Sink, now: int) -> bool:
    if sink.digest_hour is None:
        return False
    last_call: int = now - (now - sink.digest_hour * 3600) % DAY
    return bool(last_call > max(sink.digested_at, sink.created_at))


def _queue_each(tx: Transaction, sink: Sink, found: Sequence[sa.Row[Any]], base_url: str) -> None:
    for event in found:
        alert = notices.alert_document(tx, event, base_url)
        body = _json(webhook.payload(event.type, event.at, alert))
        tx.execute(messages.insert(), {"sink_id": sink.id, "alert_id": alert["id"], "body": body})
        if event.type in _NEWS and event.severity in URGENT:
            its = (messages.c.sink_id == sink.id, messages.c.alert_id == alert["id"])
            tx.execute(messages.update().where(*its).values(routine=False))


def _gathered(
    tx: Transaction, sink: Sink, found: Sequence[sa.Row[Any]], base_url: str
) -> Iterable[str]:
    if sink.kind == "splunk":
        return _batches(_json(item) for event in found for item in _ocsf(tx, event, base_url))
    return [render(sink, notices.urgent(tx, found, base_url), tx.now)]


def _ocsf(tx: Transaction, event: sa.Row[Any], base_url: str) -> list[Document]:
    if event.type.startswith("alert."):
        return [ocsf.finding(event, notices.alert_document(tx, event, base_url))]
    return ocsf.records(event)


def _batches(lines: Iterable[str]) -> Iterator[str]:
    batch: list[str] = []
    size = 0
    for line in lines:
        if batch and size + len(line) > MAX_BATCH_BYTES:
            yield "\n".join(batch)
            batch, size = [], 0
        batch.append(line)
        size += len(line) + 1
    if batch:
        yield "\n".join(batch)


def _json(document: Document) -> str:
    return json.dumps(document, separators=(",", ":"))
