"""Store your team's own audit rules. They raise `tool-risk` and `risky-access` alerts."""

from argparse import ArgumentParser, Namespace

from roster_audit.documents import InvalidDocumentError
from roster_audit.rules import MAX_BYTES
from roster_cli.errors import CommandError
from roster_cli.output import counted
from roster_collector.commands._admin import actor, reading
from roster_collector.commands._progress import progress_printer
from roster_collector.fleet.jobs.risk import assess
from roster_collector.fleet.jobs.team_rules import rules_file, store_rules
from roster_collector.store.database import open_database
from roster_inventory.text import decode


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("set", help="replace the rules, and apply them to the fleet").add_argument(
        "file", metavar="FILE", help="the file that `mcp-roster audit --rules` takes"
    )
    actions.add_parser("show", help="print the stored file")
    actions.add_parser("clear", help="remove the rules, and the alerts that they raised")


def run(args: Namespace) -> None:
    if args.action == "show":
        with reading() as tx:
            data = rules_file(tx) or b"# No rules are stored. Use `rules set FILE`."
        print(decode(data).rstrip())
    elif args.action == "clear":
        _store(None)
    else:
        with open(args.file, "rb") as file:
            data = file.read(MAX_BYTES + 1)
        try:
            _store(data)
        except InvalidDocumentError as error:
            raise CommandError(f"{args.file} cannot be used: {error}; correct it.") from None


def _store(data: bytes | None) -> None:
    with open_database() as database:
        with database.write() as tx:
            rules = store_rules(tx, actor(), data)
        assess(database, progress_printer())
    print(f"The fleet is now judged by {counted(len(rules.rules), 'rule')} of your own.")
