"""Show whether this machine is reporting, what is waiting, and why."""

import argparse
from typing import TYPE_CHECKING

from roster_cli.output import counted, print_json, printable

if TYPE_CHECKING:
    from roster_agent.host.state.status import Status


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> None:
    from roster_agent.host.state.status import visible_status

    status = visible_status()
    if args.json:
        print_json(status)
        return
    for label, value in _rows(status):
        if value:
            print(f"{label:<14}{printable(value)}")


def _rows(status: "Status") -> list[tuple[str, str | None]]:
    from roster_agent.host.state.status import how_to_start

    watching = (
        f"running (process {status.pid}): {counted(status.homes, 'home')}, "
        f"{counted(status.watched_folders, 'folder')} watched, {status.polled_folders:,} polled"
    )
    lost = f"{counted(status.dropped, 'report')} never reached the collector"
    return [
        ("Device", status.device_id or "not enrolled"),
        ("Collector", status.collector),
        ("Agent", watching if status.running else f"not running; {how_to_start(status)}"),
        ("Last report", status.last_delivery or "none yet"),
        ("Waiting", counted(status.waiting, "report")),
        ("Why", status.error),
        ("Next try", status.next_attempt),
        ("Dropped", lost if status.dropped else None),
        ("Refused", counted(status.refused, "report") if status.refused else None),
        *(("Problem", problem) for problem in status.problems),
        ("State", status.state_dir),
    ]
