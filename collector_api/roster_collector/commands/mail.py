"""Set up mail to employees. None is sent until then.

It goes only to people in the directory or at your domains, and with TLS unless the mail server is
on this machine.
"""

import getpass
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from roster_cli.errors import CommandError
from roster_cli.output import print_json, printable
from roster_collector.commands._admin import actor, add_json_flag, deciding, reading
from roster_collector.integrations.mail import settings
from roster_collector.integrations.mail.compose import preview
from roster_collector.integrations.registries.settings import MAX_CA_BYTES
from roster_collector.store.database import open_database
from roster_inventory.text import decode


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    one = actions.add_parser("set", help="name the mail server; again, to change its settings")
    one.add_argument("server", metavar="URL", help="smtp://HOST:PORT, or smtps://HOST:PORT")
    one.add_argument("--from", dest="sender", metavar="ADDRESS", required=True)
    one.add_argument(
        "--user", default="", help="log in; the password is asked for, or read from standard input"
    )
    one.add_argument(
        "--domain", action="append", default=[], help="one of your domains (default: the sender's)"
    )
    one.add_argument("--ca", type=Path, metavar="FILE", help="a private CA's certificate, in PEM")
    one.add_argument("--url", default="", help="where links lead (default: the address of `serve`)")
    add_json_flag(actions.add_parser("show", help="show the settings, and how mail fares"))
    actions.add_parser("test", help="send a test now").add_argument("email", metavar="EMAIL")
    shown = actions.add_parser("preview", help="show what `owners ask` would send one person")
    shown.add_argument("email", metavar="EMAIL", nargs="?", default="")
    actions.add_parser("off", help="send no more, and end every personal link")


def run(args: Namespace) -> None:
    {"set": _set, "show": _show, "test": _test, "preview": _preview, "off": _off}[args.action](args)


def _set(args: Namespace) -> None:
    password = ca = ""
    if args.user:
        password = getpass.getpass() if sys.stdin.isatty() else sys.stdin.readline().rstrip("\r\n")
    if args.ca:
        with args.ca.open("rb") as file:
            try:
                ca = decode(file.read(MAX_CA_BYTES)) or "empty"
            except ValueError:
                raise CommandError("the CA is not text; convert it to PEM.") from None
    options = {"username": args.user, "password": password, "ca": ca, "console_url": args.url}
    with deciding() as tx:
        settings.set_server(tx, actor(), args.server, args.sender, domains=args.domain, **options)
    _show(Namespace(json=False))
    print("Try `mail test EMAIL` and `mail preview`, then `owners ask`.")


def _show(args: Namespace) -> None:
    with reading() as tx:
        mail = settings.mail_document(tx)
    if args.json:
        print_json(mail)
    elif mail is None:
        print("Mail is off. Set it up with `mail set smtp://HOST:PORT --from ADDRESS`.")
    else:
        domains = "".join(f", and anyone at {domain}" for domain in mail["domains"])
        print(printable(f"Mail goes by {mail['url']}, from {mail['sender']}."))
        print(f"It may go to people in the directory{domains}.")
        print(f"Links lead to {mail['console_url']}.")
        if mail["error"]:
            print(printable(f"Mail waits: {mail['error']}."))


def _test(args: Namespace) -> None:
    with open_database() as database:
        settings.send_test(database, args.email)
    print("The mail server took the test.")


def _preview(args: Namespace) -> None:
    with reading() as tx:
        mail = preview(tx, args.email)
    print(f"To: {mail.to}\nSubject: {mail.subject}\n\n{mail.body}", end="")


def _off(_: Namespace) -> None:
    with deciding() as tx:
        settings.turn_off(tx, actor())
    print("Mail is off, and no personal link works any more.")
