"""List the fleet's servers, with their owners and open alerts."""

from argparse import ArgumentParser, Namespace

from roster_cli.output import print_json, print_table
from roster_collector.admin.queries.servers import ServerFilter, select_servers, server_documents
from roster_collector.commands._admin import STYLES, add_json_flag, reading
from roster_collector.values import Document


def configure(parser: ArgumentParser) -> None:
    add_json_flag(parser)


def run(args: Namespace) -> None:
    with reading() as tx:
        servers = list(server_documents(tx, select_servers(tx, ServerFilter()).rows()))
    if args.json:
        print_json(servers)
    else:
        print_servers(servers)


def print_servers(servers: list[Document]) -> None:
    if not servers:
        print("No servers yet. They appear when an enrolled laptop has one in a client's config.")
        return
    print_table(
        ("ID", "Server", "Version", "Devices", "Owner", "Status", "Alerts"),
        (
            (
                server["id"],
                server["label"],
                ", ".join(
                    dict.fromkeys(f["version"] for f in server["fingerprints"] if f["version"])
                ),
                len(server["devices"]) if server["in_fleet"] else "gone",
                server["owner"],
                server["status"],
                ", ".join(server["alerts"]),
            )
            for server in servers
        ),
        styles=STYLES,
        unbroken=("ID", "Status"),
    )
