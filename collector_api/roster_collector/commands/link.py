"""Print a link that signs in to the console once.

With no EMAIL it signs in as an admin named after your account on this machine.
"""

import sys
from argparse import ArgumentParser, Namespace

from roster_cli.errors import CommandError
from roster_collector.admin.access.sessions import LINK_MINUTES, sign_in_link
from roster_collector.commands._admin import actor
from roster_collector.store.database import open_database
from roster_collector.web.options import DEFAULT_PORT


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("email", metavar="EMAIL", nargs="?", help="an account from `user list`")
    parser.add_argument(
        "--url",
        default=f"http://127.0.0.1:{DEFAULT_PORT}",
        help="the console's address (default: %(default)s)",
    )


def run(args: Namespace) -> None:
    if not args.url.startswith(("https://", "http://")):
        raise CommandError("give --url in full, like https://roster.example.com.")
    with open_database() as database:
        print(sign_in_link(database, args.url, actor(), args.email))
    print(f"It works once, within {LINK_MINUTES} minutes.", file=sys.stderr)
