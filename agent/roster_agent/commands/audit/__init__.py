"""Judge a package, a config, a saved tool list or a server before you trust it.

A file is only read: nothing in it is run or contacted.
"""

import argparse

from roster_agent.commands.audit import live
from roster_cli.errors import CommandError
from roster_inventory.records.fields import SEVERITIES


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "target",
        nargs="?",
        metavar="FILE|URL",
        help="an npm .tgz, a .whl, a folder, a config, a tools/list result, or a server",
    )
    parser.add_argument("--format", choices=("table", "json", "markdown", "sarif"), default="table")
    parser.add_argument(
        "--json", action="store_const", const="json", dest="format", help="same as --format json"
    )
    parser.add_argument(
        "--fail-on",
        choices=SEVERITIES,
        metavar="SEVERITY",
        help=f"exit 1 on a finding this severe or worse: {', '.join(SEVERITIES)}",
    )
    parser.add_argument("--rules", metavar="FILE", help="your team's own rules")
    parser.add_argument(
        "--since", metavar="FILE", help="an earlier release or revision to compare with"
    )
    live.configure(parser)


def run(args: argparse.Namespace) -> int:
    from roster_agent.commands.audit.files import audit_file, is_package, read_rules
    from roster_agent.commands.audit.printing import print_report
    from roster_audit.revisions import compare

    rules = read_rules(args.rules)
    path = None
    packaged = bool(args.target) and not args.launch and is_package(args.target)
    if args.since and packaged != is_package(args.since):
        raise CommandError("a package compares only with a package; give --since the same kind.")
    earlier = audit_file(args.since, rules) if args.since and not packaged else None
    if packaged:
        from roster_agent.commands.audit.packages import audit_package

        report = audit_package(path := args.target, args.since, rules)
    elif args.launch:
        report = live.audit_launch(args, rules)
    elif args.target is None:
        raise CommandError("give a package, a config file, a saved tool list or a URL to audit.")
    elif "://" in args.target:
        report = live.audit_url(args, rules)
    else:
        report = audit_file(path := args.target, rules)
    if earlier:
        report = compare(earlier, report)
    report = live.decide(args, report)
    print_report(report, args.format, path or args.terms)
    return int(bool(args.fail_on) and report.reaches(args.fail_on))
