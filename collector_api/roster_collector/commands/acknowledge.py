"""Acknowledge alerts. Evidence that arrives later opens them again."""

from argparse import ArgumentParser, Namespace

from roster_cli.output import counted
from roster_collector.admin.review.alerts import acknowledge, reopen
from roster_collector.admin.review.subjects import find_alert
from roster_collector.commands._admin import actor, deciding


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("ids", metavar="ALERT_ID", nargs="+", type=int)
    parser.add_argument("--reason", default="", metavar="TEXT")
    parser.add_argument(
        "--undo", action="store_true", help="reopen a snoozed or acknowledged alert instead"
    )


def run(args: Namespace) -> None:
    with deciding() as tx:
        for alert_id in set(args.ids):
            if args.undo:
                reopen(tx, actor(), find_alert(tx, alert_id))
            else:
                acknowledge(tx, actor(), find_alert(tx, alert_id), args.reason)
    print(f"{'Reopened' if args.undo else 'Acknowledged'} {counted(len(set(args.ids)), 'alert')}.")
