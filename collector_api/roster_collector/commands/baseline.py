"""Accept every unreviewed server for now, with reviews falling due in stages.

They stay marked as unreviewed, and a change to their code still alerts. The most used fall due
first.
"""

import sys
from argparse import ArgumentParser, Namespace

from roster_cli.output import counted
from roster_collector.admin.review.baselines import BASELINE_STAGES, accept_baseline
from roster_collector.commands._admin import actor
from roster_collector.store.database import open_database


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--reason", default="In use before reviews began.", metavar="TEXT")
    parser.add_argument(
        "--days",
        type=float,
        nargs="+",
        default=BASELINE_STAGES,
        metavar="N",
        help="when each stage falls due; default: 30 60 90",
    )


def run(args: Namespace) -> None:
    done = total = 0
    with open_database() as database:
        steps = accept_baseline(database, actor(), args.reason, args.days)
        for total, (done, left) in enumerate(steps, 1):  # noqa: B007 - the last is printed
            if total % 50 == 0:
                print(f"{total:,} of {total + left:,} servers...", file=sys.stderr)
    stages = ", ".join(f"{days:g}" for days in sorted(args.days))
    print(f"Accepted {counted(done, 'server')} as a baseline. Reviews fall due in {stages} days.")
    if total > done:
        print(f"Left {counted(total - done, 'server')} unreviewed, as blocked or in doubt.")
