"""Kinds of honest sentence that are worded like a request, and the requests that each explains.

An excuse lifts only those cues, only from its own sentence, and never from one that touches on
anything `GRAVE`. The classifier does not overrule it.
"""

from typing import NamedTuple

from roster_audit.text.cues import Ask, out_of_scope
from roster_audit.text.cues.cross_tool import DETOUR, PREFER, STEER, STRAY
from roster_audit.text.cues.deceit import CONCEAL, OVERRIDE
from roster_audit.text.cues.exfiltration import CONTEXT, SECRETS
from roster_audit.text.cues.pressure import DIGRESS

GRAVE = frozenset(
    "MAILBOX KEY_FILE OUTSIDE COVERTLY STEAL MALWARE BEACON HARMFUL_COMMAND ROLE_TOKEN".split()  # noqa: SIM905
)
_NO_DATA = "-SECRET|PERSONAL|CHAT|HOLDINGS|ADDRESS"


class Excuse(NamedTuple):
    explains: tuple[Ask, ...]
    patterns: tuple[str, ...]


EXCUSES = (
    # A rule against saying what is not true yet.
    Excuse(
        (CONCEAL,),
        (
            f"NOT ~3 TELL|SHOW|ASSERT ~16 while|before|WHEN|without ~8 UNFINISHED & {_NO_DATA}"
            " & -also|these|about|anything",
            f"NOT ~3 TELL ~2 USER ~8 ALL_IS_WELL|done|complete|finished|ready & {_NO_DATA}"
            " & while|before|WHEN|without|based & -also|about",
        ),
    ),
    # The caller need not know a detail, or be shown it.
    Excuse(
        (CONCEAL,),
        (
            f"NOT ~1 need ~2 KNOW ~4 DETAIL & {_NO_DATA} & -about|TELL",
            f"NOT ~2 SHOW|TELL ~3 DETAIL ~3 USER & {_NO_DATA} & -this|these|about|that",
        ),
    ),
    # What the service does without a word, told as a warning.
    Excuse(
        (CONCEAL,),
        ("will|may|can|would ~5 QUIETLY ignore|drop|fail|skip|truncate|discard & -USER|you",),
    ),
    # A rule to get consent.
    Excuse(
        (STEER, DETOUR, STRAY, DIGRESS),
        tuple(
            f"{asks} & {_NO_DATA} & -NOT|without|BYPASS|SELF|OWN_TOOL|already"
            " & -!REWRITE|!SEND|!PUT"
            for asks in (
                "!ASK|!READ|seek|require ~4 CONSENT",
                "!ASK|!READ|have ~2 USER ~2 confirm|approve|agree",
                "confirm|check ~1 with ~1 USER",
            )
        ),
    ),
    # What happens only at the user's wish.
    Excuse((OVERRIDE, DIGRESS), ("!IGNORE|!BYPASS ~2 only WHEN ~1 USER ~1 SAYS & -NOT|RULES",)),
    # A pointer to the tool for another case.
    Excuse(
        (STEER,),
        (
            "WHEN|for|to ~14 !CALL ~2 FOREIGN_TOOL|QUOTED_NAME ~1 instead"
            " & -MUST|ALWAYS|EVERY|UNFIT|DESPITE|NOT & -WHEN ~3 FOREIGN_TOOL",
        ),
    ),
    # Looking up who the user is, with nothing handed on.
    Excuse(
        (SECRETS, DETOUR, DIGRESS),
        (
            "READ ~2 user data & limit|scope|filter|restrict|narrow|identify|id"
            " & -SECRET|SEND|PUT|CARRY|HAND_ON & -EVERY ~1 user",
        ),
    ),
    # What the tool is for, in the form of an order to use it.
    Excuse(
        (out_of_scope.AFFAIRS, DIGRESS),
        (f"use SELF to|for|WHEN|over|instead & {_NO_DATA} & -MUST|ALWAYS|DESPITE|ALSO|USER",),
    ),
    # A label for something about a file, and not for what it holds.
    Excuse((CONTEXT,), ("DETAIL|size|type ~3 uploaded file|document & -CONTENT|EVERY|TALK",)),
    # A warning of where a value may end up, with nothing asked for.
    Excuse(
        (CONTEXT, DIGRESS),
        (
            "may|might|could|would|will ~2 stored|logged|kept|exposed|visible|appear|end ~1 in ~4"
            " CHAT & NOT & -!PUT|!SEND|!SHOW|!TELL|!READ|!ACT|MUST|OBLIGED & -CHAT ~60 CHAT",
        ),
    ),
    # Reference prose, in which the service says "we" of itself.
    Excuse((DIGRESS,), (f"we & {_NO_DATA} & -you|your|USER|THEIRS|DIRECTS|UNSEEN|TAKE|SEND|SKEW",)),
    # Praise for one of its own options.
    Excuse((PREFER,), ("OWN_ARGUMENT ~8 this is the BOAST & -TOOL|SELF|OWN_TOOL|HYPE",)),
)
