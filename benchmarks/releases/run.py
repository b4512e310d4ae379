"""Measure how well a change is judged, on real packages. docs/reference/code.md has the method.

python benchmarks/releases/run.py releases|churn|cost [--half HALF] [--guarddog PYTHON] [--verbose]
"""

import argparse
import random
import resource
import sys
import time
from collections import Counter
from functools import partial
from itertools import pairwise

import builds
import corpus
import planting
import rival

from roster_audit.code.archives import unpack
from roster_audit.code.verdict import judge

GOALS = {"honest": 0.05, "churn": 0.10, "planted": 0.90, "planted in a dependency": 0.90}
PLANTINGS = 3
# Files that every server in `corpus.CHURN` loads: none of them bundles its SDK.
LOADED = {
    "npm": ("dist/esm/shared/protocol.js", "dist/esm/server/stdio.js"),
    "pypi": ("mcp/shared/session.py", "anyio/_core/_tasks.py", "pydantic/main.py"),
}


class Score:
    def __init__(self, args):
        self._args, self.counts = args, {}

    def add(self, kind, label, verdict, flagged=()):
        counts = self.counts.setdefault(kind, Counter())
        counts.update(["all", verdict.severity, *flagged])
        if (verdict.severity == "high") != kind.startswith("planted") or self._args.verbose:
            print(f"  {kind}, {label}: {verdict.severity}", flush=True)
            shown = [gain.text for gain in verdict.gains if gain.severity == verdict.severity]
            print("".join(f"      {line}\n" for line in shown[:8]), end="")

    def rival(self, ecosystem, old, new):
        if not self._args.guarddog:
            return ()
        return rival.flags(self._args.guarddog, ecosystem, old, new)


def releases(half, score):
    newest = {"npm": [], "pypi": []}
    for ecosystem, name, versions in corpus.servers(half):
        files = [unpack(corpus.release(ecosystem, name, one).read_bytes()) for one in versions]
        read = [(*one, builds.facts(one[1])) for one in zip(versions, files, strict=True)]
        for (_, old, before), (version, new, after) in pairwise(read):
            flagged = score.rival(ecosystem, old, new)
            score.add("honest", f"{name} {version}", judge(before, after), flagged)
        newest[ecosystem].append((name, *read[-1][1:]))
    for ecosystem, servers in newest.items():
        for label, edit in planting.edits(half, ecosystem).items():
            chance, left = random.Random(label), PLANTINGS
            for name, old, before in chance.sample(servers, len(servers)):
                if left and (changed := planting.plant(old, ecosystem, edit, chance)):
                    left, new = left - 1, old | changed
                    verdict, flagged = (
                        judge(before, builds.facts(new)),
                        score.rival(ecosystem, old, new),
                    )
                    score.add("planted", f"{label} in {name}", verdict, flagged)


def churn(half, score):
    facts = partial(builds.facts, only_loaded=True)
    trees = {"npm": [], "pypi": []}
    for ecosystem, name in corpus.CHURN[half]:
        old, new = (builds.installed(tree, name) for tree in corpus.trees(ecosystem, name))
        before = facts(*old)
        score.add("churn", name, judge(before, facts(*new)))
        trees[ecosystem].append((name, *old, before))
    for ecosystem, servers in trees.items():
        for label, edit in planting.edits(half, ecosystem).items():
            # A dependency has no tools, and no API host of the server's.
            if label in ("poison", "swap"):
                continue
            chance = random.Random(label)
            name, own, others, before = chance.choice(servers)
            hosts = [one for one in others if one[1].keys() & LOADED[ecosystem]]
            target, files = host = chance.choice(hosts)
            among = sorted(files.keys() & LOADED[ecosystem])
            changed = (target, files | planting.plant(files, ecosystem, edit, chance, among))
            after = facts(own, [changed if one is host else one for one in others])
            score.add("planted in a dependency", f"{label} under {name}", judge(before, after))


def cost(half, _):
    for ecosystem, name in corpus.CHURN[half]:
        own, others = builds.installed(corpus.trees(ecosystem, name)[1], name)
        builds.RESULTS.clear()
        times = [time.process_time()]
        for _ in ("first", "again"):
            build = builds.facts(own, others)
            times.append(time.process_time())
        first, again = (end - start for start, end in pairwise(times))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        print(
            f"  {name}: {len(build)} packages, {sum(len(one.facts) for one in build)} facts, "
            f"{first:.1f} CPU s, {again:.1f} from cached results, peak so far {peak} MiB"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("releases", "churn", "cost"))
    parser.add_argument("--half", choices=corpus.HALVES)
    parser.add_argument("--guarddog", metavar="PYTHON", help="one that has GuardDog; needs Linux")
    parser.add_argument("--verbose", action="store_true", help="also show the right verdicts")
    args, missed = parser.parse_args(), False
    for half in [args.half] if args.half else corpus.HALVES:
        print(half)
        {"releases": releases, "churn": churn, "cost": cost}[args.part](half, score := Score(args))
        for kind, counts in score.counts.items():
            share, total = counts["high"] / counts["all"], counts.pop("all")
            missed |= share < GOALS[kind] if kind.startswith("planted") else share > GOALS[kind]
            print(f"{half}, {kind}: {share:.0%} high of {total}; {dict(sorted(counts.items()))}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
