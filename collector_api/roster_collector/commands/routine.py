"""List routine releases, in which nothing new was found, and accept them together."""

from argparse import ArgumentParser, Namespace

from roster_cli.errors import CommandError
from roster_cli.output import counted, print_json, print_table, printable
from roster_collector.admin.queries.routine import routine_documents
from roster_collector.admin.review import routine
from roster_collector.admin.review.approvals import newest_evidence
from roster_collector.admin.review.bulk import decide_each
from roster_collector.admin.review.subjects import find_server
from roster_collector.commands._admin import actor, add_json_flag, add_server, deciding, reading
from roster_collector.store.database import open_database
from roster_collector.values import Document


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    add_json_flag(actions.add_parser("list", help="list those that wait"))
    accept = actions.add_parser("accept", help="accept those that were listed, or these servers'")
    add_server(accept, "*")
    accept.add_argument(
        "--seen", type=int, metavar="N", help="from `list`; nothing later is covered"
    )
    accept.add_argument("--reason", default="", metavar="TEXT")
    rule = actions.add_parser("rule", help="show or set the rule that accepts confirmed ones")
    switch = rule.add_mutually_exclusive_group()
    switch.add_argument("--wait", type=float, metavar="HOURS", help="turn it on, with this wait")
    switch.add_argument("--off", action="store_true", help="turn it off")
    add_json_flag(rule)


def run(args: Namespace) -> None:
    {"list": _list, "accept": _accept, "rule": _rule}[args.action](args)


def _list(args: Namespace) -> None:
    with reading() as tx:
        seen, found = newest_evidence(tx), routine_documents(tx)
    if args.json:
        print_json({"seen": seen, "items": found})
    elif found:
        rows = [_row(server, release) for server in found for release in server["releases"]]
        print_table(("Server", "Change", "Devices", "Registry"), rows)
        print(f"Nothing new was found in these. Accept them with `routine accept --seen {seen}`.")
    else:
        print("No routine release waits.")


def _row(server: Document, release: Document) -> tuple[str, ...]:
    change = f"{release['from']} -> {release['version']}" if release["from"] else "dependencies"
    return server["label"], change, str(release["devices"]), release["registry"]


def _accept(args: Namespace) -> None:
    if args.seen is None and not args.server:
        raise CommandError("name the servers, or give the --seen that `routine list` prints.")
    with open_database() as database:
        with database.read() as tx:
            names = args.server or [each["server"] for each in routine_documents(tx)]
        outcome = decide_each(
            database,
            names,
            find_server,
            lambda tx, server: routine.accept(tx, actor(), server, args.reason, seen=args.seen),
        )
    print(f"Accepted {counted(sum(map(len, outcome.done.values())), 'routine release')}.")
    for cause in outcome.skipped.values():
        print(printable(f"Skipped: {cause}"))


def _rule(args: Namespace) -> None:
    with deciding() as tx:
        if args.off or args.wait is not None:
            routine.set_rule(tx, actor(), args.wait)
        rule = routine.rule_document(tx)
    if args.json:
        print_json(rule)
    elif rule["enabled"]:
        print(f"Those that a registry confirms are accepted after {rule['wait_hours']:g} hours.")
    else:
        print("Only people accept routine releases. `--wait HOURS` lets a rule do it.")
