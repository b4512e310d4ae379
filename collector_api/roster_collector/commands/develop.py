"""Mark a local server as under development, so that one person's own edits do not alert."""

from argparse import ArgumentParser, Namespace

from roster_cli.output import printable
from roster_collector.admin.review.servers import develop
from roster_collector.admin.review.subjects import find_server
from roster_collector.commands._admin import actor, add_server, deciding


def configure(parser: ArgumentParser) -> None:
    add_server(parser)
    who = parser.add_mutually_exclusive_group(required=True)
    who.add_argument("email", metavar="EMAIL", nargs="?")
    who.add_argument("--end", action="store_true", help="alert on everyone's edits again")


def run(args: Namespace) -> None:
    with deciding() as tx:
        server = develop(tx, actor(), find_server(tx, args.server), args.email)
    message = f"Every edit to {server.label} alerts again."
    if developer := server.review.developer:
        message = (
            f"Edits to {server.label} are quiet on the devices whose person is {developer}. "
            "`devices` shows each one's person, and `device assign` sets it."
        )
    print(printable(message))
