"""What the admin commands share."""

import getpass
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager

from roster_collector.fleet.jobs.timers import run_timers
from roster_collector.store.database import Transaction, open_database

STYLES = {
    "critical": "bold red",
    "high": "bold red",
    "rug-pull": "bold red",
    "fleet-outlier": "bold red",
    "blocked": "red",
    "medium": "yellow",
    "new": "cyan",
    "unpinned": "yellow",
    "ownerless": "magenta",
    "approved": "green",
    "changed": "yellow",
}


def actor() -> str:
    """Whoever can run these commands holds the database, so the log names their account."""
    try:
        return f"cli:{getpass.getuser()}"
    except (KeyError, OSError):
        return "cli"


def add_json_flag(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_server(parser: ArgumentParser, nargs: str | None = None) -> None:
    parser.add_argument("server", metavar="SERVER_ID", nargs=nargs, help="id or package name")


@contextmanager
def reading() -> Iterator[Transaction]:
    with open_database() as database:
        # No `serve` may be running to notice that an approval has expired.
        run_timers(database)
        with database.read() as tx:
            yield tx


@contextmanager
def deciding() -> Iterator[Transaction]:
    with open_database() as database, database.write() as tx:
        yield tx
