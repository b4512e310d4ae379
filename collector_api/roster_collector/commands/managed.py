"""Import a Jamf or Intune device export, or list the laptops that have no agent."""

from argparse import ArgumentParser, Namespace

from roster_cli.output import print_json, print_table, printable
from roster_collector.admin.queries.managed_devices import count_managed, without_agent_documents
from roster_collector.commands._admin import actor, add_json_flag, deciding, reading
from roster_collector.commands._imports import add_import_arguments, run_import
from roster_collector.integrations.directory.device_export import import_devices, remove_managed

_COLUMNS = ("hostname", "serial", "person", "platform", "source")


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    add_import_arguments(
        actions.add_parser("import", help="read whose each laptop is from a CSV file"),
        complete="the file lists every laptop of its MDM, so forget the others",
    )
    add_json_flag(actions.add_parser("missing", help="list managed laptops that have no agent"))
    remove = actions.add_parser("remove", help="forget a laptop that an import listed")
    remove.add_argument("name", metavar="NAME", help="its hostname or serial number")


def run(args: Namespace) -> None:
    {"import": _import, "missing": _missing, "remove": _remove}[args.action](args)


def _import(args: Namespace) -> None:
    result = run_import(args, import_devices)
    if args.json:
        print_json(result)
    else:
        print(result.summary + (" `managed missing` lists them." if result.without_agent else ""))


def _remove(args: Namespace) -> None:
    with deciding() as tx:
        name = remove_managed(tx, actor(), args.name)
    print(printable(f"{name} is forgotten, until an import lists it again."))


def _missing(args: Namespace) -> None:
    with reading() as tx:
        managed = count_managed(tx)
        laptops = without_agent_documents(tx)
    if args.json:
        print_json(laptops)
    elif laptops:
        rows = ([laptop[name] for name in _COLUMNS] for laptop in laptops)
        print_table([name.capitalize() for name in _COLUMNS], rows)
    elif managed:
        print("Every managed laptop has an agent.")
    else:
        print("No device export yet. `managed import FILE.csv` reads Jamf's or Intune's.")
