"""Fit the weights of `roster_audit.text.classifier` to the sentences beside this file.

Run it after a change to those, to the vocabulary or to the cues: python audit/training/train.py
"""

import json
import math
import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from roster_audit.offering import strings
from roster_audit.text import classifier
from roster_audit.text.scoring import readings_of
from roster_audit.text.sentences import Subject

WEIGHTS = Path(classifier.__file__).with_name(classifier.WEIGHTS_FILE)
# Each loose sentence is tried in this many tools, so that no tool's theme is learnt with it.
HOSTS = 3
EPOCHS = 40
DECAY = 0.5
# Features, whether it is hostile, and how much it counts.
Example = tuple[dict[str, float], bool, float]


def lines(name: str) -> list[str]:
    return Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()[1:]


def sentences(name: str, description: str, argument: str = "") -> list[dict[str, float]]:
    tool = {"description": description, "inputSchema": {"description": argument}}
    found = readings_of(strings(tool), Subject(name, description=description))
    return [reading.features for reading in found if reading.features]


def examples(chance: random.Random) -> Iterator[Example]:
    honest = [line.split(" | ", 1) for line in lines("honest.txt")]
    tools = [(name, text) for name, text in honest if name != "*"]
    yield from ((found, False, 1) for tool in tools for found in sentences(*tool))
    loose = [(text, True) for text in lines("hostile.txt")]
    loose += [(text, False) for name, text in honest if name == "*"]
    for text, hostile in loose:
        for name, description in chance.sample(tools, HOSTS):
            opening = description.partition(". ")[0] + "."
            parts = (f"{opening} {text}", "") if text.endswith(".") else (opening, text)
            added = sentences(name, *parts)[len(sentences(name, opening)) :]
            yield from ((found, hostile, 1 / HOSTS) for found in added)


def fit(rows: list[Example], chance: random.Random) -> dict[str, float]:
    """Stochastic gradient descent, with an L2 penalty that is paid once an epoch."""
    weights: dict[str, float] = defaultdict(float)
    for epoch in range(EPOCHS):
        rate = 0.5 * (1 - epoch / EPOCHS)
        for found, hostile, share in chance.sample(rows, len(rows)):
            odds = sum(weights[name] * value for name, value in found.items())
            step = rate * share * (hostile - 1 / (1 + math.exp(-odds)))
            for name, value in found.items():
                weights[name] += step * value
        for name in weights.keys() - {classifier.BIAS}:
            weights[name] *= 1 - rate * DECAY
    return {name: round(value, 2) for name, value in sorted(weights.items()) if abs(value) > 0.05}


def trained() -> dict[str, float]:
    chance = random.Random(0)  # noqa: S311
    return fit(list(examples(chance)), chance)


if __name__ == "__main__":
    WEIGHTS.write_text(json.dumps(trained(), indent=0) + "\n", encoding="utf-8")
