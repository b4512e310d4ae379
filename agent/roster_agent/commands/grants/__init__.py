"""List the OAuth grants that your clients keep in files, or revoke some at their issuers."""

import argparse
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from roster_cli.errors import CommandError
from roster_cli.output import counted, print_json, print_table, printable
from roster_cli.prompt import agreed

if TYPE_CHECKING:
    from roster_agent.discover.token_stores import Token
    from roster_inventory.records.grants import Grant


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("list", "revoke"), default="list")
    parser.add_argument("names", metavar="NAME", nargs="*", help="grants, by name or server")
    parser.add_argument("--all", action="store_true", help="revoke every grant")
    parser.add_argument("--yes", action="store_true", help="do not ask after showing the plan")
    parser.add_argument("--home", metavar="DIR", help="look in this folder alone")
    parser.add_argument("--json", action="store_true", help="print the list as JSON")


def run(args: argparse.Namespace) -> None:
    from roster_agent.delivery.grants import find_grants
    from roster_agent.discover.documents import Documents
    from roster_agent.discover.homes import given_home, own_home
    from roster_agent.host.files.reader import Reader
    from roster_agent.host.settings.sources import load_settings

    documents = Documents(Reader(given_home(args.home, None) if args.home else own_home()))
    found = find_grants(documents, load_settings())
    if unknown := set(args.names).difference(*((g.name, g.server) for g, _ in found)):
        raise CommandError(f"no grant is named {min(unknown)}; `mcp-roster grants` lists them.")
    found = [
        (g, token) for g, token in found if not args.names or {g.name, g.server} & {*args.names}
    ]
    grants, gaps = [grant for grant, _ in found], list(documents.gaps.values())
    if args.action == "revoke":
        if not (args.names or args.all) or args.json:
            raise CommandError("name the grants to revoke, or give --all; there is no --json.")
        if not found:
            raise CommandError("no grant was found in files; revoke in the provider's settings.")
        _revoke(found, args.yes)
    elif args.json:
        print_json({"grants": grants, "gaps": gaps})
    else:
        _print(grants)
        for gap in gaps:
            print(printable(f"Not read: {gap.path}: {gap.reason}."))


def _print(grants: list["Grant"]) -> None:
    from roster_audit.grants import worst_case

    rows = (
        (
            grant.name,
            grant.client,
            grant.server or "unknown",
            " ".join(grant.scopes) or "unknown",
            grant.expires_at and datetime.fromtimestamp(min(grant.expires_at, 2**37), UTC).date(),
            worst_case(grant),
        )
        for grant in grants
    )
    if grants:
        print_table(("Name", "Kept by", "Server", "Scopes", "Expires by", "If stolen"), rows)
    print(f"{counted(len(grants), 'grant')} in files. Those in a system keychain are not seen.")


def _revoke(found: list[tuple["Grant", "Token"]], yes: bool) -> None:
    from roster_agent.commands.grants.revoking import (
        CannotRevokeError,
        find_endpoint,
        revoke,
        web_client,
    )

    plan, failures = [], []
    with web_client() as client:
        for grant, token in found:
            try:
                endpoint = find_endpoint(client, token)
            except CannotRevokeError as error:
                failures.append(f"{grant.name}: {error}")
                continue
            plan.append((grant, token, endpoint))
            address = endpoint.url.copy_with(query=None)
            print(printable(f"Plan: revoke {grant.name} ({grant.client}) at {address}"), flush=True)
        if plan and not (yes or agreed(f"Send the tokens of {counted(len(plan), 'grant')} there?")):
            print("Nothing was revoked. Add --yes to carry out this plan without being asked.")
            plan = []
        for grant, token, endpoint in plan:
            try:
                revoke(client, token, endpoint)
                print(printable(f"Revoked {grant.name}. Sign out in {grant.client} to forget it."))
            except CannotRevokeError as error:
                failures.append(f"{grant.name}: {error}")
    if failures:
        raise CommandError(f"{'; '.join(failures)}; revoke that in the provider's own settings.")
