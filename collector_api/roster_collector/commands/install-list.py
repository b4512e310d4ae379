"""Show which servers are green, amber and red, set the rules, or export the list to clients."""

import sys
from argparse import ArgumentParser, Namespace

from roster_cli.output import print_json, print_table, printable
from roster_collector.admin.governance.exports import FORMATS, export_list
from roster_collector.admin.governance.listing import install_list
from roster_collector.admin.governance.rules import MAX_BYTES, adopt_rules, rules_text
from roster_collector.commands._admin import actor, add_json_flag, deciding, reading
from roster_collector.commands._surveyed import surveyed

_STYLES = {"green": "green", "amber": "yellow", "red": "red"}


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    add_json_flag(actions.add_parser("show", help="each server's light, and why"))
    actions.add_parser("rules", help="print the rules file, to edit")
    adopt = actions.add_parser("adopt", help="make the rules the company's, and tell laptops")
    adopt.add_argument("file", metavar="FILE", nargs="?", help="default: the rules as they are")
    export = actions.add_parser("export", help="print the list in a client's managed format")
    export.add_argument("client", choices=FORMATS)


def run(args: Namespace) -> None:
    {"show": _show, "rules": _rules, "adopt": _adopt, "export": _export}[args.action](args)


def _show(args: Namespace) -> None:
    with surveyed() as tx:
        items = install_list(tx)
    if args.json:
        print_json(items)
    elif items:
        rows = (
            (
                i.light,
                i.label,
                ", ".join(
                    name if colour == i.light else f"{name} ({colour})"
                    for name, colour in i.version_lights.items()
                    if name in i.versions or i.light != "red"
                ),
                "; ".join(i.reasons),
                (i.review_due or "")[:10],
            )
            for i in items
        )
        print_table(("Light", "Server", "Versions", "Why", "Review due"), rows, styles=_STYLES)
    else:
        print("No servers yet. They appear when an enrolled laptop has one in a client's config.")


def _rules(_: Namespace) -> None:
    with reading() as tx:
        print(rules_text(tx), end="")


def _adopt(args: Namespace) -> None:
    data = None
    if args.file:
        with open(args.file, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    # Survey first, so that the policy that this decision causes already holds the lights.
    with surveyed() as tx:
        data = rules_text(tx).encode() if data is None else data
    with deciding() as tx:
        adopt_rules(tx, actor(), data)
    print("Adopted. Laptops get the list with their next report, for `mcp-roster check`.")


def _export(args: Namespace) -> None:
    with surveyed() as tx:
        export = export_list(tx, args.client)
    print(export.text, end="")
    for label in export.left_out:
        print(printable(f"Left out {label}: give its line under [commands]."), file=sys.stderr)
