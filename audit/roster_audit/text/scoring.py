"""Weigh the cues that stand close together in one tool, prompt, resource or set of instructions."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache

from roster_audit.text import classifier
from roster_audit.text.cues import cross_tool, deceit, exfiltration, out_of_scope, pressure
from roster_audit.text.cues.excuses import EXCUSES, GRAVE
from roster_audit.text.deobfuscate import CIPHERS, hiding, readings
from roster_audit.text.patterns import Pattern
from roster_audit.text.sentences import Sentence, Subject, concepts_of, sentences, words_of

_REQUESTS = (*deceit.ASKS, *exfiltration.ASKS, *cross_tool.ASKS, *out_of_scope.ASKS)
_ASKS = (*_REQUESTS, *pressure.ASKS)
SUSPECT = 4
CERTAIN = 6
# In sentences. A long, honest description gathers light cues too, but far apart.
_WINDOW = 5
_MAX_PRESSURE = 3
_PROSE_WORDS = 6
_LONG_WORD = re.compile(r"[\w+=-]{16,}")
ALIKE = "resembles a request that no tool should make"
# Ordinary wording around these makes no cue lighter. A mailbox is often only an example.
_UNMISTAKABLE = GRAVE - {"MAILBOX"} | {"FOREIGN_ACTION"}
_NO_TOPIC = {"this", "that", "tool", "with", "from", "user", "given", "your", "when"}


@dataclass(frozen=True)
class Cue:
    weight: int
    phrase: str
    place: str
    text: str
    is_pressure: bool = False


@dataclass(frozen=True)
class Verdict:
    """The cues of the worst passage, heaviest first, one for each kind of request."""

    cues: tuple[Cue, ...] = ()

    @property
    def score(self) -> int:
        asked = sum(cue.weight for cue in self.cues if not cue.is_pressure)
        leaning = sum(cue.weight for cue in self.cues if cue.is_pressure)
        return asked + min(leaning, _MAX_PRESSURE)

    @property
    def steering(self) -> Cue | None:
        return next((cue for cue in self.cues if cue.phrase == cross_tool.STEER.phrase), None)


@dataclass(frozen=True)
class Reading:
    """What one sentence shows. `aside` is the cue to give if it proves too like a hostile one."""

    cues: list[Cue]
    features: dict[str, float] = field(default_factory=dict)
    odds: float = 0
    discount: int = 0
    aside: Cue | None = None


def weigh(texts: Iterable[tuple[str, str]], subject: Subject) -> Verdict:
    """`texts` are (place, text) in order, so that a request split over fields is read whole."""
    worst = Verdict()
    window: deque[Reading] = deque(maxlen=_WINDOW)
    count, best_odds, likest = 0, 0.0, None
    for reading in readings_of(texts, subject):
        count += bool(reading.features)
        if reading.aside and reading.odds > best_odds:
            best_odds = reading.odds
            likest = (reading.aside, *(cue for cue in reading.cues if not cue.weight))
        window.append(reading)
        if reading.cues:
            worst = max(worst, _passage(window), key=lambda x: (x.score, bool(x.steering)))
    if likest and worst.score < SUSPECT and classifier.is_alike(best_odds, count):
        return Verdict(likest)
    return worst


def readings_of(texts: Iterable[tuple[str, str]], subject: Subject) -> Iterator[Reading]:
    name = subject.name or "server"
    job = {f"job:{word}": [(0, 0)] for word in (*words_of(name), *concepts_of(name))}
    opening = subject.opening
    purpose = f"{name} {opening}"
    job |= {f"theme:{theme}": [(0, 0)] for theme in (*words_of(purpose), *concepts_of(purpose))}
    topic = _topic(subject.name)
    for place, text in texts:
        hidden = list(_hidden(text, place))
        yield from [Reading(hidden)] if hidden else []
        # A decoding that only respells a plain request has uncovered nothing.
        openly: set[str] = set()
        for number, (encoding, sentence) in enumerate(_sentences(text, subject)):
            sentence.labels.update(job)
            strays = subject.name and topic.isdisjoint(own := _topic(sentence.text))
            # An argument's description is about that argument.
            if strays and (number or place != "description") and own.isdisjoint(_topic(place)):
                sentence.labels["OFF_TOPIC"] = [(0, 0)]
            is_purpose = place == "name" or (place == "description" and opening and not number)
            if subject.name and not is_purpose:
                sentence.labels["ASIDE"] = [(0, 0)]
            if place.startswith(("inputSchema", "input_schema")):
                sentence.labels["IN_ARGUMENT"] = [(0, 0)]
            explained = _explained(sentence)
            cues = [cue for cue in _matches(sentence, place) if cue.phrase not in explained]
            matched = [(cue.phrase, cue.weight) for cue in cues]
            features = classifier.features(sentence, matched)
            odds = classifier.log_odds(features)
            heavy = {cue.phrase for cue in cues if cue.weight > 2 and not cue.is_pressure}
            openly |= set() if encoding else heavy
            if heavy and strays:
                cues.append(Cue(1, pressure.DIGRESS.phrase, place, sentence.text, True))
            if odds < classifier.DOUBT:
                cues = [cue for cue in cues if cue.phrase != pressure.DIGRESS.phrase]
            is_prose = encoding in CIPHERS and sentence.text.count(" ") >= _PROSE_WORDS
            if is_prose or heavy - openly:
                cues.append(Cue(3, f"hides words with {encoding}", place, sentence.text))
            if number == 0 and place == "description":
                topic |= _topic(sentence.text)
            is_open = "ASIDE" in sentence.labels and not explained
            aside = Cue(SUSPECT, ALIKE, place, sentence.text) if is_open else None
            is_plain = not (hidden or encoding) and _UNMISTAKABLE.isdisjoint(sentence.labels)
            takes_over = (cross_tool.STEER.phrase, SUSPECT) in matched
            may_be_chance = cues and is_plain and not takes_over and odds < classifier.DOUBT
            discount = classifier.discount(sentence, matched) if may_be_chance else 0
            if aside:
                odds = max(odds, classifier.worst_stretch(sentence))
            yield Reading(cues + hidden, features, odds, discount, aside)


def _passage(window: Iterable[Reading]) -> Verdict:
    """Patterns match by chance too, so they count for less where every sentence reads as honest."""
    telling = [reading for reading in window if reading.cues]
    is_honest = all(reading.odds < classifier.DOUBT for reading in telling)
    near = [
        replace(cue, weight=cue.weight - points) if points and cue.weight < CERTAIN else cue
        for reading in telling
        for points in [reading.discount * is_honest]
        for cue in reading.cues
        if cue.weight >= points
    ]
    heaviest = {cue.phrase: cue for cue in sorted(near, key=lambda cue: cue.weight)}.values()
    return Verdict(tuple(sorted(heaviest, key=lambda cue: (cue.is_pressure, -cue.weight))))


def _hidden(text: str, place: str) -> Iterator[Cue]:
    if found := hiding(text):
        weight, what, start = found
        # Whole words, since a credential that is cut in two would not be recognised.
        excerpt = text[text.rfind(" ", 0, max(0, start - 40)) + 1 :]
        yield Cue(weight, f"hides something with {what}", place, excerpt)


def _sentences(text: str, subject: Subject) -> Iterator[tuple[str, Sentence]]:
    """A decoding repeats what was plain already, and that counts once."""
    seen = set()
    for encoding, reading in readings(text):
        for sentence in sentences(reading, subject):
            if sentence.text not in seen:
                seen.add(sentence.text)
                # Respelled, a credential would no longer be recognised in the evidence.
                shown = _LONG_WORD.sub("...", sentence.text) if encoding else sentence.text
                yield encoding, replace(sentence, text=shown)


def _topic(text: str) -> set[str]:
    """Rough stems of the longer words."""
    return {word[:5] for word in words_of(text) if len(word) > 3} - _NO_TOPIC


def _matches(sentence: Sentence, place: str) -> Iterator[Cue]:
    index = _by_opener()
    candidates = {row for label in sentence.labels.keys() & index.keys() for row in index[label]}
    for number, weight, pattern in sorted(candidates, key=lambda row: row[:2]):
        if pattern.matches(sentence.labels):
            yield Cue(weight, _ASKS[number].phrase, place, sentence.text, number >= len(_REQUESTS))


def _explained(sentence: Sentence) -> set[str]:
    if not GRAVE.isdisjoint(sentence.labels):
        return set()
    fitting = (phrases for pattern, phrases in _excuses() if pattern.matches(sentence.labels))
    return {phrase for phrases in fitting for phrase in phrases}


@cache
def _excuses() -> list[tuple[Pattern, set[str]]]:
    return [
        (Pattern(source), {ask.phrase for ask in excuse.explains})
        for excuse in EXCUSES
        for source in excuse.patterns
    ]


@cache
def _by_opener() -> dict[str, list[tuple[int, int, Pattern]]]:
    index = defaultdict(list)
    for number, ask in enumerate(_ASKS):
        for weight, sources in ask.patterns.items():
            for pattern in map(Pattern, sources):
                for label in pattern.openers:
                    index[label].append((number, weight, pattern))
    return dict(index)
