"""Show or set what a server's approval allows, and hand in evidence for its hard gate."""

from argparse import ArgumentParser, Namespace

from roster_audit.gate.attestations import MAX_CAPTURE_BYTES
from roster_cli.output import print_json, print_table, printable
from roster_collector.admin.review.compliance import compliance_document
from roster_collector.admin.review.subjects import find_server
from roster_collector.admin.review.terms import hand_in_capture, hand_in_read_only, set_terms
from roster_collector.commands._admin import actor, add_json_flag, add_server
from roster_collector.store.database import open_database
from roster_collector.values import Document


def configure(parser: ArgumentParser) -> None:
    add_server(parser)
    change = parser.add_mutually_exclusive_group()
    change.add_argument("--set", metavar="FILE", help="the terms, in TOML")
    change.add_argument("--clear", action="store_true", help="take the terms away")
    parser.add_argument("--har", metavar="FILE", help="a capture of the server's traffic")
    parser.add_argument(
        "--read-only-tools", metavar="FILE", help="a tools/list result for a read-only token"
    )
    add_json_flag(parser)


def run(args: Namespace) -> None:
    terms, capture, tools = map(_head, (args.set, args.har, args.read_only_tools))
    with open_database() as database:
        if args.set or args.clear:
            with database.write() as tx:
                set_terms(tx, actor(), find_server(tx, args.server), terms)
        for hand_in, file in ((hand_in_capture, capture), (hand_in_read_only, tools)):
            if file is not None:
                hand_in(database, actor(), args.server, file)
        with database.read() as tx:
            compliance = compliance_document(tx, server := find_server(tx, args.server))
    if args.json:
        print_json(compliance)
    elif compliance["terms"]:
        _show(compliance)
    else:
        print(printable(f"{server.label} has no terms. `--set FILE` gives it some."))


def _head(path: str | None) -> bytes | None:
    if path is None:
        return None
    with open(path, "rb") as file:
        return file.read(MAX_CAPTURE_BYTES + 1)


def _show(compliance: Document) -> None:
    rows = [
        (kind, "allowed", ", ".join(names) or "none") for kind, names in compliance["terms"].lists
    ]
    rows += [
        (
            f"{one.requests:,} requests",
            "allowed" if one.allowed else f"denied: {one.name}",
            ", ".join(one.hosts),
        )
        for one in compliance["traffic"]
    ]
    rows += [
        (one.name, one.standing, one.detail)
        for one in compliance["gate"] + compliance["statements"]
    ]
    print_table(("What", "Standing", "Detail"), rows)
    print(
        "It cannot be approved as it stands." if compliance["obstacles"] else "It can be approved."
    )
