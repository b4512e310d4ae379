"""Check the stored reports' signatures and order, and the history against them.

Exits 1 if it finds a fault. It shows that what is stored was signed by each device and agrees
with the history, and that no report is missing but those that were pruned.
"""

from argparse import ArgumentParser, Namespace

from roster_cli.output import counted, print_json, print_table
from roster_collector.admin.history.verification import Fault, device_ids, verify_device
from roster_collector.admin.review.subjects import find_device
from roster_collector.commands._admin import add_json_flag
from roster_collector.commands._progress import progress_printer
from roster_collector.store.database import open_database


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("device", metavar="DEVICE_ID", nargs="?", help="check only this one")
    add_json_flag(parser)


def run(args: Namespace) -> int:
    progress, reports, spans = progress_printer(), 0, 0
    faults: list[Fault] = []
    with open_database() as database:
        with database.read() as tx:
            ids = [find_device(tx, args.device).id] if args.device else device_ids(tx)
        for done, device_id in enumerate(ids, 1):
            checked = verify_device(database, device_id)
            reports, spans = reports + checked.reports, spans + checked.spans
            faults += checked.faults
            progress(f"Devices checked, of {len(ids):,}", done)
    if args.json:
        counts = {"devices": len(ids), "reports": reports, "spans": spans}
        print_json(counts | {"faults": faults})
        return int(bool(faults))
    if faults:
        print_table(("Device", "Report", "Fault"), (list(vars(item).values()) for item in faults))
    print(
        f"Checked {counted(reports, 'report')} and {counted(spans, 'span')} of history from "
        f"{counted(len(ids), 'device')}: {counted(len(faults), 'fault')}."
    )
    if faults:
        print("The database was changed or damaged. Keep a copy, and compare it with a backup.")
    return int(bool(faults))
