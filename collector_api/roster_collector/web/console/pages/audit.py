"""The audit section of a server's page: the checks of `mcp-roster audit`, on one install."""

from dataclasses import replace

from roster_audit.checks import TOOLS_UNKNOWN
from roster_audit.entries.capabilities import audit_entry
from roster_audit.report import merge
from roster_collector.admin.queries.installs import device_of, install_to_audit
from roster_collector.admin.queries.servers import resembled_packages
from roster_collector.fleet.inventory.installs import load_tracked
from roster_collector.fleet.inventory.judging import UNLIMITED
from roster_collector.fleet.jobs.team_rules import current_rules
from roster_collector.rules.model import Server
from roster_collector.store.database import Transaction
from roster_collector.web.console.serving.request import PageRequest

_SHOWN_FINDINGS = 50


def audit_section(request: PageRequest, tx: Transaction, server: Server) -> object:
    install_id = install_to_audit(tx, server.id)
    if install_id is None:
        return None
    install, rules = load_tracked(tx, [install_id])[install_id].install, current_rules(tx)
    tools = (
        UNLIMITED.audit(install.tool_lists, rules).report if install.tool_lists else TOOLS_UNKNOWN
    )
    approved = resembled_packages(tx, server.id)
    if server.package and server.review.status(tx.now) == "approved":
        approved.add(server.package)
    entry = audit_entry(
        install, replace(rules, approved_packages=rules.approved_packages | approved)
    )
    return {
        "report": merge([entry, tools]),
        "install": install,
        "shown": _SHOWN_FINDINGS,
        "device": device_of(tx, install_id),
    }
