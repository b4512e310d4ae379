"""Load a backup into the database, SQLite or PostgreSQL. Stop `serve` first."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from roster_cli.output import counted
from roster_collector.admin.operations.backups import restore
from roster_collector.admin.review.revocations import carry_revocations
from roster_collector.commands._admin import actor
from roster_collector.commands._progress import progress_printer
from roster_collector.store.database import open_database


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path, help="a file that `backup` wrote")
    parser.add_argument("--replace", action="store_true", help="discard what the database holds")
    parser.add_argument(
        "--undo-revocations",
        action="store_true",
        help="also give back the access that was taken away since the backup",
    )


def run(args: Namespace) -> None:
    carry = None if args.undo_revocations else carry_revocations
    with open_database() as database:
        counts = restore(
            database, args.file, actor(), progress_printer(), replace=args.replace, carry=carry
        )
    held = f"{counted(counts['devices'], 'device')} and {counted(counts['reports'], 'report')}"
    print(f"Restored {held}. Start `serve` afresh, and laptops catch up by themselves.")
    print("Repeat the decisions made since the backup, blocks first.")
    if args.replace and carry:
        print("What the replaced database had revoked stays revoked. Repeat any other revocation.")
    else:
        print("Tokens, accounts and devices revoked since then work again: revoke them now.")
