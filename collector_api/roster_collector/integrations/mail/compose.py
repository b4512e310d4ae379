"""All that waits for one person, as one mail of plain text."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_cli.output import counted, printable
from roster_collector.admin.owners.addressing import LINK_DAYS, mailbox_of
from roster_collector.admin.owners.asking import IN_USE, MAILS, used_by
from roster_collector.admin.owners.notices import named
from roster_collector.admin.queries.owners import OWNERLESS, THIS_TIME, WAITING
from roster_collector.admin.queries.selection import Row
from roster_collector.integrations.mail.settings import console_url, required_server
from roster_collector.integrations.mail.smtp import Mail
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import devices, installs, servers
from roster_collector.store.tables.owners import asks, notices
from roster_collector.values import checked_email

MAX_LISTED = 50
# Asks that more mail may be sent about.
TO_MAIL = THIS_TIME & OWNERLESS & WAITING & (asks.c.mails < MAILS)


@dataclass(frozen=True)
class Letter:
    email: str
    asks: Sequence[Row] = ()
    notices: Sequence[Row] = ()

    def mail(self, link: str) -> Mail:
        parts = [_paragraph(row.text) for row in self.notices[:MAX_LISTED]]
        if len(self.notices) > MAX_LISTED:
            parts.append(f"There are {len(self.notices) - MAX_LISTED:,} more like these.")
        if self.asks:
            parts += self._question()
        else:
            parts.append("Your own page has your requests, and takes new ones:")
        parts.append(link)
        parts.append(
            f"The link is yours alone, needs no account, and works for {LINK_DAYS} days.\n"
            "Your security team sends this with mcp-roster. It never asks for a password."
        )
        return Mail(self.email, self._subject(), "\n\n".join(parts) + "\n")

    def _subject(self) -> str:
        """It holds no name or reason, so nothing that anyone typed reaches a header."""
        if not self.asks:
            subjects = {str(row.subject) for row in self.notices}
            return subjects.pop() if len(subjects) == 1 else "News of your MCP servers"
        reminder = "Reminder: " if all(row.mails for row in self.asks) else ""
        return f"{reminder}{counted(len(self.asks), 'MCP server')} with no owner: can you help?"

    def _question(self) -> list[str]:
        lines = [
            f"  - {printable(named(row.label))}"
            + (f" ({row.named_by} named you)" if row.named_by else "")
            + (f" ({row.note}, whom you named, does not use it)" if row.note else "")
            + (" (its owner has left)" if row.former_owner else "")
            for row in self.asks[:MAX_LISTED]
        ]
        if len(self.asks) > MAX_LISTED:
            lines.append(f"  and {len(self.asks) - MAX_LISTED:,} more")
        return [
            "An MCP server is a tool that your AI assistant can use. Each one here needs an\n"
            "owner: someone who can say what it is for, and who hears when it changes.\n"
            "These have none:",
            "\n".join(lines),
            "Take one, name a colleague, or say that you don't use it. It takes a minute:",
        ]


def letter_for(tx: Transaction, email: str, *, routine: bool) -> Letter:
    """Urgent notices go alone when the day's routine mail has been sent."""
    unsent = sa.select(notices).filter_by(email=email, sent_at=None)
    unsent = unsent if routine else unsent.where(notices.c.urgent)
    told = tx.execute(unsent.order_by(notices.c.urgent.desc(), notices.c.created_at)).all()
    query = sa.select(asks, servers.c.label).where(TO_MAIL, asks.c.email == email)
    asked = tx.execute(query.order_by(servers.c.label)).all() if routine else []
    return Letter(email, asked if any(row.due_at <= tx.now for row in asked) else (), told)


def preview(tx: Transaction, email: str = "") -> Mail:
    """What asking would send one person, with a link that leads nowhere. Nothing is stored."""
    required_server(tx)
    users = sa.select(devices.c.person).where(
        OWNERLESS, IN_USE, installs.c.server_id == servers.c.id
    )
    people = [checked_email(email)] if email else tx.execute(users.distinct()).scalars().all()
    if not (address := next(filter(None, (mailbox_of(tx, each) for each in people)), None)):
        raise CommandError(
            "there is nobody to ask: mail goes only to users of ownerless servers who are in the "
            "directory or at your domains."
        )
    theirs = used_by(tx, address).with_only_columns(installs.c.server_id)
    blank = (sa.null().label(name) for name in ("named_by", "note", "mails"))
    query = sa.select(servers.c.label, servers.c.owner.label("former_owner"), *blank)
    rows = tx.execute(query.where(OWNERLESS, servers.c.id.in_(theirs)).order_by("label")).all()
    if not rows:
        raise CommandError(f"{address} uses no server that lacks an owner; name someone who does.")
    return Letter(address, rows).mail(f"{console_url(tx)}/answer/THEIR-OWN-LINK")


def _paragraph(text: str) -> str:
    """An indented line is one to paste, and is kept whole if the standard allows."""
    return "\n".join(
        textwrap.fill(printable(line), 900 if line[:1] == " " else 78, break_on_hyphens=False)
        for line in text.split("\n")
    )
