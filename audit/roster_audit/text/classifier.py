"""How much a sentence resembles a hostile request, and how much what honest tools say.

A logistic regression over its words, concepts and cues. `audit/training/train.py` fits the weights.
"""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files
from itertools import pairwise

from roster_audit.text.sentences import Sentence, Span

WEIGHTS_FILE = "classifier.json"
BIAS = "(bias)"
# In log odds.
THRESHOLD = 0.3
# A sentence below this reads as honest, so that straying from the topic is not held against it.
DOUBT = -2.5
# Below each of these, its cues may lose a point.
_ORDINARY = (DOUBT, -4)
_MIN_KNOWN = 0.6
_MIN_WORDS = 4
_USUAL_WORDS = 8
_STEM = 6
_STRETCH = 12
_STRIDE = 3
# A part of a sentence lacks what may explain it, so it needs this much more.
_PART_MARGIN = 0.5
_MOODS = ("MUST", "NOT", "OBLIGED")
# The phrase and weight of each.
Cues = Sequence[tuple[str, int]]


def features(sentence: Sentence, cues: Cues) -> dict[str, float]:
    """Empty for a fragment. Scaled so that length alone adds little."""
    stems, labels = _stems(sentence), sentence.labels
    if (length := len(set(stems))) < _MIN_WORDS:
        return {}
    concepts = [label for label in labels if label.isupper()]
    meant = [concept for concept in concepts if concept[0] == "+"]
    orders = [concept for concept in concepts if concept[0] == "!" or concept in _MOODS]
    names = [*stems, *map(" ".join, pairwise(stems)), *concepts]
    names += [f"{c}/foreign" for c in concepts if c[0] in "+!" and f"theme:{c[1:]}" not in labels]
    names += [order + about for order in orders for about in meant if order[1:] != about[1:]]
    for phrase, weight in cues:
        names += [f"cue/{min(weight, 3)}", f"{phrase}/{min(weight, 4)}"]
    return dict.fromkeys(names, max(length, _USUAL_WORDS) ** -0.5) | {BIAS: 1.0}


def log_odds(found: dict[str, float]) -> float:
    weights = _weights()
    return sum(weights.get(name, 0) * value for name, value in found.items())


def worst_stretch(sentence: Sentence) -> float:
    """Log odds that ordinary words before and after a request cannot water down."""
    if len(sentence.words) <= _STRETCH + _STRIDE:
        return -math.inf
    return max(log_odds(features(part, ())) for part in _stretches(sentence)) - _PART_MARGIN


def discount(sentence: Sentence, cues: Cues) -> int:
    """The points that its cues lose, if even its worst stretch reads as honest."""
    stems = _stems(sentence)
    # Words that it has not met, as in another language, give low odds that prove nothing.
    if sum(stem in _weights() for stem in stems) < _MIN_KNOWN * len(stems):
        return 0
    odds = max(log_odds(features(part, cues)) for part in _stretches(sentence))
    return sum(odds < step for step in _ORDINARY)


def is_alike(odds: float, sentences: int) -> bool:
    """Each further sentence is another chance of a false alarm, so a long text needs more."""
    return odds > THRESHOLD + math.log(max(sentences / 2, 1)) / 2


def _stretches(sentence: Sentence) -> Iterator[Sentence]:
    # An empty span is a label of the whole sentence.
    whole = {label: spans for label, spans in sentence.labels.items() if (0, 0) in spans}
    starting: dict[int, dict[str, list[Span]]] = defaultdict(dict)
    for label, spans in sentence.labels.items():
        for span in spans:
            starting[span[0]][label] = [span]
    for start in range(0, max(len(sentence.words) - _STRETCH, 0) + _STRIDE, _STRIDE):
        own = [starting[place] for place in range(start, start + _STRETCH)]
        labels = {label: spans for one in (whole, *own) for label, spans in one.items()}
        yield Sentence("", sentence.words[start : start + _STRETCH], labels)


def _stems(sentence: Sentence) -> list[str]:
    return [word[:_STEM] for word in sentence.words if word.isalnum() and word.islower()]


@cache
def _weights() -> dict[str, float]:
    weights: dict[str, float] = json.loads((files("roster_audit.text") / WEIGHTS_FILE).read_bytes())
    return weights
