"""List who made the last tool calls, and to which binary. The wrapper and the hook log them."""

from argparse import ArgumentParser, Namespace

from roster_cli.errors import CommandError
from roster_cli.output import print_json, print_table
from roster_collector.admin.queries.calls import (
    CallFilter,
    asked_for,
    call_document,
    chain_fault,
    retention_sentence,
    select_calls,
)
from roster_collector.admin.queries.selection import Row
from roster_collector.admin.review.subjects import find_device, find_server
from roster_collector.commands._admin import add_json_flag, add_server, reading
from roster_collector.values import iso

MAX_LIMIT = 100_000
_COLUMNS = ("When", "Who", "Client", "Server", "Tool", "Outcome", "Code", "Path", "Log")


def configure(parser: ArgumentParser) -> None:
    add_server(parser, "?")
    parser.add_argument("--device", metavar="DEVICE_ID", help="id or hostname")
    parser.add_argument("--search", default="", metavar="WORDS", help="tool, person or outcome")
    parser.add_argument("--damaged", action="store_true", help="only where a log's chain breaks")
    parser.add_argument("--limit", type=int, default=100, metavar="N", help="default: 100")
    add_json_flag(parser)


def run(args: Namespace) -> None:
    if not 1 <= args.limit <= MAX_LIMIT:
        raise CommandError(f"give --limit a number from 1 to {MAX_LIMIT:,}.")
    with reading() as tx:
        wanted = CallFilter(
            server=args.server and find_server(tx, args.server).id,
            device=args.device and find_device(tx, args.device).id,
            search=args.search,
            damaged=args.damaged,
        )
        rows, retention = select_calls(tx, wanted).rows(args.limit), retention_sentence(tx)
    if args.json:
        print_json([call_document(row) for row in rows])
    elif rows:
        print_table(_COLUMNS, map(_cells, rows), styles={"refused": "red"}, unbroken=("When",))
        print(f"{retention} They are what the laptops say of themselves.")
    else:
        print(
            "No such calls are logged. Servers log theirs when they run behind `mcp-roster wrap`."
        )


def _cells(row: Row) -> tuple[object, ...]:
    count = row._mapping["count"]
    outcome = (
        row.outcome,
        count > 1 and f"{count:,} times",
        row.violation and f"({row.violation})",
    )
    return (
        iso(row.at),
        f"{row.person or ''} {row.user}@{row.hostname}".strip(),
        row.client,
        row.label or row.server,
        asked_for(row.tool, row.violation),
        " ".join(filter(None, outcome)),
        f"{row.version or ''} {(row.sha256 or 'unknown')[:12]}".strip(),
        row.path,
        chain_fault(row) or row.chain,
    )
