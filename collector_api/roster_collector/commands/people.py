"""Import people from a directory's export, or list them."""

from argparse import ArgumentParser, Namespace

from roster_cli.output import print_json, print_table, printable
from roster_collector.admin.queries.people import PERSON_STATUSES, count_people, people_documents
from roster_collector.commands._admin import add_json_flag, reading
from roster_collector.commands._imports import add_import_arguments, run_import
from roster_collector.integrations.directory.people_export import import_people
from roster_collector.values import some

_COLUMNS = ("email", "name", "status", "devices", "owns")
_PAGE = 5000


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    add_import_arguments(
        actions.add_parser("import", help="read a Google, Okta, Entra or plain CSV file"),
        complete="the file lists everyone, so whoever is not in it has left",
    )
    listing = actions.add_parser("list", help="list people")
    listing.add_argument("search", metavar="TEXT", nargs="?", default="", help="name or address")
    listing.add_argument("--status", choices=PERSON_STATUSES)
    add_json_flag(listing)


def run(args: Namespace) -> None:
    {"import": _import, "list": _list}[args.action](args)


def _import(args: Namespace) -> None:
    result = run_import(args, import_people)
    if args.json:
        print_json(result)
        return
    print(result.summary)
    for heading, emails in (("Left", result.left), ("Returned", result.returned)):
        if emails:
            print(printable(f"{heading}: {some(emails, 20)}"))


def _list(args: Namespace) -> None:
    with reading() as tx:
        pages = range(0, count_people(tx, args.search, args.status), _PAGE)
        people = [
            person
            for offset in pages
            for person in people_documents(tx, args.search, args.status, _PAGE, offset)
        ]
    if args.json:
        print_json(people)
    elif people:
        rows = ([person[name] for name in _COLUMNS] for person in people)
        print_table([name.capitalize() for name in _COLUMNS], rows, styles={"left": "magenta"})
    else:
        print("Nobody was found. `people import FILE.csv` reads a directory's export.")
