"""List who decided what, newest first."""

from argparse import ArgumentParser, Namespace

from roster_cli.output import print_json, print_table
from roster_collector.admin.queries.decisions import (
    DecisionFilter,
    decision_document,
    select_decisions,
)
from roster_collector.admin.review.subjects import find_server
from roster_collector.commands._admin import add_json_flag, add_server, reading


def configure(parser: ArgumentParser) -> None:
    add_server(parser, "?")
    add_json_flag(parser)


def run(args: Namespace) -> None:
    with reading() as tx:
        server = find_server(tx, args.server).id if args.server else None
        wanted = DecisionFilter(server=server, with_access=True)
        log = [decision_document(row) for row in select_decisions(tx, wanted).rows()]
    if args.json:
        print_json(log)
    elif log:
        rows = (
            (
                row["at"],
                row["actor"],
                row["action"],
                row["server"] or row["device"],
                row["reason"] or ", ".join(v for v in row["detail"].values() if isinstance(v, str)),
            )
            for row in log
        )
        print_table(("When", "Who", "Decision", "About", "Why"), rows, unbroken=("When",))
    else:
        print("Nothing has been decided yet.")
