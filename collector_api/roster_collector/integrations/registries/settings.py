"""Naming, listing and removing registries. A token and a proxy's address never come back out."""

import hashlib
import re
import ssl
from contextlib import suppress
from dataclasses import fields

import httpx
import sqlalchemy as sa

from roster_audit.net import is_loopback
from roster_cli.errors import CommandError
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.fleet.jobs.releases import end_watch, settle_outages
from roster_collector.integrations.registries.client import Registry
from roster_collector.store import settings
from roster_collector.store.database import Transaction
from roster_collector.store.tables.registries import registries, registry_rounds
from roster_collector.values import Document, NotFoundError, iso
from roster_inventory.identity import remote_identity

# Each ecosystem's default registry, under all its names.
DEFAULTS = {
    "npm": ("registry.npmjs.org", "registry.npmjs.com", "registry.yarnpkg.com"),
    "pypi": ("pypi.org", "pypi.python.org"),
}
MAX_REGISTRIES = 50
MAX_CA_BYTES = 2**20
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----")


def add_registry(
    tx: Transaction,
    actor: str,
    ecosystem: str,
    url: str,
    *,
    token: str = "",
    proxy: str = "",
    ca: str = "",
    mirror: bool = True,
) -> Document:
    """Adding an address again replaces its settings, which is how a token is changed."""
    if ecosystem not in DEFAULTS:
        raise CommandError(f"choose an ecosystem from {', '.join(DEFAULTS)}.")
    url, token = _checked_url(url), token.strip()
    if not re.fullmatch(r"[ -~]{0,8192}", token):
        raise CommandError("that is no token; give it on one line, or give USER:PASSWORD.")
    registry_id = hashlib.sha256(f"{ecosystem} {place(url)}".encode()).hexdigest()[:8]
    values = {"url": url, "token": token, "mirror": mirror}
    values |= {"proxy": _checked_proxy(proxy), "ca": checked_ca(ca)}
    if not tx.execute(registries.update().where(registries.c.id == registry_id), values).rowcount:
        if len(load_registries(tx)) >= MAX_REGISTRIES:
            raise CommandError(f"there are {MAX_REGISTRIES} registries already; remove one first.")
        new = {"id": registry_id, "ecosystem": ecosystem, "added_at": tx.now}
        tx.execute(registries.insert(), values | new)
    check_soon(tx)
    log_decision(tx, actor, "registry-add", ecosystem=ecosystem, url=url, mirror=mirror)
    return next(each for each in registry_documents(tx) if each["id"] == registry_id)


def remove_registry(tx: Transaction, actor: str, name: str) -> None:
    """`name` is its id or its address."""
    found = [r for r in load_registries(tx) if name.strip().rstrip("/") in (r.id, r.url)]
    if not found:
        raise NotFoundError("no registry has that id or address; `registry list` shows them.")
    for registry in found:
        tx.execute(registries.delete().where(registries.c.id == registry.id))
        log_decision(tx, actor, "registry-remove", ecosystem=registry.ecosystem, url=registry.url)
    settle_outages(tx)
    if load_registries(tx):
        check_soon(tx)
    else:
        end_watch(tx)


def check_soon(tx: Transaction) -> None:
    if not settings.change(tx, registry_rounds, due_at=tx.now):
        settings.save(tx, registry_rounds, due_at=tx.now, busy_until=0)


def load_registries(tx: Transaction) -> list[Registry]:
    columns = (registries.c[each.name] for each in fields(Registry))
    rows = tx.execute(sa.select(*columns).order_by(registries.c.added_at, registries.c.id))
    return [Registry(**row._asdict()) for row in rows]


def registry_documents(tx: Transaction) -> list[Document]:
    rows = tx.execute(sa.select(registries).order_by(registries.c.added_at, registries.c.id))
    return [
        {
            "id": row.id,
            "ecosystem": row.ecosystem,
            "url": row.url,
            "mirror": row.mirror,
            "has_token": bool(row.token),
            "has_proxy": bool(row.proxy),
            "has_ca": bool(row.ca),
            "state": "failing" if row.error else "ok" if row.checked_at else "new",
            "checked_at": iso(row.checked_at),
            "error": row.error,
        }
        for row in rows
    ]


def place(url: str) -> str:
    """An address as laptops report it, less what differs between spellings of one registry."""
    bare = remote_identity(url if "://" in url else f"https://{url}").partition("://")[2]
    return re.sub(r"/\+?simple$", "", bare)


def serving(known: list[Registry], ecosystem: str, origin: str | None) -> list[Registry]:
    """Those that may be asked about a package that laptops get from `origin`, in order."""
    ours = [each for each in known if each.ecosystem == ecosystem]
    if origin and place(origin) not in DEFAULTS[ecosystem]:
        return [each for each in ours if place(each.url) == place(origin)]
    public = [each for each in ours if place(each.url) in DEFAULTS[ecosystem]]
    # A name that a private mirror has is never asked of the public registry.
    return [each for each in ours if each.mirror and each not in public] + public


def _checked_url(text: str) -> str:
    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(text.strip())
        plain = url.host and len(text) <= 500 and not (url.userinfo or url.query or url.fragment)
        if plain and (url.scheme == "https" or (url.scheme == "http" and is_loopback(url.host))):
            return str(url).rstrip("/")
    raise CommandError(
        "give the registry as an https:// address with no password or query; "
        "a token or USER:PASSWORD goes in its own field (--token)."
    )


def _checked_proxy(text: str) -> str:
    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(text.strip())
        if not text.strip() or (url.host and url.scheme in ("http", "https") and len(text) <= 2000):
            return text.strip() and str(url)
    raise CommandError("give the proxy as an address like http://proxy.example.com:3128.")


def checked_ca(text: str) -> str:
    """Only the certificates are kept, so a key in the same file is never stored."""
    certificates = "\n".join(_CERTIFICATE.findall(text[:MAX_CA_BYTES]))
    if text.strip():
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=certificates)
        except (ssl.SSLError, ValueError, TypeError):
            raise CommandError("the CA holds no certificate; give it in PEM form.") from None
    return certificates
