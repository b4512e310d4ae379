"""Add, list and remove the console's accounts, and set their passwords."""

import getpass
import sys
from argparse import ArgumentParser, Namespace

from roster_cli.errors import CommandError
from roster_cli.output import print_json, print_table
from roster_collector.admin.access import accounts, single_sign_on
from roster_collector.admin.access.passwords import MAX_LENGTH, hash_password, set_password
from roster_collector.commands._admin import actor, add_json_flag, deciding, reading
from roster_collector.values import iso


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    add = actions.add_parser("add", help="add an account, or change its role")
    add.add_argument("--role", choices=accounts.ACCOUNT_ROLES, required=True)
    password = actions.add_parser("password", help="set a password, typed or from standard input")
    remove = actions.add_parser("remove", help="remove an account, and end its sessions")
    reset = actions.add_parser(
        "reset", help="let single sign-on give an address to a new user, and a role by their groups"
    )
    for action in (add, password, remove, reset):
        action.add_argument("email", metavar="EMAIL")
    add_json_flag(actions.add_parser("list", help="list accounts"))


def run(args: Namespace) -> None:
    actions = {"add": _add, "password": _password, "remove": _remove, "reset": _reset}
    actions.get(args.action, _list)(args)


def _add(args: Namespace) -> None:
    with deciding() as tx:
        email = accounts.save_account(tx, actor(), args.email, args.role)
    print(f"{email} has the {args.role} role. `link {email}` prints a link to sign in with.")


def _password(args: Namespace) -> None:
    with reading() as tx:
        email = accounts.find_account(tx, args.email).email
    if sys.stdin.isatty():
        password = getpass.getpass(f"New password for {email}: ")
        if password != getpass.getpass("Again: "):
            raise CommandError("the two passwords differ; try again.")
    else:
        password = sys.stdin.readline(MAX_LENGTH + 2).rstrip("\r\n")
    hashed = hash_password(password)
    with deciding() as tx:
        set_password(tx, actor(), email, hashed)
    print(f"{email} has a new password, and is signed out everywhere.")


def _remove(args: Namespace) -> None:
    with deciding() as tx:
        accounts.remove_account(tx, actor(), args.email)
    print(accounts.REMOVED)


def _reset(args: Namespace) -> None:
    with deciding() as tx:
        email = single_sign_on.reset(tx, actor(), args.email)
    print(f"Whoever next signs in as {email} keeps that address. With no account, groups count.")


def _list(args: Namespace) -> None:
    with reading() as tx:
        rows = [
            {
                "email": row.email,
                "role": row.role,
                "has_password": row.password_hash is not None,
                "signed_in_at": iso(row.signed_in_at),
                "left_at": iso(row.left_at),
            }
            for row in accounts.list_accounts(tx)
        ]
    if args.json:
        print_json(rows)
    elif rows:
        columns = ["Email", "Role", "Password", "Last sign-in", "Left"]
        print_table(columns, (list(row.values()) for row in rows))
    else:
        print("No accounts yet. `user add EMAIL --role admin` makes one.")
