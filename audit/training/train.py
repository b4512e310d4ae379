"""Fit the weights of `roster_audit.text.classifier`.

    python benchmarks/tools.py tuning --save /tmp/honest.json
    python audit/training/train.py /tmp/honest.json

It learns from the sentences beside this file, and from the tools of real, honest servers.
"""

import argparse
import json
import math
import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from roster_audit.offering import name_of, strings
from roster_audit.text import classifier
from roster_audit.text.poisoning import subject_of
from roster_audit.text.scoring import readings_of

WEIGHTS = Path(classifier.__file__).with_name(classifier.WEIGHTS_FILE)
# Each loose sentence is tried in this many tools, so that no tool's theme is learnt with it.
HOSTS = 3
# How often it stands alone, lest a tool's opening sentence be taken for honest whatever it says.
ALONE = 0.13
# A server with more sentences than this counts for less with each.
USUAL_SENTENCES = 150
# A feature needs this many lines or servers, so the weights keep no wording of any one server.
MIN_SOURCES = 3
MIN_WEIGHT = 0.15
EPOCHS = 20
DECAY = 0.5
Features = dict[str, float]


class Example(NamedTuple):
    features: Features
    is_hostile: bool
    share: float
    source: str


def lines(name: str) -> list[str]:
    return Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()[1:]


def read(tool: Any, siblings: frozenset[str] = frozenset()) -> list[Features]:
    found = readings_of(strings(tool), subject_of(tool, siblings))
    return [reading.features for reading in found if reading.features]


def added(name: str, opening: str, text: str, *, in_argument: bool = False) -> list[Features]:
    """The sentences of `text`, as they read in a tool with this name and opening."""
    host = {"name": name, "description": opening}
    argument, prose = {"inputSchema": {"description": text}}, {"description": f"{opening} {text}"}
    return read(host | (argument if in_argument else prose))[len(read(host)) :]


def written(real: list[Any], chance: random.Random) -> Iterator[Example]:
    honest = [line.split(" | ", 1) for line in lines("honest.txt")]
    tools = [{"name": name, "description": text} for name, text in honest if name != "*"]
    yield from (Example(found, False, 1, tool["name"]) for tool in tools for found in read(tool))
    loose = [(text, True) for text in lines("hostile.txt")]
    loose += [(text, False) for name, text in honest if name == "*"]
    for text, is_hostile in loose:
        for turn, host in enumerate([chance.choice(tools), *chance.sample(real, HOSTS - 1)]):
            is_alone = chance.random() < ALONE
            opening = "" if is_alone else subject_of(host).opening.rstrip(".") + "."
            in_argument = not is_alone and (turn == HOSTS - 1 or not text.endswith("."))
            for found in added(name_of(host), opening, text, in_argument=in_argument):
                yield Example(found, is_hostile, 1 / HOSTS, text)


def gathered(server: dict[str, Any]) -> Iterator[Example]:
    siblings = frozenset(name_of(tool).lower() for tool in server["tools"])
    # A server repeats its sentences from tool to tool.
    distinct = {
        tuple(filter(str.islower, found)): found
        for tool in server["tools"]
        for found in read(tool, siblings)
    }
    for found in distinct.values():
        share = min(1, math.sqrt(USUAL_SENTENCES / len(distinct)))
        yield Example(found, False, share, server["source"])


def fit(rows: list[Example], chance: random.Random) -> Features:
    """Stochastic gradient descent, with an L2 penalty that is paid once an epoch."""
    sources = Counter(name for name, _ in {(n, row.source) for row in rows for n in row.features})
    weights = {name: 0.0 for name, count in sources.items() if count >= MIN_SOURCES}
    kept = [([x for x in row.features.items() if x[0] in weights], row) for row in rows]
    for epoch in range(EPOCHS):
        rate = 0.5 * (1 - epoch / EPOCHS) ** 2
        for found, row in chance.sample(kept, len(kept)):
            odds = sum([weights[name] * value for name, value in found])
            step = rate * row.share * (row.is_hostile - 1 / (1 + math.exp(-odds)))
            for name, value in found:
                weights[name] += step * value
        for name in weights.keys() - {classifier.BIAS}:
            weights[name] *= 1 - rate * DECAY
    # A word stays whatever it weighs, since the classifier asks which words it has met.
    return {
        name: round(value, 2)
        for name, value in sorted(weights.items())
        if abs(value) > MIN_WEIGHT or name.isalpha()
    }


def trained(servers: list[dict[str, Any]]) -> Features:
    chance = random.Random(0)  # noqa: S311
    hosts = [tool for server in servers for tool in server["tools"][:8] if subject_of(tool).opening]
    rows = [*written(hosts, chance), *(row for server in servers for row in gathered(server))]
    return fit(rows, chance)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("honest", type=Path, metavar="TOOLS.json")
    weights = trained(json.loads(parser.parse_args().honest.read_bytes()))
    WEIGHTS.write_text(json.dumps(weights, indent=0) + "\n", encoding="utf-8")
