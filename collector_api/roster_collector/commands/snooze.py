"""Put alerts aside for some days. Evidence that arrives meanwhile opens them again."""

from argparse import ArgumentParser, Namespace

from roster_cli.output import counted
from roster_collector.admin.review.alerts import snooze
from roster_collector.admin.review.subjects import find_alert
from roster_collector.commands._admin import actor, deciding
from roster_collector.values import iso


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("ids", metavar="ALERT_ID", nargs="+", type=int)
    parser.add_argument("--days", type=float, default=7, metavar="N", help="default: %(default)s")
    parser.add_argument("--reason", default="", metavar="TEXT")


def run(args: Namespace) -> None:
    with deciding() as tx:
        ends = [
            snooze(tx, actor(), find_alert(tx, i), args.days, args.reason) for i in set(args.ids)
        ]
    print(f"Snoozed {counted(len(ends), 'alert')} until {iso(ends[0])}.")
