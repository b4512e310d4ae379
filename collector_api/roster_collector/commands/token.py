"""Create, list and revoke enrolment tokens. One token enrols many devices."""

import sys
from argparse import ArgumentParser, Namespace

from roster_cli.output import print_json, print_table
from roster_collector.admin.access.tokens import DEFAULT_DAYS, create_token, revoke_token
from roster_collector.admin.queries.tokens import token_documents
from roster_collector.commands._admin import actor, add_json_flag, deciding, reading
from roster_collector.values import checked_reason, iso, seconds_in

_COLUMNS = {
    "id": "ID",
    "label": "Label",
    "state": "State",
    "expires_at": "Expires",
    "uses": "Devices",
    "last_used_at": "Last used",
}


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    create = actions.add_parser("create", help="print a new token, which is shown only this once")
    create.add_argument(
        "--days", type=float, default=DEFAULT_DAYS, metavar="N", help="default: %(default)s"
    )
    create.add_argument("--label", default="", metavar="TEXT", help="what it is for")
    add_json_flag(actions.add_parser("list", help="list tokens"))
    revoke = actions.add_parser("revoke", help="stop a token; enrolled devices stay enrolled")
    revoke.add_argument("id", metavar="TOKEN_ID")


def run(args: Namespace) -> None:
    {"create": _create, "list": _list, "revoke": _revoke}[args.action](args)


def _create(args: Namespace) -> None:
    seconds, label = seconds_in(args.days), checked_reason(args.label, required=False)
    with deciding() as tx:
        token_id, token = create_token(tx, actor(), seconds, label)
    print(token)
    print(f"Token {token_id} enrols devices until {iso(tx.now + seconds)}.", file=sys.stderr)


def _list(args: Namespace) -> None:
    with reading() as tx:
        tokens = token_documents(tx)
    if args.json:
        print_json(tokens)
    elif tokens:
        print_table(list(_COLUMNS.values()), ([row[name] for name in _COLUMNS] for row in tokens))
    else:
        print("No tokens yet. `token create` makes one.")


def _revoke(args: Namespace) -> None:
    with deciding() as tx:
        revoke_token(tx, actor(), args.id)
    print(f"Token {args.id} enrols no more devices.")
