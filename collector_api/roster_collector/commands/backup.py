"""Write the database to one file, while `serve` runs. The file holds secrets."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from roster_cli.output import counted, printable
from roster_collector.admin.operations.backups import back_up
from roster_collector.commands._progress import progress_printer
from roster_collector.store.database import open_database


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path, help="a new file")


def run(args: Namespace) -> None:
    with open_database() as database:
        counts = back_up(database, args.file, progress_printer())
    held = f"{counted(counts['devices'], 'device')} and {counted(counts['reports'], 'report')}"
    print(printable(f"Backed up {held} to {args.file}. It holds keys, so keep it private."))
