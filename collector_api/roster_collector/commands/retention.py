"""Show or set how long things are kept. `serve` prunes once a day."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace

from roster_cli.output import counted, print_json, print_table
from roster_collector.admin.operations.retention import PERIODS, kept_days, set_days
from roster_collector.commands._admin import actor, add_json_flag, deciding


def configure(parser: ArgumentParser) -> None:
    for name, period in PERIODS.items():
        parser.add_argument(
            f"--{name}", type=_days, default=SUPPRESS, metavar="DAYS|forever", help=period.covers
        )
    add_json_flag(parser)


def run(args: Namespace) -> None:
    with deciding() as tx:
        if given := {name: days for name, days in vars(args).items() if name in PERIODS}:
            set_days(tx, actor(), given)
        kept = kept_days(tx)
    if args.json:
        print_json(kept)
        return
    rows = (
        (name, counted(days, "day") if days else "forever", PERIODS[name].covers)
        for name, days in kept.items()
    )
    print_table(("Setting", "Kept", "Covers"), rows)


def _days(text: str) -> int | None:
    try:
        return None if text.lower() == "forever" else int(text)
    except ValueError:
        raise ArgumentTypeError("give a whole number of days, or `forever`") from None
