"""The audit section of a server's page: the checks of `mcp-roster audit`, on one install."""

from dataclasses import replace

import sqlalchemy as sa

from roster_audit.checks import TOOLS_UNKNOWN
from roster_audit.entries.capabilities import audit_entry
from roster_audit.report import merge
from roster_collector.fleet.alerts.reconciler import unresolved_alerts
from roster_collector.fleet.inventory.installs import load_tracked
from roster_collector.fleet.inventory.judging import UNLIMITED
from roster_collector.fleet.jobs.team_rules import current_rules
from roster_collector.rules.alert_kinds import State
from roster_collector.rules.model import Server
from roster_collector.store.database import Transaction
from roster_collector.store.tables.core import devices, evidence, installs
from roster_collector.store.tables.risk import look_alikes
from roster_collector.web.console.serving.request import Visit

# How many of the newest installs are searched for one with tools.
_SEARCHED = 1000
_SHOWN_FINDINGS = 50
# An install with one of these alerts is the one that a reviewer came to see.
_TELLING = ("tool-risk", "risky-access", "rug-pull")


def audit_section(visit: Visit, tx: Transaction, server: Server) -> object:
    install_id = _most_alarming(tx, server) or _newest(tx, server)
    if install_id is None:
        return None
    install, rules = load_tracked(tx, [install_id])[install_id].install, current_rules(tx)
    tools = (
        UNLIMITED.audit(install.tool_lists, rules).report if install.tool_lists else TOOLS_UNKNOWN
    )
    twins = sa.select(look_alikes.c.resembles).where(look_alikes.c.server_id == server.id)
    approved = {*tx.execute(twins).scalars()}
    if server.package and server.review.status(tx.now) == "approved":
        approved.add(server.package)
    entry = audit_entry(
        install, replace(rules, approved_packages=rules.approved_packages | approved)
    )
    device = sa.select(devices.c.id, devices.c.hostname).join(
        installs, installs.c.device_id == devices.c.id
    )
    return {
        "report": merge([entry, tools]),
        "install": install,
        "shown": _SHOWN_FINDINGS,
        "device": tx.execute(device.where(installs.c.id == install_id)).one(),
    }


def _most_alarming(tx: Transaction, server: Server) -> int | None:
    alerts = [row for row in unresolved_alerts(tx, [server.id]) if row.kind in _TELLING]
    if not alerts:
        return None
    worst = min(alerts, key=lambda alert: alert.rank)
    query = sa.select(evidence.c.install_id).where(
        evidence.c.alert_id == worst.id, evidence.c.state != State.RESOLVED
    )
    return tx.execute(query.order_by(evidence.c.state, evidence.c.rank).limit(1)).scalar()


def _newest(tx: Transaction, server: Server) -> int | None:
    query = sa.select(installs.c.id, installs.c.tool_list_ids).where(
        installs.c.server_id == server.id, installs.c.present == sa.true()
    )
    rows = tx.execute(query.order_by(installs.c.id.desc()).limit(_SEARCHED)).all()
    return max(rows, key=lambda row: bool(row.tool_list_ids)).id if rows else None
