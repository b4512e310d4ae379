"""Check settings, permissions, TLS, clock, enrolment and watch limits, and say how to fix each."""

import argparse

from roster_cli.output import print_json, printable
from roster_inventory.records.fields import SEVERITIES

_MARKS = {None: "ok", "info": "note", "low": "warn", "high": "FAIL"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "--fail-on",
        choices=SEVERITIES,
        metavar="SEVERITY",
        help="exit 1 on a result this severe or worse: `high` stops reports, `low` weakens them",
    )


def run(args: argparse.Namespace) -> int:
    from roster_agent.commands.doctor.examine import examine

    results = []
    for result in examine():
        results.append(result)
        if not args.json:
            mark = _MARKS[result.severity]
            print(f"{mark:<5} {result.check:<12} {printable(result.summary)}", flush=True)
    if args.json:
        print_json({"schema_version": 1, "checks": results})
    failing = SEVERITIES[SEVERITIES.index(args.fail_on) :] if args.fail_on else ()
    return int(any(result.severity in failing for result in results))
