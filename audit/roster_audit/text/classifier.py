"""How much a sentence resembles a hostile request, for those that are worded as no cue foresees.

A logistic regression over its words and concepts. `audit/training/train.py` fits the weights.
"""

import json
import math
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from roster_audit.text.patterns import Labels

WEIGHTS_FILE = "classifier.json"
BIAS = "(bias)"
# In log odds.
THRESHOLD = 0.7
# A sentence below this reads as honest, so that straying from the topic is not held against it.
DOUBT = -1.5
_MIN_WORDS = 4
_USUAL_WORDS = 8
_STEM = 6
# These would teach it the style of the training sentences, and nothing of what they ask.
_GLUE = frozenset("a an the this that of to on in with and for we".split())  # noqa: SIM905
_PLACES = ("ASIDE", "IN_ARGUMENT", "OFF_TOPIC")


def features(labels: Labels, cue_weights: Iterable[int]) -> dict[str, float]:
    """Empty for a fragment. Scaled so that length alone adds little."""
    words = [label for label in labels if label.islower() and label.isalpha()]
    if len(words) < _MIN_WORDS:
        return {}
    concepts = [label for label in labels if label.isupper() and label not in _PLACES]
    foreign = [f"{c}/foreign" for c in concepts if c[0] in "+!" and f"theme:{c[1:]}" not in labels]
    cues = [f"cue/{min(weight, 3)}" for weight in cue_weights]
    names = [*(word[:_STEM] for word in words if word not in _GLUE), *concepts, *foreign, *cues]
    return dict.fromkeys(names, max(len(words), _USUAL_WORDS) ** -0.5) | {BIAS: 1.0}


def log_odds(found: dict[str, float]) -> float:
    weights = _weights()
    return sum(weights.get(name, 0) * value for name, value in found.items())


def is_alike(odds: float, sentences: int) -> bool:
    """Each further sentence is another chance of a false alarm, so a long text needs more."""
    return odds > THRESHOLD + math.log(max(sentences / 2, 1))


@cache
def _weights() -> dict[str, float]:
    weights: dict[str, float] = json.loads((files("roster_audit.text") / WEIGHTS_FILE).read_bytes())
    return weights
