"""Show or change the policy that `mcp-roster wrap` follows on every laptop.

Enforcing refuses a blocked, unpinned, ownerless or unapproved server, changed code, tools outside
the approval, and calls past the rate. Reporting lets them pass, and notes them in `calls`.
"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import Any, get_args

from roster_cli.output import counted, print_json, printable
from roster_collector.admin.review.policy import load_terms, set_terms, terms_document
from roster_collector.commands._admin import actor, add_json_flag, deciding, reading
from roster_inventory.records.policy import Mode


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("mode", nargs="?", choices=get_args(Mode), help="default: as it is")
    parser.add_argument(
        "--rate", type=int, metavar="CALLS_PER_MINUTE", help="for each tool; 0 removes the cap"
    )
    parser.add_argument("--contact", metavar="TEXT", help="whom a refused user should ask")
    add_json_flag(parser)


def run(args: Namespace) -> None:
    given = ((name, vars(args)[name]) for name in ("mode", "rate", "contact"))
    changes: dict[str, Any] = {name: value for name, value in given if value is not None}
    with deciding() if changes else reading() as tx:
        if changes:
            terms = replace(load_terms(tx), **changes)
            set_terms(tx, actor(), replace(terms, rate=terms.rate or None))
        policy = terms_document(tx)
    if args.json:
        print_json(policy)
        return
    rate = f"{counted(policy['rate'], 'call')} per tool per minute" if policy["rate"] else "none"
    print(f"Mode     {policy['mode']}\nRate     {rate}")
    print(f"Contact  {printable(policy['contact']) or 'none'}")
    fleet = counted(policy["devices"], "device")
    rest = "; the rest do at their next report" * (policy["devices_holding"] < policy["devices"])
    print(f"Fetched  by {policy['devices_holding']:,} of {fleet}{rest}")
