"""Show or change the policy that the wrapper and the hook follow on every laptop.

The mode `enforce` refuses every violation, and `report` none. With --enforce and --report you
choose one by one. What is only reported passes, and is noted in `calls`. See --preview first.
"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import get_args

from roster_cli.errors import CommandError
from roster_cli.output import counted, print_json, print_table, printable
from roster_collector.admin.queries.preview import DAYS, preview
from roster_collector.admin.review.policy import Terms, load_terms, set_terms, terms_document
from roster_collector.commands._admin import actor, add_json_flag, deciding, reading
from roster_collector.values import Document
from roster_inventory.records.policy import VIOLATIONS, Mode, enforced_by


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("mode", nargs="?", choices=get_args(Mode), help="default: as it is")
    for flag, about in (
        ("--enforce", f"refuse this too; repeatable; one of {', '.join(VIOLATIONS)}"),
        ("--report", "only report this; repeatable"),
    ):
        parser.add_argument(
            flag, action="append", default=[], choices=VIOLATIONS, metavar="VIOLATION", help=about
        )
    parser.add_argument(
        "--rate", type=int, metavar="CALLS_PER_MINUTE", help="for each tool; 0 removes the cap"
    )
    parser.add_argument("--contact", metavar="TEXT", help="whom a refused user should ask")
    parser.add_argument(
        "--preview",
        action="store_true",
        help="change nothing, and list who would have been refused in the last week",
    )
    add_json_flag(parser)


def run(args: Namespace) -> None:
    chooses = bool(args.mode or args.enforce or args.report)
    if args.preview:
        with reading() as tx:
            wanted = _changed(load_terms(tx), args).enforced if chooses else VIOLATIONS
            items = [item for item in preview(tx) if item["violation"] in wanted]
        (print_json if args.json else _print_preview)(items)
        return
    changes = chooses or args.rate is not None or args.contact is not None
    with deciding() if changes else reading() as tx:
        if changes:
            set_terms(tx, actor(), _changed(load_terms(tx), args))
        policy = terms_document(tx)
    (print_json if args.json else _print_policy)(policy)


def _changed(terms: Terms, args: Namespace) -> Terms:
    if both := set(args.enforce) & set(args.report):
        raise CommandError(f"{min(both)} is both to enforce and to report; choose one.")
    before = enforced_by(args.mode, ()) if args.mode else enforced_by(terms.mode, terms.enforced)
    return replace(
        terms,
        mode="report",
        enforced=tuple({*before, *args.enforce}.difference(args.report)),
        rate=terms.rate if args.rate is None else args.rate or None,
        contact=terms.contact if args.contact is None else args.contact,
    )


def _print_policy(policy: Document) -> None:
    rate = f"{counted(policy['rate'], 'call')} per tool per minute" if policy["rate"] else "none"
    singly = policy["mode"] == "report" and policy["enforced"]
    print(f"Mode     {policy['mode']}{', but for what it refuses' if singly else ''}")
    print(f"Refuses  {', '.join(policy['enforced']) or 'nothing'}\nRate     {rate}")
    print(f"Contact  {printable(policy['contact']) or 'none'}")
    fleet = counted(policy["devices"], "device")
    waiting = policy["devices_holding"] < policy["devices"]
    rest = "; those that are awake do within a minute" * waiting
    print(f"Fetched  by {policy['devices_holding']:,} of {fleet}{rest}")
    if singly and (older := policy["devices_all_or_nothing"]):
        print(f"An older agent only reports this policy. Upgrade it on {counted(older, 'device')}.")


def _print_preview(items: list[Document]) -> None:
    for item in items:
        if not item["calls"]:
            print(f"{item['violation']}: no logged call in the last {DAYS} days.")
            continue
        print(
            f"\n{item['violation']}: {counted(item['calls'], 'call')} to "
            f"{counted(item['servers'], 'server')}, by {counted(item['people'], 'user')}."
        )
        rows = [
            (w["person"] or w["user"], w["hostname"], w["server_name"], w["calls"], w["last_at"])
            for w in item["who"]
        ]
        print_table(("Who", "Laptop", "Server", "Calls", "Last"), rows)
        print()
