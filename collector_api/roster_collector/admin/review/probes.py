"""Which servers are probed. A URL in a report is never enough: an admin turns each one on."""

import sqlalchemy as sa

from roster_audit.probe.target import ProbeError, parse_target
from roster_cli.errors import CommandError
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.fleet.probes.alerts import settle_hostile, settle_probed
from roster_collector.fleet.probes.observation import Observed
from roster_collector.rules.model import Server
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import servers
from roster_collector.store.tables.servers import probes
from roster_collector.values import Document, iso
from roster_inventory.identity import remote_host
from roster_inventory.redaction.tokens import in_host

DEFAULT_HOURS = 24
MIN_HOURS, MAX_HOURS = 0.25, 720


def is_remote(server: Server) -> bool:
    return server.identity.startswith(("https://", "http://"))


def turn_on(
    tx: Transaction,
    actor: str,
    server: Server,
    url: str | None = None,
    hours: float = DEFAULT_HOURS,
    allow_private: bool = False,
) -> None:
    """`url` is needed where laptops withhold part of the server's path."""
    if not is_remote(server):
        raise CommandError(f"{server.label} is not an http server; use `mcp-roster audit` on it.")
    if not MIN_HOURS <= hours <= MAX_HOURS:
        raise CommandError(f"give a number of hours from {MIN_HOURS} to {MAX_HOURS}.")
    if not url and "<" in server.identity:
        raise CommandError(f"laptops withhold part of {server.label}; give its whole URL.")
    try:
        target = parse_target(url or server.identity)
    except ProbeError as error:
        raise CommandError(str(error)) from None
    host = remote_host(target.url) or ""
    if host != remote_host(server.identity.replace(in_host(host), host)):
        raise CommandError(f"that URL is not on the host of {server.label}; give one that is.")
    settings = {"allow_private": allow_private, "every_seconds": round(hours * 3600)}
    values = settings | {"url": target.url, "due_at": tx.now}
    # What earlier probes saw stays, so that changing a setting hides no change.
    if not tx.execute(probes.update().where(probes.c.server_id == server.id), values).rowcount:
        tx.execute(probes.insert(), values | {"server_id": server.id, "sight": "{}"})
    log_decision(tx, actor, "probe-on", server_id=server.id, url=target.shown, settings=settings)


def turn_off(tx: Transaction, actor: str, server: Server) -> None:
    if tx.execute(probes.delete().where(probes.c.server_id == server.id)).rowcount:
        settle_probed(tx, server, Observed())
        settle_hostile(tx, server, (), whole=True)
        log_decision(tx, actor, "probe-off", server_id=server.id)


def probe_documents(tx: Transaction, server_id: str | None = None) -> list[Document]:
    """The stored URL may hold a key in its path, and is never shown."""
    shown = [column for column in probes.c if column.name not in ("url", "sight")]
    query = sa.select(*shown, servers.c.label).join(servers, servers.c.id == probes.c.server_id)
    if server_id:
        query = query.where(probes.c.server_id == server_id)
    return [
        {
            "server": row.server_id,
            "label": row.label,
            "hours": row.every_seconds / 3600,
            "allow_private": row.allow_private,
            "due_at": iso(row.due_at),
            "probed_at": iso(row.probed_at),
            "error": row.error,
            "result": row.result,
        }
        for row in tx.execute(query.order_by(servers.c.label, servers.c.id))
    ]
