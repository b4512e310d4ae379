"""The three answers to "is this yours?". A person can answer only what they were asked."""

import re

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.admin.owners.addressing import mailbox_of
from roster_collector.admin.owners.asking import HAND_OVER_AFTER, REMIND_AFTER, question, used_by
from roster_collector.admin.owners.notices import named, tell
from roster_collector.admin.queries.owners import select_asks
from roster_collector.admin.queries.selection import Row
from roster_collector.admin.review.servers import own
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.fleet.inventory.installs import load_tracked
from roster_collector.fleet.inventory.servers import load_servers
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import servers
from roster_collector.store.tables.owners import asks, notices
from roster_collector.values import NotFoundError, checked_email, checked_reason
from roster_inventory.identity import server_id as id_of

# Means the same to every shell.
_PLAIN = re.compile(r"\w[\w./-]*", re.ASCII)
_EDITABLE = ("user", "profile", "local", "project")


def take(tx: Transaction, email: str, server_id: str, purpose: str) -> str:
    """Like the others, it returns the server's label."""
    ask = _open_ask(tx, email, server_id)
    if not purpose.strip():
        raise CommandError("say in a few words what it is for.")
    _record(tx, ask, "took", checked_reason(purpose))
    return own(tx, email, load_servers(tx, [server_id])[server_id], email).label


def name_colleague(tx: Transaction, email: str, server_id: str, text: str) -> str:
    ask = _open_ask(tx, email, server_id)
    if ask.answer:
        # Or one link could have the whole company written to.
        raise CommandError("you have answered for it; you can still take it yourself.")
    colleague = mailbox_of(tx, checked_email(text))
    if colleague in (None, email):
        raise CommandError("that is not a colleague's work address; check its spelling.")
    tx.insert_missing(asks, [_unsent(tx, ask, str(colleague))])
    theirs = _one(ask, str(colleague))
    if not tx.execute(theirs.where(asks.c.answer.is_(None)).values(named_by=email)).rowcount:
        raise CommandError(f"{colleague} has already passed on it; name someone else.")
    tx.execute(_afresh(tx, theirs).values(asked_at=tx.now, handed_over_at=None))
    _record(tx, ask, "colleague", str(colleague))
    return str(ask.label)


def disown(tx: Transaction, email: str, server_id: str) -> str:
    ask = _open_ask(tx, email, server_id)
    if not ask.answer:
        _record(tx, ask, "unused", "")
        # Those who named them have not said that they don't use it. Each note keeps who passed.
        theirs = _all(ask).filter_by(answer="colleague", note=email, handed_over_at=None)
        tx.execute(_afresh(tx, theirs).values(answer=None, answered_at=None))
    return str(ask.label)


def removal_command(tx: Transaction, email: str, server_id: str) -> str | None:
    """None if no config of theirs has it. An id stands in for a name that is odd or shared."""
    rows = tx.execute(used_by(tx, email)).all()
    tracked = load_tracked(tx, [row.id for row in rows if row.server_id == server_id])
    others = {row.name for row in rows if row.server_id != server_id}
    entries = [each.install for each in tracked.values() if each.install.scope in _EDITABLE]
    words = {
        each.name if _PLAIN.fullmatch(each.name) and each.name not in others else id_of(each.server)
        for each in entries
    }
    projects = ["--projects"] * any(each.scope == "project" for each in entries)
    return " ".join(["mcp-roster fix --off", *sorted(words), *projects]) if words else None


def tell_how_to_remove(tx: Transaction) -> None:
    """Many answer on a phone, where the page's command is of no use."""
    due = asks.c.answered_at.between(tx.now - HAND_OVER_AFTER, tx.now - REMIND_AFTER)
    about = sa.literal("remove ") + asks.c.server_id
    told = sa.exists().where(notices.c.email == asks.c.email, notices.c.about == about)
    query = sa.select(*asks.c["email", "server_id"], servers.c.label, about.label("about")).where(
        asks.c.server_id == servers.c.id, asks.c.answer == "unused", due, ~told
    )
    for row in tx.execute(query.where(servers.c.owner.is_distinct_from(asks.c.email))).all():
        if command := removal_command(tx, row.email, row.server_id):
            text = (
                f"You said that you don't use {named(row.label)}, but it is still on your laptop, "
                f"where it can run with your access. To remove it, run:\n    {command}"
            )
            tell(tx, row.email, row.about, "An MCP server that you don't use is installed", text)


def _open_ask(tx: Transaction, email: str, server_id: str) -> Row:
    found = select_asks(tx, server=server_id, email=email).rows()
    if not found:
        raise NotFoundError("you were not asked about that server; open your link again.")
    if not (ask := next((row for row in found if row.is_open), None)):
        raise CommandError("it has an owner now, or is no longer in use; there is nothing to do.")
    return ask


def _unsent(tx: Transaction, ask: Row, email: str) -> dict[str, object]:
    blank = dict.fromkeys(asks.c.keys()) | {"mails": 0, "note": ""}
    return blank | question(tx, ask.server_id, ask.former_owner, email)


def _all(ask: Row) -> sa.Update:
    return asks.update().filter_by(server_id=ask.server_id, former_owner=ask.former_owner)


def _one(ask: Row, email: str) -> sa.Update:
    return _all(ask).filter_by(email=email)


def _afresh(tx: Transaction, update: sa.Update) -> sa.Update:
    """Even someone who let the reminders go by hears of a question that has changed."""
    return update.values(due_at=tx.now, mails=sa.case((asks.c.mails > 1, 1), else_=asks.c.mails))


def _record(tx: Transaction, ask: Row, answer: str, note: str) -> None:
    tx.execute(_one(ask, ask.email).values(answer=answer, note=note, answered_at=tx.now))
    log_decision(tx, ask.email, f"answer-{answer}", note, server_id=ask.server_id)
