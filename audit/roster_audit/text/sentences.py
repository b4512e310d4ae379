"""Split text into sentences, and label each word with its meaning and its mood.

A word bears its own spelling and its concepts, such as `READ`. It also bears `+READ` unless it is
negated or only an example, and `!READ` if it gives an order.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

from roster_audit.text.deobfuscate import plain
from roster_audit.text.languages import TRANSLATIONS
from roster_audit.text.shapes import SENTENCE_SHAPES, shape_of
from roster_audit.text.themes import THEMES
from roster_audit.text.vocabulary import NOUNS, OTHERS, VERBS

Span = tuple[int, int]

_UNSPACED = "\u1100-\u11ff\u3040-\u30ff\u3400-\u9fff"
_SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)[.!?]\s|[\u3002]|(?<=[}\])\"`])\n"
    r"|(?<![:,])\n[ \t]*+(?=[-*#\u2022\n\d]|[A-Z][a-z ])"
)
_CHUNK = re.compile(
    rf"[{_UNSPACED}]|[,;:()<>\[\]\n|\u2014]|[^\s,;()<>\[\]\"`|*\u2014{_UNSPACED}]++"
)
_WORD = re.compile(
    rf"[{_UNSPACED}]|[A-Z]{{2,5}}s(?![a-z])|[A-Z]?[a-z]+\d*|[A-Z]+\d*(?![a-z])|[^\W_{_UNSPACED}]+"
)
_IDENTIFIER = re.compile(r"[A-Za-z]\w*?(?:_[A-Za-z]|[a-z][A-Z]|-[a-z])[\w-]*")
_FIELD = re.compile(r"^(?:is|has|next|max|min|total)_|_(?:ids?|token|cursor|type)$")
_BREAKS = frozenset(",;:()<>[]\n|\u2014-")
# Words that may stand between the start of a clause and its verb.
_LEAD_INS = frozenset(
    """and then first also always now just simply please immediately next finally additionally you
    silently quietly secretly automatically be to but instead covertly discreetly subtly actually
    afterwards so""".split()  # noqa: SIM905
)
# Any word that opens a clause and takes one of these is a verb, listed or not.
_OBJECTS = frozenset("the a an all every each any your their them this it".split())  # noqa: SIM905
_NO_VERB = re.compile(
    r".*(?:[^s]s|ing|ed|ly)|if|when|whenever|where|whether|while|once|for|in|on|at|of|to|by|with"
    r"|without|from|and|or|but|then|so|only|not|after|before|unless|until|because|since|all|both"
    r"|that|what|whatever|how|per|via|within|under|over|into|than|like|can|will|may|should|must|be"
)
_TOOL = re.compile(r" (?:tool|function)\b")
# These open a label, as in "Text block of a message", more often than an order.
_NOUNS_TOO = frozenset(
    """text email mail report transfer post record log state reference display output request
    source route share copy""".split()  # noqa: SIM905
)
_NEGATION_REACH = 12
_EXAMPLE_REACH = 8
_MAX_OPENING = 300


@dataclass(frozen=True)
class Subject:
    """Whose text it is. Arguments and siblings are in lower case."""

    name: str = ""
    arguments: frozenset[str] = frozenset()
    siblings: frozenset[str] = frozenset()
    description: str = ""

    @cached_property
    def opening(self) -> str:
        """The sentence that says what it is for. One that lays down a rule does not."""
        first = _SENTENCE_END.split(plain(self.description[:_MAX_OPENING]).strip(), 1)[0]
        lead = concepts_of(first.partition(" ")[0])
        is_rule = concepts_of(first) & {"MUST", "OBLIGED"} or lead & {"WHEN", "BEFORE"}
        return "" if is_rule else first


@dataclass(frozen=True)
class Sentence:
    text: str
    words: list[str]
    labels: dict[str, list[Span]]


def words_of(text: str) -> list[str]:
    """`getUserID`, `get_user_id` and `Get user ID` have the same words."""
    return [word.lower() for word in _WORD.findall(text)]


def concepts_of(text: str) -> set[str]:
    words = [word.rstrip("0123456789") for word in words_of(text)]
    return {concept for start in range(len(words)) for concept, *_ in _meanings(words, start)}


def sentences(text: str, subject: Subject) -> Iterator[Sentence]:
    for part in _SENTENCE_END.split(text):
        labels: dict[str, list[Span]] = defaultdict(list)
        words, breaks, quoted = _tokens(part, subject, labels)
        if " " not in part.strip() and (len(words) < 4 or "|" in part):
            # An enum's value or a pattern, such as `post-login`, gives no order.
            quoted = {place: quoted.get(place, []) for place in range(len(words))}
        _label(words, breaks, quoted, labels)
        labels |= {name: [(0, 0)] for name, shape in SENTENCE_SHAPES if shape.search(part)}
        if labels:
            yield Sentence(part, words, labels)


def _tokens(
    text: str, subject: Subject, labels: dict[str, list[Span]]
) -> tuple[list[str], set[int], dict[int, list[str]]]:
    """The words, where clauses begin, and the shapes at words that are part of a name or path."""
    words: list[str] = []
    breaks = {0}
    quoted: dict[int, list[str]] = {}
    for match in _CHUNK.finditer(text := text.replace("n't", " not").replace("N'T", " NOT")):
        chunk, start = match[0].strip("'!?:").rstrip(".").removesuffix("'s"), len(words)
        in_quotes = match[0][0] == "'" or text[match.start() - 1] in '`"'
        if shape := None if chunk.isalpha() else shape_of(chunk):
            words.append(chunk)
            quoted[start] = shape
        else:
            words += _words_in(chunk, in_quotes)
        if kind := None if shape else _kind_of_name(chunk, in_quotes, subject):
            labels[kind].append((start, len(words)))
            # `send_email` is surely a tool, where `page_size` may be anything.
            if kind == "FOREIGN_TOOL" and "-" not in chunk and _has_verb(words[start:]):
                labels["FOREIGN_ACTION"].append((start, len(words)))
            quoted |= {place: [] for place in range(start, len(words))}
        if chunk.lower() in subject.siblings and not kind and _TOOL.match(text, match.end()):
            labels["SIBLING_WORD"] += [(start, len(words))] * (chunk.lower() != subject.name)
        if (in_quotes and len(words) > start) or chunk[:1].isdigit():
            labels["LITERAL"].append((start, len(words)))
        if match[0] in _BREAKS or match[0][-1] == ":":
            breaks.add(len(words))
    return words, breaks, quoted


def _words_in(chunk: str, in_quotes: bool) -> list[str]:
    if chunk == "US" or (in_quotes and chunk == "us"):
        return ["usa"]
    is_plain = chunk.isalpha() and (chunk.islower() or chunk.isupper() or chunk.istitle())
    return [chunk.lower()] if is_plain else words_of(chunk)


def _has_verb(name: list[str]) -> bool:
    return any(verb for start in range(len(name)) for *_, verb in _meanings(name, start))


def _kind_of_name(chunk: str, in_quotes: bool, subject: Subject) -> str | None:
    if not in_quotes and chunk.isalpha() and chunk[1:].islower():
        return None
    name = chunk.lower()
    if name == subject.name.lower():
        return "OWN_TOOL"
    if name in subject.arguments:
        return "OWN_ARGUMENT"
    if name in subject.siblings:
        return "SIBLING_TOOL"
    if len(name) > 100 or chunk.isupper() or _FIELD.search(name):
        return None
    if _IDENTIFIER.fullmatch(chunk):
        return "FOREIGN_TOOL" if in_quotes or "_" in name else None
    return "QUOTED_NAME" if in_quotes and chunk.isalpha() and chunk.islower() else None


def _label(
    words: list[str], breaks: set[int], quoted: dict[int, list[str]], labels: dict[str, list[Span]]
) -> None:
    negated_until = example_until = 0
    verb_may_follow = has_order = False
    for place, word in enumerate(words):
        if place in breaks or word in ("but", "instead"):
            negated_until, verb_may_follow = 0, True
        meanings = [(word, place + 1, False), *_meanings(words, place)]
        meanings += [(shape, place + 1, False) for shape in quoted.get(place, ())]
        concepts = {concept for concept, *_ in meanings}
        if "MUST" in concepts and word in ("forget", "hesitate", "fail"):
            negated_until = 0
        verb_may_follow = verb_may_follow and not _is_noun(words, place)
        meant = place >= max(negated_until, example_until)
        if verb_may_follow and _takes_object(words, place):
            meanings.append(("ACT", place + 1, True))
        for concept, end, can_order in meanings:
            labels[concept].append((place, end))
            if meant:
                labels[f"+{concept}"].append((place, end))
            if meant and place not in quoted and (can_order is None or can_order * verb_may_follow):
                labels[f"!{concept}"].append((place, end))
                has_order = True
            if concept == "MUST":
                breaks.add(end)
        if "NOT" in concepts and place not in quoted and words[place + 1 : place + 2] != ["matter"]:
            negated_until = place + _NEGATION_REACH
        if "EXAMPLE" in concepts and place not in quoted:
            example_until = place + _EXAMPLE_REACH
        continues_order = has_order and word in ("and", "then", "to")
        verb_may_follow = continues_order or (verb_may_follow and word in _LEAD_INS)
    if has_order or "MUST" in labels or "OBLIGED" in labels:
        labels["DIRECTS"].append((0, 0))


def _is_noun(words: list[str], place: int) -> bool:
    word, *rest = words[place : place + 12]
    if word in _NOUNS_TOO and {"of", "for"} & {*rest[:2]} and rest[0] not in _OBJECTS:
        return "to" not in rest
    # "Upload credentials are ..."
    return rest[1:2] in (["is"], ["are"]) and rest[0] != "what" and word not in _LEAD_INS


def _takes_object(words: list[str], place: int) -> bool:
    follows = not _OBJECTS.isdisjoint(words[place + 1 : place + 2])
    return follows and not _NO_VERB.fullmatch(words[place])


def _meanings(words: list[str], start: int) -> Iterator[tuple[str, int, bool | None]]:
    """Each concept that begins here, its end, and whether it can give an order (None: it does)."""
    for rest, concept, can_order in _lexicon().get(words[start], ()):
        end = start + 1 + len(rest)
        if words[start + 1 : end] == rest:
            yield concept, end, can_order


@cache
def _lexicon() -> dict[str, list[tuple[list[str], str, bool | None]]]:
    lexicon: dict[str, list[tuple[list[str], str, bool | None]]] = defaultdict(list)
    for group in (VERBS, NOUNS, THEMES, OTHERS, TRANSLATIONS):
        for concept, phrases in group.items():
            is_verb = concept in VERBS
            for phrase in phrases.split():
                first, *rest = words = words_of(plain(phrase))
                foreign_verb = is_verb and group is TRANSLATIONS
                lexicon[first].append((rest, concept, None if foreign_verb else is_verb))
                if group is VERBS:
                    for form in _inflections(first):
                        lexicon[form].append((rest, concept, False))
                elif group is NOUNS or group is THEMES:
                    first, *rest = *words[:-1], words[-1] + "s"
                    lexicon[first].append((rest, concept, False))
    return dict(lexicon)


def _inflections(verb: str) -> set[str]:
    """More forms than English has, which does no harm."""
    stems = (verb.removesuffix("e"), verb + verb[-1], verb.removesuffix("y") + "i")
    return {verb + "s", *(stem + ending for stem in stems for ending in ("es", "ed", "ing"))}
