"""Block a server, or one version or digest of it. Each install of it then raises `blocked`.

Laptops with the `enforce` setting stop it within a minute. `incident` shows where they have.
"""

from argparse import ArgumentParser, Namespace

from roster_cli.output import printable
from roster_collector.admin.queries.incident import enforcing
from roster_collector.admin.queries.servers import block_matches
from roster_collector.admin.review.servers import block, unblock
from roster_collector.admin.review.subjects import find_server
from roster_collector.commands._admin import actor, add_server, deciding


def configure(parser: ArgumentParser) -> None:
    add_server(parser, "+")
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--reason", metavar="TEXT")
    action.add_argument("--lift", action="store_true", help="remove the block instead")
    part = parser.add_mutually_exclusive_group()
    part.add_argument("--version")
    part.add_argument("--digest", metavar="SHA256")


def run(args: Namespace) -> None:
    part = {"version": args.version, "digest": args.digest}
    with deciding() as tx:
        servers = [
            unblock(tx, actor(), find_server(tx, text), **part)
            if args.lift
            else block(tx, actor(), find_server(tx, text), args.reason, **part)
            for text in args.server
        ]
        idle = {
            server.id
            for server in servers
            if not (args.lift or block_matches(tx, server.id, server.review.blocks[-1]))
        }
        reach = {server.id: enforcing(tx, server.id) for server in servers if not args.lift}
    for server in servers:
        blocked = ", ".join(item.subject for item in server.review.blocks) or "nothing"
        print(printable(f"Blocked for {server.label}: {blocked}."))
        if server.id in idle:
            print("  The new block matches no install now. It holds for any that appears.")
        if server.id in reach:
            stops = "Laptops with `enforce` stop it within a minute."
            reports = "No laptop that has it says that `enforce` is on, so this only reports."
            print(f"  {stops if reach[server.id]['on'] else reports}")
            print(f"  Follow it with `mcp-roster-collector incident {server.id}`.")
