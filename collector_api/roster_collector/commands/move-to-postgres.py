"""Move the SQLite database to the empty one that MCP_ROSTER_DATABASE_URL names."""

from argparse import ArgumentParser, Namespace

from roster_cli.errors import CommandError
from roster_cli.output import counted, printable
from roster_collector.admin.operations.backups import move_to_postgres
from roster_collector.commands._progress import progress_printer
from roster_collector.store.database import data_dir, open_database


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "Stop `serve` first. Reports wait on the laptops meanwhile."


def run(args: Namespace) -> None:
    with open_database() as database:
        if database.is_sqlite:
            raise CommandError("set MCP_ROSTER_DATABASE_URL to the database to move to.")
        counts, kept = move_to_postgres(data_dir() / "roster.db", database, progress_printer())
    moved = f"{counted(sum(counts.values()), 'row')} in {counted(len(counts), 'table')}"
    print(f"Moved {moved}; every count matches. Start `serve` with MCP_ROSTER_DATABASE_URL.")
    print(printable(f"The SQLite file is kept as {kept}."))
