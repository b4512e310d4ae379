"""Name the person who answers for a server."""

from argparse import ArgumentParser, Namespace

from roster_cli.output import printable
from roster_collector.admin.review.owner_checks import owner_warning
from roster_collector.admin.review.servers import own
from roster_collector.admin.review.subjects import find_server
from roster_collector.commands._admin import actor, add_server, deciding


def configure(parser: ArgumentParser) -> None:
    add_server(parser, "+")
    parser.add_argument("email", metavar="EMAIL")


def run(args: Namespace) -> None:
    with deciding() as tx:
        servers = [own(tx, actor(), find_server(tx, text), args.email) for text in args.server]
        warning = owner_warning(tx, args.email)
    caveat = f" {warning}" if warning else ""
    for server in servers:
        print(printable(f"{server.review.owner} owns {server.label}.{caveat}"))
