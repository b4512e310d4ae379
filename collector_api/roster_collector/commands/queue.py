"""List the servers that wait for a decision, the worst first."""

from argparse import ArgumentParser, Namespace

from roster_cli.output import print_json, print_table
from roster_collector.admin.queries.queue import queue_documents, select_queue
from roster_collector.commands import PROGRAM
from roster_collector.commands._admin import STYLES, add_json_flag, reading
from roster_collector.store.database import MAX_IN
from roster_collector.values import Document


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("search", nargs="*", metavar="WORD", help="a name, person or hostname")
    add_json_flag(parser)


def run(args: Namespace) -> None:
    with reading() as tx:
        found = select_queue(tx, " ".join(args.search)).rows()
        parts = (found[start : start + MAX_IN] for start in range(0, len(found), MAX_IN))
        rows = [row for part in parts for row in queue_documents(tx, part)]
    if args.json:
        print_json(rows)
    elif rows:
        print_table(
            ("Severity", "Server", "Devices", "Waiting", "Next"),
            (
                (row["severity"], row["label"], row["device_count"], _kinds(row), _command(row))
                for row in rows
            ),
            styles=STYLES,
            unbroken=("Severity", "Next"),
        )
        print(f"Type each next step after `{PROGRAM}`.")
    else:
        print("No server matches." if args.search else "No server waits for a decision.")


def _kinds(row: Document) -> str:
    return ", ".join(dict.fromkeys(item["kind"] for item in row["waiting"]))


def _command(row: Document) -> str:
    alert = row["waiting"][0]["alert"]
    return {
        "own": f"own {row['id']} EMAIL",
        "accept": "routine list",
        "answer": "requests list",
    }.get(row["action"], f"alerts {alert}" if alert else f"history {row['id']}")
