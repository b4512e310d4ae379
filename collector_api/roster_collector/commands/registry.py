"""Watch an npm or PyPI registry: confirm laptops' bytes, and read releases before they arrive.

No registry is contacted until one is added. None is asked about a package from another.
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from roster_cli.errors import CommandError
from roster_cli.output import counted, print_json, print_table, printable
from roster_collector.commands._admin import actor, add_json_flag, deciding, reading
from roster_collector.commands._progress import progress_printer
from roster_collector.integrations.registries import settings
from roster_collector.store.database import open_database
from roster_inventory.text import decode

_COLUMNS = {
    "id": "ID",
    "ecosystem": "Ecosystem",
    "url": "URL",
    "state": "State",
    "checked_at": "Checked",
}


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    add = actions.add_parser("add", help="name a registry or mirror; again, to change its settings")
    add.add_argument("ecosystem", type=str.lower, choices=tuple(settings.DEFAULTS))
    add.add_argument("url", metavar="URL")
    add.add_argument(
        "--token", default="", help="a token or USER:PASSWORD, or - to read it from standard input"
    )
    add.add_argument("--proxy", default="", metavar="URL", help="default: HTTPS_PROXY")
    add.add_argument("--ca", type=Path, metavar="FILE", help="a private CA's certificate, in PEM")
    add.add_argument(
        "--no-mirror",
        action="store_true",
        help="ask it only about entries that name it, not about the default registry's packages",
    )
    add_json_flag(add)
    add_json_flag(actions.add_parser("list", help="list registries and how they fare"))
    remove = actions.add_parser("remove", help="stop watching a registry")
    remove.add_argument("id", metavar="REGISTRY", help="its id or URL")
    add_json_flag(actions.add_parser("check", help="do one round now; `serve` does them by itself"))


def run(args: Namespace) -> None:
    {"add": _add, "list": _list, "remove": _remove, "check": _check}[args.action](args)


def _add(args: Namespace) -> None:
    token, ca = sys.stdin.readline() if args.token == "-" else args.token, ""  # noqa: S105
    if args.ca:
        with args.ca.open("rb") as file:
            try:
                ca = decode(file.read(settings.MAX_CA_BYTES)) or "empty"
            except ValueError:
                raise CommandError("the CA is not text; convert it to PEM.") from None
    options = {"token": token, "proxy": args.proxy, "ca": ca, "mirror": not args.no_mirror}
    with deciding() as tx:
        added = settings.add_registry(tx, actor(), args.ecosystem, args.url, **options)
    if args.json:
        print_json(added)
    else:
        print(f"Watching {added['url']}. `serve` checks it soon; `registry check` does so now.")


def _list(args: Namespace) -> None:
    with reading() as tx:
        found = settings.registry_documents(tx)
    if args.json:
        print_json(found)
    elif found:
        rows = [[each[key] or "" for key in _COLUMNS] for each in found]
        print_table(tuple(_COLUMNS.values()), rows, unbroken=("ID",))
        for each in (each for each in found if each["error"]):
            print(printable(f"{each['url']} {each['error']}."))
    else:
        print("No registry is watched. Name one with `registry add npm|pypi URL`.")


def _remove(args: Namespace) -> None:
    with deciding() as tx:
        settings.remove_registry(tx, actor(), args.id)
    print("It is no longer contacted.")


def _check(args: Namespace) -> None:
    from roster_collector.integrations.registries.watch import check

    with open_database() as database:
        checked = check(database, progress_printer())
        with database.read() as tx:
            found = settings.registry_documents(tx)
    if args.json:
        print_json({"packages": checked, "registries": found})
        return
    print(f"Checked {counted(checked, 'package')}; `alerts` lists what was found.")
    for each in (each for each in found if each["error"]):
        print(printable(f"Gap: {each['url']} {each['error']}."))
