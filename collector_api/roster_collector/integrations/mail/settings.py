"""Naming, testing and dropping the mail server. Its password never comes back out."""

import re
from collections.abc import Collection
from contextlib import closing, suppress
from urllib.parse import urlsplit

import sqlalchemy as sa

from roster_audit.net import is_loopback
from roster_cli.errors import CommandError
from roster_collector.admin.owners.addressing import DOMAIN, MAILBOX, mailbox_of
from roster_collector.admin.owners.asking import MAIL_IS_OFF
from roster_collector.admin.queries.selection import Row
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.integrations.mail.smtp import PORTS, Connection, Mail, MailError
from roster_collector.integrations.registries.settings import checked_ca
from roster_collector.store import settings
from roster_collector.store.database import Database, Transaction
from roster_collector.store.tables.core import events
from roster_collector.store.tables.owners import (
    console_address,
    mail_server,
    notices,
    personal_links,
)
from roster_collector.values import Document, checked_email, iso

MAX_DOMAINS = 100
_DEFAULT_CONSOLE = "http://127.0.0.1:8470"
# Anyone can have an address at these, so a sender's being there says nothing of the company.
_PUBLIC_MAIL = re.compile(
    r"(gmail|googlemail|outlook|hotmail|live|msn|yahoo|icloud|me|aol|proton|protonmail|gmx|web"
    r"|fastmail|zoho|yandex|mail|qq|163)\.(\w+|com?\.\w+)"
)


def set_server(
    tx: Transaction,
    actor: str,
    url: str,
    sender: str,
    *,
    username: str = "",
    password: str = "",
    ca: str = "",
    domains: Collection[str] = (),
    console_url: str = "",
) -> None:
    """With no password, the stored one stays, if the server and the user are the same."""
    url, sender, username = _checked_url(url), checked_email(sender), username.strip()
    if not MAILBOX.fullmatch(sender):
        raise CommandError("give the sender as a plain address, like roster@example.com.")
    old = settings.load(tx, mail_server)
    if old and not password and (old.url, old.username) == (url, username):
        password = old.password
    if bool(username) != bool(password) or not re.fullmatch(r"[ -~]{0,2000}", username + password):
        raise CommandError("a login needs a user and a password, each one line of ASCII.")
    if console_url and not re.fullmatch(r"https?://[\w.:\[\]-]+/?", console_url, re.ASCII):
        raise CommandError("give the console's address like https://roster.example.com.")
    public = {"url": url, "sender": sender, "domains": _checked_domains(domains, sender)}
    values = {"username": username, "password": password, "ca": checked_ca(ca), **public}
    values |= {"console_url": console_url.rstrip("/")}
    if old:
        settings.change(tx, mail_server, **values, retry_at=0, failures=0, last_error=None)
    else:
        newest = tx.execute(sa.select(sa.func.max(events.c.id))).scalar() or 0
        settings.save(tx, mail_server, **values, position=newest)
    log_decision(tx, actor, "mail-set", url=url, sender=sender, domains=public["domains"])


def turn_off(tx: Transaction, actor: str) -> None:
    """What waited to be told is dropped, and every personal link ends."""
    if not settings.clear(tx, mail_server):
        raise CommandError("mail is off already.")
    tx.execute(notices.delete().filter_by(sent_at=None))
    tx.execute(personal_links.delete())
    log_decision(tx, actor, "mail-off")


def required_server(tx: Transaction) -> Row:
    if server := settings.load(tx, mail_server):
        return server
    raise CommandError(MAIL_IS_OFF)


def console_url(tx: Transaction) -> str:
    server, served = settings.load(tx, mail_server), settings.load(tx, console_address)
    return str((server and server.console_url) or (served and served.url) or _DEFAULT_CONSOLE)


def link_fault(tx: Transaction, server: Row) -> str | None:
    """Why mail would leave this machine with links that work only on it."""
    url = console_url(tx)
    host = urlsplit(url).hostname or ""
    is_local = is_loopback(host) or host in ("0.0.0.0", "::")  # noqa: S104
    if is_local and not server.console_url and not is_loopback(urlsplit(server.url).hostname):
        return f"links would lead to {url}; give `serve` or `mail set` the console's --url"
    return None


def mail_document(tx: Transaction) -> Document | None:
    if not (server := settings.load(tx, mail_server)):
        return None
    error = link_fault(tx, server) or server.last_error
    return {
        "url": server.url,
        "sender": server.sender,
        "username": server.username or None,
        "has_ca": bool(server.ca),
        "domains": server.domains,
        "console_url": console_url(tx),
        "ask_every_days": server.ask_every_days,
        "state": "failing" if error else "ok" if server.last_sent_at else "new",
        "last_sent_at": iso(server.last_sent_at),
        "error": error,
    }


def send_test(database: Database, email: str) -> None:
    """Past the outbox, so that a failure is told at once and leaves nothing behind."""
    with database.read() as tx:
        server, url = required_server(tx), console_url(tx)
        if not (address := mailbox_of(tx, checked_email(email))):
            raise CommandError(
                "mail goes only to people in the directory or at your domains; name one of them."
            )
    body = f"Mail from mcp-roster arrives. Its links will lead to {url}\n"
    try:
        with closing(Connection(server)) as connection:
            connection.send(Mail(address, "A test from mcp-roster", body))
    except MailError as error:
        raise CommandError(f"the test was not sent: the mail server {error}.") from None


def _checked_url(text: str) -> str:
    with suppress(ValueError):
        url = urlsplit(text.strip().lower().removesuffix("/"))
        host = (url.hostname or "").encode("idna").decode()
        plain = re.fullmatch(r"[\w.:-]{1,253}", host) and "@" not in url.netloc and url.port != 0
        if url.scheme in PORTS and plain and not (url.path or url.query or url.fragment):
            return f"{url.scheme}://{url.netloc}"
    raise CommandError(
        "give the server as smtp://HOST:PORT or smtps://HOST:PORT; a login has its own fields."
    )


def _checked_domains(typed: Collection[str], sender: str) -> list[str]:
    domains = {each.lstrip("@") for text in typed for each in re.findall(r"[^\s,;]+", text.lower())}
    if len(domains) > MAX_DOMAINS or not all(map(DOMAIN.fullmatch, domains)):
        raise CommandError(f"give at most {MAX_DOMAINS} domains, each like example.com.")
    own = sender.partition("@")[2]
    return sorted(domains) or ([] if _PUBLIC_MAIL.fullmatch(own) else [own])
