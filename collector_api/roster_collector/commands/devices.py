"""List enrolled devices."""

from argparse import ArgumentParser, Namespace

from roster_cli.output import print_json, print_table
from roster_collector.admin.queries.devices import DeviceFilter, device_document, select_devices
from roster_collector.commands._admin import add_json_flag, reading

_COLUMNS = {
    "id": "ID",
    "hostname": "Hostname",
    "platform": "Platform",
    "person": "Person",
    "status": "Status",
    "last_seen": "Last seen",
}


def configure(parser: ArgumentParser) -> None:
    add_json_flag(parser)


def run(args: Namespace) -> None:
    with reading() as tx:
        devices = [device_document(row) for row in select_devices(tx, DeviceFilter()).rows()]
    if args.json:
        print_json(devices)
    elif devices:
        rows = ([device[name] for name in _COLUMNS] for device in devices)
        print_table(list(_COLUMNS.values()), rows, unbroken=("ID",))
    else:
        print("No devices yet. Run `token create` here, then `mcp-roster enroll` on a laptop.")
