"""Print the inventory, now or as of any date, as CSV or CycloneDX."""

import io
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable

from roster_collector.admin.history.cyclonedx import inventory_cyclonedx
from roster_collector.admin.history.spans import moment, present_at
from roster_collector.admin.history.spreadsheet import spans_csv
from roster_collector.commands._progress import progress_printer
from roster_collector.store.database import open_database


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--format", type=str.lower, choices=("csv", "cyclonedx"), default="csv", help="default: csv"
    )
    parser.add_argument("--as-of", metavar="DATE", help="the end of this day in UTC, or a time")


def run(args: Namespace) -> None:
    with open_database() as database:
        with database.read() as tx:
            at = moment(tx, args.as_of)
        if args.format == "csv":
            write_utf8(spans_csv(database, present_at(at)))
        else:
            write_utf8(inventory_cyclonedx(database, at))


def write_utf8(pieces: Iterable[str]) -> None:
    """The same bytes on every platform, whatever the terminal's encoding and line ending."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    progress, lines = progress_printer(), 0
    for piece in pieces:
        sys.stdout.write(piece)
        lines += piece.count("\n")
        progress("Lines written", lines)
