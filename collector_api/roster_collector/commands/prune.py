"""Delete now what has outlived its retention. `serve` does this once a day.

After the clock has jumped ahead, or the collector was off for over three days, it deletes nothing
and says so.
"""

import sys
from argparse import ArgumentParser, Namespace

from roster_cli.output import print_json, print_table
from roster_collector.admin.operations.pruning import prune
from roster_collector.commands._admin import actor, add_json_flag
from roster_collector.commands._progress import progress_printer
from roster_collector.fleet.alerts.decision_log import log_decision
from roster_collector.fleet.jobs.clock import trust_clock, warning, watch_clock
from roster_collector.store.database import open_database


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--trust-clock", action="store_true", help="the clock is right, and that time really passed"
    )
    add_json_flag(parser)


def run(args: Namespace) -> None:
    with open_database() as database:
        if args.trust_clock:
            with database.write() as tx:
                trust_clock(tx)
                log_decision(tx, actor(), "trust-clock")
        if (clock := watch_clock(database)).doubted:
            print(warning(clock), file=sys.stderr)
        deleted = prune(database, progress_printer())
    if args.json:
        print_json(deleted)
    elif rows := [(name, f"{count:,}") for name, count in deleted.items() if count]:
        print_table(("Table", "Rows deleted"), rows)
    elif not clock.doubted:
        print("Nothing has outlived its retention; `retention` shows the settings.")
