"""Delete now what has outlived its retention. `serve` does this once a day."""

from argparse import ArgumentParser, Namespace

from roster_cli.output import print_json, print_table
from roster_collector.admin.operations.pruning import prune
from roster_collector.commands._admin import add_json_flag
from roster_collector.commands._progress import progress_printer
from roster_collector.store.database import open_database


def configure(parser: ArgumentParser) -> None:
    add_json_flag(parser)


def run(args: Namespace) -> None:
    with open_database() as database:
        deleted = prune(database, progress_printer())
    if args.json:
        print_json(deleted)
    elif rows := [(name, f"{count:,}") for name, count in deleted.items() if count]:
        print_table(("Table", "Rows deleted"), rows)
    else:
        print("Nothing has outlived its retention; `retention` shows the settings.")
