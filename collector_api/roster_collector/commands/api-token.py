"""Create, list and revoke tokens for the JSON API and for SCIM."""

# A command is found by the name of its file.

import sys
from argparse import ArgumentParser, Namespace

from roster_cli.output import print_json, print_table
from roster_collector.admin.access.tokens import (
    DEFAULT_DAYS,
    ROLES,
    api_token_documents,
    create_api_token,
    revoke_api_token,
    take_over_api_token,
)
from roster_collector.commands._admin import actor, add_json_flag, deciding, reading

_COLUMNS = {"id": "ID", "name": "Name", "role": "Role", "state": "State", "holder": "Holder"}
_COLUMNS["expires_at"] = "Expires"


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    create = actions.add_parser("create", help="print a new token, which is shown only this once")
    create.add_argument("name", metavar="NAME", help="who uses it, as the decision log will say")
    create.add_argument("--role", choices=ROLES, default="read", help="default: %(default)s")
    create.add_argument(
        "--days", type=float, default=DEFAULT_DAYS, metavar="N", help="default: %(default)s"
    )
    add_json_flag(actions.add_parser("list", help="list tokens"))
    actions.add_parser("revoke", help="stop a token").add_argument("id", metavar="TOKEN_ID")
    take = actions.add_parser("take", help="free a token from its holder, so that it works again")
    take.add_argument("id", metavar="TOKEN_ID")


def run(args: Namespace) -> None:
    {"create": _create, "list": _list, "revoke": _revoke, "take": _take}[args.action](args)


def _create(args: Namespace) -> None:
    with deciding() as tx:
        made = create_api_token(tx, actor(), args.name, args.role, args.days, holder=None)
    print(made["token"])
    print(
        f"Token {made['id']} has the {args.role} role until {made['expires_at']}.", file=sys.stderr
    )


def _list(args: Namespace) -> None:
    with reading() as tx:
        tokens = api_token_documents(tx)
    if args.json:
        print_json(tokens)
    elif tokens:
        print_table(list(_COLUMNS.values()), ([row[name] for name in _COLUMNS] for row in tokens))
    else:
        print("No API tokens yet. `api-token create NAME` makes one.")


def _revoke(args: Namespace) -> None:
    with deciding() as tx:
        revoke_api_token(tx, actor(), args.id)
    print(f"Token {args.id} is refused from now on.")


def _take(args: Namespace) -> None:
    with deciding() as tx:
        take_over_api_token(tx, actor(), args.id, None)
    print(f"Token {args.id} works. Its last holder may still know it, so replace it soon.")
