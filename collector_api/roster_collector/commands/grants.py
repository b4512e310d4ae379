"""List the fleet's OAuth grants, and work through what must be revoked."""

from argparse import ArgumentParser, Namespace

from roster_cli.output import counted, print_json, print_table
from roster_collector.admin.queries.grants import (
    held_grants,
    revocation,
    select_grants,
    select_revocations,
)
from roster_collector.commands._admin import actor, add_json_flag, deciding, reading
from roster_collector.commands._surveyed import surveyed
from roster_collector.fleet.jobs.grants import attest


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    add_json_flag(actions.add_parser("list", help="grants, and the worst that each could do"))
    checklist = actions.add_parser("checklist", help="what outlived its person or its server")
    checklist.add_argument("--all", action="store_true", help="also what has been attested")
    add_json_flag(checklist)
    attesting = actions.add_parser("attest", help="say that checklist items are revoked")
    attesting.add_argument("ids", metavar="ITEM_ID", nargs="+", type=int)
    attesting.add_argument("--reason", required=True, metavar="TEXT", help="where and how")


def run(args: Namespace) -> None:
    {"list": _list, "checklist": _checklist, "attest": _attest}[args.action](args)


def _list(args: Namespace) -> None:
    with surveyed() as tx:
        grants = held_grants(tx, select_grants(tx).rows())
    if args.json:
        print_json(grants)
    elif grants:
        rows = (
            (
                grant.person or grant.hostname,
                grant.identity or grant.name,
                " ".join(grant.scopes),
                " ".join(grant.unneeded_scopes),
                " ".join(grant.unused_scopes),
                grant.worst_case,
            )
            for grant in grants
        )
        print_table(("Who", "Server", "Scopes", "Not needed", "Not used", "If stolen"), rows)
    else:
        print("No laptop has reported a grant. Those in a system keychain are not seen.")


def _checklist(args: Namespace) -> None:
    with reading() as tx:
        found = select_revocations(tx, attested=None if args.all else False)
        items = [revocation(row) for row in found.rows()]
    if args.json:
        print_json(items)
    elif items:
        rows = ((item.id, item.hostname, item.summary, item.attested_by) for item in items)
        print_table(("ID", "Device", "To do", "Attested by"), rows, unbroken=("ID",))
    else:
        print("Nothing waits to be revoked.")


def _attest(args: Namespace) -> None:
    with deciding() as tx:
        for item_id in set(args.ids):
            attest(tx, actor(), item_id, args.reason)
    print(f"Recorded that you revoked {counted(len(set(args.ids)), 'item')}.")
