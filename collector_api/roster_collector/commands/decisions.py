"""List who decided what, newest first."""

from argparse import ArgumentParser, Namespace

from roster_cli.output import print_json, print_table
from roster_collector.admin.queries.decisions import (
    DecisionFilter,
    decision_document,
    select_decisions,
)
from roster_collector.admin.queries.wording import detail_lines
from roster_collector.admin.review.subjects import find_server
from roster_collector.commands._admin import add_json_flag, add_server, reading
from roster_collector.values import iso


def configure(parser: ArgumentParser) -> None:
    add_server(parser, "?")
    add_json_flag(parser)


def run(args: Namespace) -> None:
    with reading() as tx:
        server = find_server(tx, args.server).id if args.server else None
        wanted = DecisionFilter(server=server, with_access=True)
        log = select_decisions(tx, wanted).rows()
    if args.json:
        print_json([decision_document(row) for row in log])
    elif log:
        rows = (
            (
                iso(row.at),
                row.actor,
                row.action,
                row.label or row.hostname,
                "; ".join(detail_lines(row.detail)),
                row.reason,
            )
            for row in log
        )
        print_table(("When", "Who", "Decision", "About", "Terms", "Why"), rows, unbroken=("When",))
    else:
        print("Nothing has been decided yet.")
