"""Import OSV advisories, or let the collector fetch them. They flag present and past installs."""

import sys
from argparse import ArgumentParser, Namespace
from itertools import chain
from pathlib import Path

from roster_cli.errors import CommandError
from roster_cli.output import counted, print_json, print_table, printable
from roster_collector.admin.queries.advisories import advisory_documents
from roster_collector.commands._admin import actor, add_json_flag, deciding, reading
from roster_collector.commands._progress import progress_printer
from roster_collector.fleet.inventory.advisories import count_advisories
from roster_collector.integrations.osv import feed
from roster_collector.integrations.osv.importing import import_advisories
from roster_collector.integrations.osv.sources import documents_at
from roster_collector.rules.advisories import ECOSYSTEMS
from roster_collector.store.database import open_database


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    load = actions.add_parser("import", help="read OSV files, folders, and zip or tar archives")
    load.add_argument("paths", metavar="PATH", nargs="+", type=Path)
    load.add_argument("--skip-bad", action="store_true", help="go on past files that are not OSV")
    add_json_flag(load)
    add_json_flag(actions.add_parser("list", help="list those that name a package of the fleet"))
    fetch = actions.add_parser("fetch", help="download OSV's archives daily; off until turned on")
    switches = fetch.add_subparsers(dest="switch", required=True)
    switches.add_parser("on", help="let `serve` fetch daily").add_argument(
        "--url", default=feed.OSV_URL, help="a mirror of %(default)s"
    )
    switches.add_parser("off", help="stop fetching; what was fetched stays")
    switches.add_parser("now", help="fetch at once, if fetching is on")
    add_json_flag(switches.add_parser("status", help="say how the last fetch went"))


def run(args: Namespace) -> None:
    {"import": _import, "list": _list, "fetch": _fetch}[args.action](args)


def _import(args: Namespace) -> None:
    sources = chain.from_iterable(map(documents_at, args.paths))
    with open_database() as database:
        result = import_advisories(
            database, actor(), sources, skip_bad=args.skip_bad, progress=progress_printer()
        )
    for problem in result.problems:
        print(printable(f"Skipped: {problem}."), file=sys.stderr)
    if args.json:
        print_json(result)
        return
    skipped = f" Skipped {counted(result.skipped, 'file')}." if result.skipped else ""
    print(f"Read {counted(result.records, 'record')}, {result.changed:,} new or changed.{skipped}")
    if result.inert:
        names = ", ".join(ECOSYSTEMS.values())
        print(f"{result.inert:,} can flag nothing: withdrawn, or with no version in {names}.")
    if result.servers:
        print(f"That concerns {counted(result.servers, 'server')}; `alerts` lists those affected.")


def _list(args: Namespace) -> None:
    with reading() as tx:
        found, total = advisory_documents(tx), count_advisories(tx)
    if args.json:
        print_json(found)
    elif found:
        rows = (
            (a["id"], a["severity"], a["package"], ", ".join(a["fixed"]), a["summary"])
            for a in found
        )
        print_table(("ID", "Severity", "Package", "Fixed in", "Summary"), rows, unbroken=("ID",))
    elif total:
        print(f"Of {total:,} stored, no advisory names a package of the fleet.")
    else:
        print("No advisories yet. Use `advisory import PATH`, or `advisory fetch on`.")


def _fetch(args: Namespace) -> None:
    if args.switch == "on":
        with deciding() as tx:
            feed.turn_on(tx, actor(), args.url)
    elif args.switch == "off":
        with deciding() as tx:
            feed.turn_off(tx, actor())
    elif args.switch == "now":
        with open_database() as database:
            if not feed.fetch(database, progress_printer()):
                with database.read() as tx:
                    raise CommandError(f"the fetch failed. {feed.feed_document(tx)['error']}")
    with reading() as tx:
        status = feed.feed_document(tx)
    if args.switch == "status" and args.json:
        print_json(status)
    elif status["enabled"]:
        print(
            f"`serve` fetches from {status['url']} daily; last: {status['fetched_at'] or 'never'}."
        )
        if status["error"]:
            print(status["error"])
    else:
        print("Fetching is off.")
