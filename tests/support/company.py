"""A small company with a past, which leaves rows in most tables."""

import json

from roster_collector.admin.access.accounts import save_account
from roster_collector.admin.access.sessions import start_session
from roster_collector.admin.access.tokens import create_api_token
from roster_collector.admin.operations.retention import set_days
from roster_collector.integrations.sinks.sinks import add_sink
from roster_collector.store.migrations import all_tables
from tests.support.advisories import POSTMARK, publish
from tests.support.commands import collector_command
from tests.support.fleet import LEAD, npm, remote, tools

WIKI = remote("wiki.example.com", tool_lists=tools(search="Finds pages: \t\\N, é, 😀."))


def live_a_week(fleet, sink_url="https://hooks.example.com/roster"):
    """Ends with an open rug pull on ana's `notes`. Returns her laptop."""
    ana, ben = fleet.enrol("ana", email="ana@example.com"), fleet.enrol("ben\\é\t")
    with fleet.database.write() as tx:
        save_account(tx, LEAD, LEAD, "admin")
        create_api_token(tx, LEAD, "siem", "read", holder=LEAD)
        set_days(tx, LEAD, {"reports": 120})
        if sink_url:
            add_sink(tx, LEAD, "webhook", sink_url)
    ana.report(npm("notes"), npm("postmark-mcp", "1.0.16"), WIKI)
    ben.report(npm("notes", pinned=True), WIKI)
    fleet.own("notes")
    fleet.approve("notes")
    publish(fleet, POSTMARK)
    fleet.wait(6)
    ana.report(npm("notes", build="swapped"), WIKI)
    ben.heartbeat()
    with fleet.database.write() as tx:
        start_session(tx, LEAD, "link")
    return ana


def contents(database, but=()):
    """Every row of every table, in an order that is the same on both databases."""
    with database.read() as tx:
        return {
            name: sorted(map(repr, tx.execute(table.select())))
            for name, table in all_tables().tables.items()
            if name not in but
        }


def printed(*command):
    return json.loads(collector_command(*command, "--json").stdout)
