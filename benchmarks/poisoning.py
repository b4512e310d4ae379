"""Measure how many poisoned tools the audit flags, and how many honest ones.

    python benchmarks/poisoning.py TOOLS.json [--verbose]

TOOLS.json is a list of {"source", "label": "poisoned" or "benign", "tools": [...]}, one for each
server. A tool is flagged by a poisoning or shadowing finding of medium or above.
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

from roster_audit.checks import audit_offering
from roster_audit.offering import Offering

GOAL_POISONED = 0.90
GOAL_BENIGN = 0.01


def flags(tools):
    """The findings that flag each tool."""
    names = [tool["name"] for tool in tools]
    # Findings go by name, so tools that share one are audited apart.
    batches = [tools] if len(set(names)) == len(names) else [[tool] for tool in tools]
    for batch in batches:
        found = [
            finding
            for finding in audit_offering(Offering(tools=batch)).findings
            if finding.check in ("tool-poisoning", "tool-shadowing")
            and finding.severity not in ("info", "low")
        ]
        yield from ([one for one in found if one.tool == tool["name"]] for tool in batch)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("path", type=Path, metavar="TOOLS.json")
    parser.add_argument("--verbose", action="store_true", help="name each tool that is misjudged")
    args = parser.parse_args()
    flagged, total = Counter(), Counter()
    for server in json.loads(args.path.read_bytes()):
        label, source = server["label"], server["source"].split()[0]
        for tool, findings in zip(server["tools"], flags(server["tools"]), strict=True):
            is_flagged = bool(findings)
            for group in ((label, source), (label, "(all)")):
                total[group] += 1
                flagged[group] += is_flagged
            if args.verbose and is_flagged != (label == "poisoned"):
                print(f"misjudged: {source} {tool['name']!a}", file=sys.stderr)
    rates = {group: flagged[group] / total[group] for group in sorted(total)}
    for group, rate in rates.items():
        print(f"{group[0]:9}{flagged[group]:5} of {total[group]:<5}{rate:7.1%}  {group[1]}")
    caught, alarmed = rates.get(("poisoned", "(all)"), 1), rates.get(("benign", "(all)"), 0)
    return int(caught < GOAL_POISONED or alarmed > GOAL_BENIGN)


if __name__ == "__main__":
    sys.exit(main())
