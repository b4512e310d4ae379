"""What the commands that import a directory's CSV export share."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from roster_collector.commands._admin import actor, add_json_flag
from roster_collector.integrations.directory.sheets import MAX_BYTES as MAX_IMPORT_BYTES
from roster_collector.store.database import open_database

Result = TypeVar("Result")


def add_import_arguments(parser: ArgumentParser, complete: str) -> None:
    parser.add_argument("file", metavar="FILE.csv", type=Path)
    parser.add_argument("--complete", action="store_true", help=complete)
    parser.add_argument("--dry-run", action="store_true", help="say what would change")
    add_json_flag(parser)


def run_import(args: Namespace, importer: Callable[..., Result]) -> Result:
    with args.file.open("rb") as file:
        data = file.read(MAX_IMPORT_BYTES + 1)
    if len(data) > 1_000_000:
        print(f"Importing {len(data) / 1e6:.0f} MB...", file=sys.stderr)
    with open_database() as database:
        result = importer(database, actor(), data, complete=args.complete, dry_run=args.dry_run)
    if args.dry_run:
        print("This is a dry run: nothing was changed.", file=sys.stderr)
    return result
