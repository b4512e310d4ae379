"""Probe chosen remote servers on a schedule: handshakes, lists and OAuth discovery only.

Changed tools, scopes or authorization server then raise `rug-pull`.
"""

from argparse import ArgumentParser, Namespace

from roster_cli.errors import CommandError
from roster_cli.output import print_json, print_table, printable
from roster_collector.admin.review import probes
from roster_collector.admin.review.subjects import find_server
from roster_collector.commands._admin import actor, add_json_flag, add_server, deciding, reading
from roster_collector.integrations.probes import probe_now
from roster_collector.store.database import open_database


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    add_server(on := actions.add_parser("on", help="start, or change the settings"))
    on.add_argument("--url", help="its whole URL, if laptops withhold part of it")
    on.add_argument(
        "--hours", type=float, default=probes.DEFAULT_HOURS, help="default: %(default)s"
    )
    on.add_argument(
        "--allow-private", action="store_true", help="let this one host be private or plain http"
    )
    add_server(actions.add_parser("off", help="stop, and forget what was seen"))
    add_server(actions.add_parser("now", help="run its probe without waiting"))
    add_json_flag(actions.add_parser("list", help="show each probe and how it last went"))


def run(args: Namespace) -> None:
    {"on": _on, "off": _off, "now": _now, "list": _list}[args.action](args)


def _on(args: Namespace) -> None:
    with deciding() as tx:
        server = find_server(tx, args.server)
        probes.turn_on(tx, actor(), server, args.url, args.hours, args.allow_private)
    print(printable(f"`serve` will probe {server.label} now, and every {args.hours:g} hours."))


def _off(args: Namespace) -> None:
    with deciding() as tx:
        probes.turn_off(tx, actor(), server := find_server(tx, args.server))
    print(printable(f"{server.label} is not probed."))


def _now(args: Namespace) -> None:
    with open_database() as database:
        with database.read() as tx:
            server = find_server(tx, args.server)
        probe_now(database, server.id)
        with database.read() as tx:
            (probe,) = probes.probe_documents(tx, server.id)
    if probe["error"]:
        raise CommandError(probe["error"])
    rows = [(one["severity"], one["check"], one["summary"]) for one in probe["result"]["findings"]]
    if rows:
        print_table(("Severity", "Check", "Summary"), rows)
    print(f"Outcome: {probe['result']['outcome']}")


def _list(args: Namespace) -> None:
    with reading() as tx:
        documents = probes.probe_documents(tx)
    rows = [
        (p["server"], p["label"], p["probed_at"], p["error"] or (p["result"] or {}).get("outcome"))
        for p in documents
    ]
    if args.json:
        print_json(documents)
    elif rows:
        print_table(("Id", "Server", "Last reached", "Outcome"), rows, unbroken=["Id"])
    else:
        print("No server is probed. `probe on SERVER_ID` starts.")
