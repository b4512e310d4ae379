"""After a block: say where the server is stopped, who ran it, and which credentials to rotate.

A laptop counts as stopped only once its agent has reported what it wrote.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from roster_cli.output import counted, print_json, print_table, printable
from roster_collector.admin.queries.incident import incident
from roster_collector.admin.review.subjects import find_server
from roster_collector.commands._admin import add_json_flag, reading
from roster_collector.values import Document

_ROWS = 500
_RUNS = {True: "yes", False: "no", None: "unknown"}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("server", metavar="SERVER", help="id, package name or URL")
    add_json_flag(parser)


def run(args: Namespace) -> None:
    with reading() as tx:
        found = incident(tx, find_server(tx, args.server))
    if args.json:
        print_json(found)
        return
    subjects = ", ".join(block["subject"] for block in found["blocks"])
    reach = f"stopped on {found['stopped']:,} of {counted(found['total'], 'laptop')}"
    print(printable(f"{found['label']} ({subjects}): {reach}."))
    rest = [
        (each["hostname"], each["person"] or entry["user"], entry["client"], entry["explanation"])
        for each in found["laptops"]
        for entry in each["entries"]
        if entry["why"]
    ]
    _section("Not stopped", ("Laptop", "Person", "Client", "Why"), rest)
    columns = ("Person", "Laptop", "Since", "Until", "Ran", "Runs", "Credentials")
    _section("Who has had it", columns, list(map(_exposure, found["exposed"])))
    if names := ", ".join(each["name"] for each in found["credentials"]):
        print("\n" + printable(f"Rotate: {names}."))


def _section(title: str, columns: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> None:
    if rows:
        print(f"\n{title}")
        print_table(columns, rows[:_ROWS])
    if len(rows) > _ROWS:
        print(f"The first {_ROWS} of {len(rows):,} are shown; --json gives all.")


def _exposure(each: Document) -> tuple[str, ...]:
    return (
        each["person"] or each["user"],
        each["hostname"],
        each["since"],
        each["until"] or "now",
        "seen" if each["ran"] else "not seen",
        _RUNS[each["running"]],
        ", ".join(each["credentials"]),
    )
