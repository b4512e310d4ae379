"""Send alerts to Slack, Teams, a webhook or Splunk."""

import sys
from argparse import ArgumentParser, Namespace

from roster_cli.errors import CommandError
from roster_cli.output import counted, print_json, print_table, printable
from roster_collector.commands._admin import actor, add_json_flag, deciding, reading
from roster_collector.integrations.sinks.sinks import (
    DEFAULT_DIGEST_HOUR,
    KINDS,
    add_sink,
    remove_sink,
    sink_documents,
    try_sink,
)
from roster_collector.store.database import open_database
from roster_collector.values import Document
from roster_inventory.records.fields import SEVERITIES

_COLUMNS = {
    "id": "ID",
    "kind": "Kind",
    "host": "Host",
    "label": "Label",
    "min_severity": "From",
    "digest_hour": "Digest (UTC)",
    "state": "State",
    "waiting": "Waiting",
    "last_sent_at": "Last sent",
}
_STYLES = {"ok": "green", "failing": "bold red", "disabled": "bold red"}


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    add = actions.add_parser("add", help="add a sink; a webhook's secret is printed this once")
    add.add_argument("kind", choices=KINDS)
    add.add_argument("url", metavar="URL", help="or - to read it from standard input")
    add.add_argument("--token", help="Splunk's token, or - to read it from standard input")
    add.add_argument("--min-severity", choices=SEVERITIES, default="info", help="default: info")
    add.add_argument(
        "--digest",
        action="store_true",
        help="treat a webhook like chat: urgent alerts and a digest",
    )
    add.add_argument(
        "--digest-hour",
        type=int,
        metavar="HOUR",
        help=f"in UTC; default: {DEFAULT_DIGEST_HOUR}",
    )
    add.add_argument("--label", default="", metavar="TEXT", help="what it is for")
    add_json_flag(add)
    add_json_flag(actions.add_parser("list", help="list sinks and how they fare"))
    actions.add_parser("remove", help="remove a sink").add_argument("id", metavar="SINK_ID")
    test = actions.add_parser("test", help="send a test message, and retry what waits")
    test.add_argument("id", metavar="SINK_ID", nargs="?", help="default: every sink")


def run(args: Namespace) -> None:
    {"add": _add, "list": _list, "remove": _remove, "test": _test}[args.action](args)


def _add(args: Namespace) -> None:
    url, token = (sys.stdin.readline() if text == "-" else text for text in (args.url, args.token))
    names = ("min_severity", "label", "digest", "digest_hour")
    options = {name: getattr(args, name) for name in names}
    with deciding() as tx:
        sink = add_sink(tx, actor(), args.kind, url, token=token, **options)
    added = f"Added sink {sink['id']}; `sink test {sink['id']}` tries it."
    if args.json:
        print_json(sink)
    elif sink["secret"]:
        print(sink["secret"])
        print(f"{added} Its signing secret is shown only this once.", file=sys.stderr)
    else:
        print(added)


def _list(args: Namespace) -> None:
    with reading() as tx:
        sinks = sink_documents(tx)
    if args.json:
        print_json(sinks)
    elif sinks:
        rows = ([sink[name] for name in _COLUMNS] for sink in sinks)
        print_table(list(_COLUMNS.values()), rows, styles=_STYLES, unbroken=["ID"])
        for sink in sinks:
            _print_trouble(sink)
    else:
        print("No sinks yet. `sink add` sends alerts to Slack, Teams, a webhook or Splunk.")


def _print_trouble(sink: Document) -> None:
    error = printable(f"{sink['id']}: {sink['last_error']}, at {sink['last_error_at']}.")
    if sink["state"] == "disabled":
        print(f"{error} Nothing is sent until `sink test {sink['id']}` succeeds.")
    elif sink["state"] == "failing":
        print(error + (f" The next try is at {sink['retry_at']}." if sink["retry_at"] else ""))
    if sink["dropped"]:
        print(f"{sink['id']}: gave up on {counted(sink['dropped'], 'message')} that it refused.")


def _remove(args: Namespace) -> None:
    with deciding() as tx:
        remove_sink(tx, actor(), args.id)
    print(f"Removed sink {args.id}.")


def _test(args: Namespace) -> None:
    failures = []
    with open_database() as database:
        with database.read() as tx:
            ids = [args.id] if args.id else [sink["id"] for sink in sink_documents(tx)]
        for sink_id in ids:
            if reason := try_sink(database, sink_id):
                failures.append(f"sink {sink_id} failed: {reason}")
            else:
                print(f"Sink {sink_id} took the test message.", flush=True)
    if not ids:
        raise CommandError("there is no sink to test; add one with `sink add`.")
    if failures:
        raise CommandError(f"{'; '.join(failures)}; check the URL and the receiver.")
