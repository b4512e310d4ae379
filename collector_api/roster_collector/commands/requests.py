"""List and answer people's requests for servers. They read your reason."""

from argparse import ArgumentParser, Namespace

from roster_cli.output import print_json, print_table, printable
from roster_collector.admin.owners import requests
from roster_collector.admin.queries.requests import request_document, select_requests
from roster_collector.admin.review.approvals import DEFAULT_DAYS
from roster_collector.commands._admin import actor, add_json_flag, deciding, reading


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    listing = actions.add_parser("list", help="list the open requests")
    listing.add_argument("--all", action="store_true", help="answered ones too")
    add_json_flag(listing)
    approve = actions.add_parser("approve", help="approve one version, and send its pinned line")
    decline = actions.add_parser("decline", help="say no; this blocks nothing")
    for each in (approve, decline):
        each.add_argument("number", metavar="NUMBER")
        each.add_argument("--reason", required=True)
        add_json_flag(each)
    approve.add_argument("--version", default="", help="default: the one asked for, or last read")
    approve.add_argument("--days", type=float, default=DEFAULT_DAYS, help="default: %(default)s")


def run(args: Namespace) -> None:
    (_list if args.action == "list" else _answer)(args)


def _list(args: Namespace) -> None:
    with reading() as tx:
        found = select_requests(tx, state=None if args.all else "open").rows()
    if args.json:
        print_json(list(map(request_document, found)))
    elif found:
        rows = [
            [str(r.id), r.label, r.version, r.person or r.hostname, r.state, r.reason]
            for r in found
        ]
        print_table(("Number", "Server", "Version", "From", "State", "Reason"), rows)
    else:
        print("No request is open.")


def _answer(args: Namespace) -> None:
    with deciding() as tx:
        row = requests.find_request(tx, args.number)
        if args.action == "approve":
            requests.grant(tx, actor(), row, args.reason, version=args.version, days=args.days)
        else:
            requests.decline(tx, actor(), row, args.reason)
        (row,) = select_requests(tx, number=row.id).rows()
    if args.json:
        print_json(request_document(row))
    else:
        line = f" They are told to use: {row.line}" if row.line else ""
        print(printable(f"The request for {row.label} is {row.state}.{line}"))
