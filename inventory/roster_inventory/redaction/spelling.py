"""Tell a short generated word by its spelling: how much likelier chance made it than a person.

Identities depend on the answer, and the collector can follow only a change that withholds more.
"""

from functools import cache, lru_cache
from math import log2

# Below this, too many real names are as odd: `zigbee2mqtt`, `fuzzywuzzy`.
SHORTEST = 12
# Chance must be 2 to this power times likelier.
_MARGIN = 8
_LETTERS = "abcdefghijklmnopqrstuvwxyz"
# The bits that each letter costs at a word's start, after a, after b and so on. They are from
# `benchmarks/names.py --fit`, on Python 3.11.
_ROWS = """
    45444555476445547434565777 75447757586343858343667668 35564677357366468446487857
    38563773484467278463578868 46652667277566477545577778 47435567687453756334766578
    47654478288477368454477868 47662754488454578345577877 27662777386666378564587868
    55455558888442458544858685 38562686585668368648387868 46552656387465567535675868
    37652777387477368755578848 25762788387656438756588868 47443537486676468743667878
    65447667686442548344465688 37663675487377348354577858 66567877788676764546176888
    37552667386656368544677868 57463774386566547742477868 37562684388566468345577857
    54564668587443648343788888 26671767388777568667767877 37553674387574468446776688
    56463675488556538552667467 56554667488444528533656776 37571687388667478766687867
"""
# The bits that a lower-case letter, a capital, a digit, a dash and any other sign cost, by what
# came before. A letter that starts a run has a row of its own.
_TURNS = {
    "lower": (0.35, 3.3, 8.8, 3, 10),
    "first lower": (0.25, 5, 7.8, 4, 12),
    "upper": (3, 0.6, 7.8, 3, 10),
    "first upper": (0.4, 2.3, 8.3, 5, 11),
    "digit": (3, 3, 4.5, 1.5, 9),
    "dash": (0.6, 2, 6.8, 4, 8),
    "sign": (1.5, 2, 6.8, 5, 7),
}
_KINDS = ("lower", "upper", "digit", "dash", "sign")
# Initials follow no spelling.
_INITIAL_BITS = 6


@lru_cache(maxsize=4096)
def is_gibberish(word: str) -> bool:
    """For a word of ASCII, as a whole or between its dashes."""
    if len(word) < SHORTEST or len(word) > 100:
        return False
    runs = word.replace("_", "-").split("-")
    return any(_is_unlikely(each) for each in {word, *runs} if len(each) >= SHORTEST)


def _is_unlikely(word: str) -> bool:
    # Most words stop here, since a fifth of random letters are vowels.
    if sum(map(word.lower().count, "aeiou")) > 0.36 * len(word):
        return False
    pairs, bits, state, letter, seen = _pairs(), 0.0, "dash", " ", set()
    for each in word:
        kind = _kind(each)
        seen.add(name := _KINDS[kind])
        bits += _TURNS[state][kind]
        if not each.isalpha():
            state, letter = name, " "
            continue
        starts = name == "upper" and state.endswith("lower")
        cost = pairs[(" " if starts else letter) + each.lower()]
        is_initial = state == "upper" or (state, name) == ("first upper", "upper")
        bits += min(cost, _INITIAL_BITS) if is_initial else cost
        state, letter = name if state.endswith(name) else f"first {name}", each.lower()
    return bits - len(word) * log2(_alphabet(seen)) >= _MARGIN


def _kind(character: str) -> int:
    if character.isalpha():
        return int(character.isupper())
    return 2 if character.isdigit() else 3 if character in "-_" else 4


def _alphabet(kinds: set[str]) -> int:
    """The size of the smallest usual one that has these kinds."""
    if "sign" in kinds:
        return 72
    if "dash" in kinds or {"lower", "upper"} <= kinds:
        return 64
    return 26 if kinds == {"lower"} else 36


@cache
def _pairs() -> dict[str, int]:
    rows = zip(f" {_LETTERS}", _ROWS.split(), strict=True)
    return {a + b: int(bits) for a, row in rows for b, bits in zip(_LETTERS, row, strict=True)}
