"""Which message goes next, and what follows from the sink's answer."""

from typing import Any

import sqlalchemy as sa

from roster_collector.fleet.jobs.clock import read_clock
from roster_collector.integrations.sinks.sending import Failure
from roster_collector.store.database import Transaction
from roster_collector.store.tables.sinks import messages, sinks

MAX_SINK_WAIT = 300
# A message that is refused this often is put aside, so that later ones pass.
MAX_REFUSALS = 4
MAX_ASIDE_WAIT = 3600
GIVE_UP_AFTER = 3 * 86_400
_GONE = 410

Row = sa.Row[Any]


def next_message(tx: Transaction, sink_id: str, *, aside: bool) -> Row | None:
    which = messages.c.retry_at <= tx.now if aside else messages.c.aside_at.is_(None)
    query = sa.select(messages).where(messages.c.sink_id == sink_id, which)
    return tx.execute(query.order_by(messages.c.routine, messages.c.id).limit(1)).first()


def retry_now(tx: Transaction, *where: sa.ColumnElement[bool]) -> None:
    tx.execute(sinks.update().where(*where).values(retry_at=0))
    theirs = messages.c.sink_id.in_(sa.select(sinks.c.id).where(*where))
    tx.execute(messages.update().where(theirs, messages.c.aside_at.is_not(None)).values(retry_at=0))


def settle(tx: Transaction, sink: Row, message: Row, failure: Failure | None) -> None:
    changes: dict[str, Any]
    if failure is None:
        tx.execute(messages.delete().where(messages.c.id == message.id))
        changes = {"failures": 0, "last_sent_at": tx.now}
        # It took what it had refused, so the fault was the sink's, and the rest need not wait.
        if message.refusals:
            retry_now(tx, sinks.c.id == sink.id)
    else:
        changes = {
            "failures": sink.failures + 1,
            "retry_at": tx.now + max(_wait(sink.failures, MAX_SINK_WAIT), failure.retry_after),
            "last_error": failure.reason,
            "last_error_at": tx.now,
            "disabled": failure.status == _GONE,
        }
        if failure.blames_message:
            changes |= _refused(tx, sink, message, failure)
    tx.execute(sinks.update().where(sinks.c.id == sink.id), changes)


def _refused(tx: Transaction, sink: Row, message: Row, failure: Failure) -> dict[str, Any]:
    """Deal with the message, and return how that changes its sink."""
    this = messages.c.id == message.id
    lines = message.body.split("\n")
    if len(lines) > 1 and failure.status in (400, 413):
        # Halving a batch finds the event at fault, or a size that fits.
        half = len(lines) // 2
        first, second = "\n".join(lines[:half]), "\n".join(lines[half:])
        tx.execute(messages.update().where(this).values(body=first))
        tx.execute(messages.insert(), {"sink_id": sink.id, "body": second})
        return {"retry_at": 0}
    overdue = message.aside_at is not None and message.aside_at + GIVE_UP_AFTER <= tx.now
    if overdue and not read_clock(tx).has_leapt:
        tx.execute(messages.delete().where(this))
        return {"retry_at": 0, "dropped": sink.dropped + 1}
    tx.execute(messages.update().where(this).values(refusals=message.refusals + 1))
    if message.refusals + 1 < MAX_REFUSALS:
        return {"retry_at": tx.now + _wait(message.refusals, MAX_SINK_WAIT)}
    later = tx.now + _wait(message.refusals, MAX_ASIDE_WAIT)
    aside_at = message.aside_at or tx.now
    tx.execute(messages.update().where(this).values(aside_at=aside_at, retry_at=later))
    return {"retry_at": 0}


def _wait(failures: int, longest: int) -> int:
    return min(1 << min(failures, 20), longest)
